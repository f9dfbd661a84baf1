package dev.drover.router.session;

import dev.drover.planner.placement.Shard;
import dev.drover.router.backend.Lease;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.ShardLink;
import dev.drover.router.resource.SqlFile;
import dev.drover.router.wire.Row;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The connections that a client keeps between transactions, because it has state in them: temporary objects, advisory
 * locks, held cursors or LISTEN. The shard is asked what state there is; nothing is inferred from statements.
 */
final class KeptConnections {
    private static final Request STATE =
            Request.of(SqlFile.read(KeptConnections.class, "session-state.sql")).prepared();

    private final Session session;
    private final Map<Shard, Lease> leases = new HashMap<>(0);
    private Set<String> temporaryRelations = Set.of();
    private boolean forGood;

    KeptConnections(Session session) {
        this.session = session;
    }

    @Nullable
    Lease on(Shard shard) {
        return leases.isEmpty() ? null : leases.get(shard);
    }

    Set<Shard> shards() {
        return leases.keySet();
    }

    boolean isEmpty() {
        return leases.isEmpty();
    }

    Set<String> temporaryRelations() {
        return temporaryRelations;
    }

    /** For state that no query shows, such as currval's or a random seed: keeps it until DISCARD ALL. */
    void keepForGood(Lease lease) {
        forGood = true;
        keep(lease);
    }

    private void keep(Lease lease) {
        if (lease.backend().isOpen()) {
            lease.keep();
            leases.put(lease.backend().shard(), lease);
        }
    }

    /** Reads the names of the temporary relations again. Returns whether there is any state at all. */
    CompletableFuture<Boolean> inspect(ShardLink link) {
        return link.rows(STATE).thenApply(rows -> {
            if (link.shard().equals(session.cluster().map().home())) {
                temporaryRelations = names(rows);
            }
            return !rows.isEmpty();
        });
    }

    private static Set<String> names(List<Row> rows) {
        return rows.stream()
                .map(row -> row.textOrNull(0))
                .filter(Objects::nonNull)
                .collect(Collectors.toSet());
    }

    /** Keeps or returns the connection of a transaction that has ended. */
    CompletableFuture<?> settle(Participant participant) {
        Lease lease = participant.lease;
        if (participant.wrote) {
            session.replicaReads().wrote(participant.shard());
        }
        participant.link.release();
        lease.backend().prefaceNext(null);
        if (participant.staysAtGate) {
            Gate.leave(lease.backend());
        }
        if (!participant.mayHoldState || !lease.backend().isOpen()) {
            if (on(participant.shard()) != lease) {
                lease.release();
            }
            return Session.DONE;
        }
        return inspect(new ShardLink(lease.backend(), session, () -> {}))
                .exceptionally(unknown -> true)
                .thenAccept(hasState -> {
                    if (hasState || (forGood && on(participant.shard()) == lease)) {
                        keep(lease);
                    } else {
                        leases.remove(participant.shard());
                        lease.release();
                    }
                });
    }

    /** Returns them all, to be wiped. Completes when their locks are gone. */
    CompletableFuture<?> releaseAll() {
        List<CompletableFuture<?>> wiped = leases.values().stream()
                .<CompletableFuture<?>>map(lease -> {
                    CompletableFuture<Lease> quiet = new CompletableFuture<>();
                    lease.release();
                    lease.backend().whenQuiet(() -> quiet.complete(lease));
                    return quiet;
                })
                .toList();
        leases.clear();
        temporaryRelations = Set.of();
        forGood = false;
        return CompletableFuture.allOf(wiped.toArray(CompletableFuture<?>[]::new));
    }
}
