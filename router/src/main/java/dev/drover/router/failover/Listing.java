package dev.drover.router.failover;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.JsonSource;
import dev.drover.router.login.ShardAddress;
import dev.drover.router.login.SslMode;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The shards' servers, as {@code drover.describe_servers} gives them. */
public record Listing(String cluster, long epoch, List<Entry> shards) {

    /**
     * One shard's servers.
     *
     * @param stamp the epoch that the shard is known to have lived through
     * @param budget of connections for all routers together, or 0 for none
     */
    public record Entry(
            int id, String name, Place primary, long stamp, int holdMillis, int budget, List<Address> replicas) {}

    /**
     * A shard's primary. Of two, the one of the later generation counts, and within one that of the later timeline.
     *
     * @param system PostgreSQL's system identifier, which a server shares with its standbys; empty until it is known
     */
    public record Place(Address address, long generation, String system, long timeline) {
        public String json() {
            return JsonSource.MAPPER.writeValueAsString(this);
        }
    }

    /** A {@link ShardAddress} as the catalog keeps it. */
    public record Address(
            String host,
            int port,
            String database,
            String sslmode,
            @Nullable String sslrootcert) {
        public static Address of(ShardAddress address) {
            return new Address(
                    address.host(),
                    address.port(),
                    address.database(),
                    address.sslMode().keyword(),
                    address.sslRootCert());
        }

        public ShardAddress reachable() {
            return new ShardAddress(host, port, database, SslMode.parse(sslmode), sslrootcert);
        }
    }

    public static Listing read(JsonSource home) {
        return home.read("drover.describe_servers()", Listing.class);
    }

    public Entry home() {
        return shards.getFirst();
    }

    public Entry named(String name) {
        return shards.stream()
                .filter(shard -> shard.name().equals(name))
                .findFirst()
                .orElseThrow(() -> SqlError.of(SqlState.UNDEFINED_OBJECT, "shard \"" + name + "\" does not exist"));
    }
}
