package dev.drover.router.catalog;

import dev.drover.planner.placement.Shard;
import dev.drover.router.login.ShardAddress;
import dev.drover.router.login.SslMode;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The cluster as {@code drover.describe_cluster} gives it.
 *
 * @param verifiers empty unless the admin has asked
 * @param announcements the relations that are changing, by the epoch that said so
 */
record Roster(long epoch, List<Member> shards, Map<String, String> verifiers, Map<Long, Set<Integer>> announcements) {

    record Member(
            int id,
            String name,
            String host,
            int port,
            String database,
            String sslmode,
            @Nullable String sslrootcert) {

        Shard shard() {
            return new Shard(id, name);
        }

        ShardAddress address() {
            return new ShardAddress(host, port, database, SslMode.parse(sslmode), sslrootcert);
        }

        Member withTlsOf(ShardAddress other) {
            ShardAddress safer = address().withTlsOf(other);
            return new Member(id, name, host, port, database, safer.sslMode().keyword(), safer.sslRootCert());
        }
    }

    static Roster read(JsonSource home) {
        return home.read("drover.describe_cluster()", Roster.class);
    }

    Roster withTlsOf(ShardAddress other) {
        return new Roster(
                epoch, shards.stream().map(shard -> shard.withTlsOf(other)).toList(), verifiers, announcements);
    }

    @Override
    public String toString() {
        return "epoch " + epoch;
    }
}
