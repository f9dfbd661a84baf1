package dev.drover.operations.failover;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.failover.Listing;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ShardAddress;

/** The job behind {@code drover.add_replica}. */
public final class AddReplica {
    private AddReplica() {}

    public static void run(DatabaseUrl catalog, String name, ShardAddress address) {
        try (AdminSession home = AdminSession.open(catalog, Candidate.ANSWER_LIMIT_MILLIS)) {
            Listing listing = Listing.read(home);
            Listing.Entry shard = listing.named(name);
            try (Candidate replica = Candidate.open(catalog, address, listing, shard)) {
                String system = shard.primary().system();
                if (!replica.standing().standby()
                        || !(system.isEmpty()
                                || system.equals(replica.standing().system()))) {
                    throw SqlError.of(
                                    SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                                    address + " is no standby of shard \"" + name + "\"")
                            .with(
                                    SqlError.HINT,
                                    "Give a physical replica. If that server is the shard's new primary, use \"drover shard set-url\".");
                }
            }
            if (shard.primary().address().reachable().isSameDatabase(address)) {
                throw SqlError.of(
                                SqlState.OBJECT_IN_USE, address + " is listed as the primary of shard \"" + name + "\"")
                        .with(SqlError.HINT, "Name the new primary with \"drover shard set-url\" first.");
            }
            home.execute(
                    """
                    INSERT INTO drover.replica VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (host, port) DO UPDATE
                    SET (shard_id, database, sslmode, sslrootcert) =
                        (excluded.shard_id, excluded.database, excluded.sslmode, excluded.sslrootcert)""",
                    shard.id(),
                    address.host(),
                    address.port(),
                    address.database(),
                    address.sslMode().keyword(),
                    address.sslRootCert());
            home.script("NOTIFY drover_epoch");
        }
    }
}
