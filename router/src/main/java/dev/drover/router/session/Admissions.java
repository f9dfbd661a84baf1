package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.router.backend.Backend;
import dev.drover.router.backend.ConnectFailure;
import dev.drover.router.backend.Defaults;
import dev.drover.router.backend.Pools;
import dev.drover.router.backend.Settings;
import dev.drover.router.catalog.Catalog;
import dev.drover.router.catalog.ClusterState;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.ShardLink;
import dev.drover.router.login.ClientLogin.Client;
import dev.drover.router.login.ShardSecret;
import dev.drover.router.resource.SqlFile;
import dev.drover.router.wire.ClientEncoding;
import dev.drover.router.wire.Row;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * Asks PostgreSQL whether a role may connect with its start-up settings, and what it would be told. That takes a new
 * connection, since a pooled one outlives NOLOGIN and REVOKE CONNECT; so the answer serves for a few seconds, or until
 * the next DDL.
 */
final class Admissions {
    private static final Request DEFAULTS = Request.of(SqlFile.read(Admissions.class, "defaults.sql"));
    private static final long VALID_NANOS = TimeUnit.SECONDS.toNanos(5);

    record Admission(Defaults defaults, Map<String, String> reported) {}

    private record Key(String role, ShardSecret keys, Settings startup, long epoch) {}

    private record Entry(long madeAtNanos, CompletableFuture<Admission> admission) {}

    private final Catalog catalog;
    private final Pools pools;
    private final Map<Key, Entry> recent = new HashMap<>();

    Admissions(Catalog catalog, Pools pools) {
        this.catalog = catalog;
        this.pools = pools;
    }

    CompletableFuture<Admission> of(Client client, Settings startup) {
        String encoding = startup.get(SessionSettings.CLIENT_ENCODING);
        if (encoding != null) {
            ClientEncoding.charset(encoding);
        }
        client.settings().forEach(OwnSettings::validate);
        long now = System.nanoTime();
        recent.values()
                .removeIf(entry -> now - entry.madeAtNanos > VALID_NANOS || entry.admission.isCompletedExceptionally());
        ClusterState cluster = catalog.current();
        Key key = new Key(client.role(), client.keys(), startup, cluster.epoch());
        Entry entry = recent.get(key);
        if (entry == null) {
            List<Shard> homeFirst = new ArrayList<>(cluster.map().shards());
            homeFirst.remove(cluster.map().home());
            homeFirst.addFirst(cluster.map().home());
            entry = new Entry(now, connect(key, homeFirst).thenCompose(backend -> ask(key, backend)));
            recent.put(key, entry);
        }
        return entry.admission;
    }

    private CompletableFuture<Backend> connect(Key key, List<Shard> candidates) {
        return (candidates.size() > 1
                        ? pools.connectAtOnce(candidates.getFirst(), key.role, key.keys)
                        : pools.connect(candidates.getFirst(), key.role, key.keys, Map.of()))
                .exceptionallyCompose(failure -> {
                    SqlError error = Session.asError(failure);
                    if (candidates.size() > 1 && ConnectFailure.isUnreachable(error)) {
                        return connect(key, candidates.subList(1, candidates.size()));
                    }
                    return error.is(SqlState.TOO_MANY_CONNECTIONS) && pools.closeOneIdle(candidates.getFirst())
                            ? connect(key, candidates)
                            : CompletableFuture.failedFuture(error);
                });
    }

    private CompletableFuture<Admission> ask(Key key, Backend backend) {
        ShardLink link = ShardLink.standalone(backend);
        return Futures.attempt(() -> link.rows(DEFAULTS))
                .thenApply(Admissions::defaults)
                .thenCompose(defaults -> link.command(key.startup.sql(false))
                        .thenApply(applied -> new Admission(defaults, backend.reported())))
                .whenComplete((admission, failure) -> backend.close());
    }

    private static Defaults defaults(List<Row> rows) {
        Map<String, String> everywhere = new HashMap<>();
        Map<String, String> configured = new HashMap<>();
        rows.stream().skip(1).forEach(row -> (row.isTrue(0) ? everywhere : configured).put(row.text(1), row.text(2)));
        return new Defaults(
                Map.copyOf(everywhere), Map.copyOf(configured), rows.getFirst().text(2));
    }
}
