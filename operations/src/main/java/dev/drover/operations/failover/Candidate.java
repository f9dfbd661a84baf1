package dev.drover.operations.failover;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.failover.Listing;
import dev.drover.router.failover.Standing;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ShardAddress;

/** A server that a person has named, reached whatever routers think of it, and known to hold a copy of the shard. */
record Candidate(AdminSession session, Standing standing) implements AutoCloseable {
    static final int ANSWER_LIMIT_MILLIS = 30_000;

    static Candidate open(DatabaseUrl login, ShardAddress address, Listing listing, Listing.Entry shard) {
        AdminSession session = connect(login, address, ANSWER_LIMIT_MILLIS);
        try {
            Standing standing = Standing.read(session);
            if (!standing.isOf(listing.cluster(), shard.id())) {
                throw SqlError.of(
                                SqlState.INVALID_PARAMETER_VALUE,
                                address + " holds no copy of shard \"" + shard.name() + "\"")
                        .with(
                                SqlError.DETAIL,
                                standing.cluster().equals(listing.cluster())
                                        ? "It holds another shard of this cluster."
                                        : "That database is no part of this cluster.");
            }
            return new Candidate(session, standing);
        } catch (SqlError e) {
            session.close();
            throw e;
        }
    }

    static AdminSession connect(DatabaseUrl login, ShardAddress address, int timeoutMillis) {
        return AdminSession.open(login.at(address), timeoutMillis);
    }

    void requirePrimary(ShardAddress address) {
        if (standing.standby()) {
            throw SqlError.of(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, address + " is a standby")
                    .with(SqlError.HINT, "Promote it first. Drover promotes nothing itself.");
        }
    }

    @Override
    public void close() {
        session.close();
    }
}
