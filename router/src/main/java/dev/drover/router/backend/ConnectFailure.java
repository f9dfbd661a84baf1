package dev.drover.router.backend;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import java.util.concurrent.CompletionException;

/** Words a failed login to a shard as a statement's error that names the shard. */
public final class ConnectFailure {
    private ConnectFailure() {}

    static SqlError cause(Throwable failure) {
        Throwable cause = failure instanceof CompletionException ? failure.getCause() : failure;
        return cause instanceof SqlError known ? known : SqlError.of(SqlState.CANNOT_CONNECT, "" + cause);
    }

    public static SqlError of(Shard shard, Throwable failure) {
        SqlError error = cause(failure);
        return error.withSeverity("ERROR")
                .with(SqlError.MESSAGE, "can't connect to shard \"" + shard.name() + "\": " + error.getMessage());
    }

    /** Whether the shard is away, rather than unwilling. */
    public static boolean isUnreachable(SqlError error) {
        return error.code().startsWith("08") || error.code().startsWith("57P");
    }
}
