package dev.drover.operations;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.login.ShardAddress;

/** The servers that a process runs itself. */
public interface LocalShards {
    /** For a process that runs none. */
    LocalShards NONE = new LocalShards() {
        @Override
        public ShardAddress create(String name) {
            throw SqlError.of(SqlState.INVALID_PARAMETER_VALUE, "shard \"" + name + "\" needs a URL")
                    .with(SqlError.HINT, "Only \"drover dev\" makes servers of its own.");
        }

        @Override
        public void discard(String name) {}
    };

    /** Starts a server for a new shard, unless it runs already. */
    ShardAddress create(String name);

    /** Stops and deletes the server of this name, if there is one. It must be no shard. */
    void discard(String name);
}
