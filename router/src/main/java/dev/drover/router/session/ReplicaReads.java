package dev.drover.router.session;

import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.ShardSet;
import dev.drover.planner.route.SoleKey;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Command.Isolation;
import dev.drover.router.catalog.Catalog;
import dev.drover.router.failover.ReadSettings;
import dev.drover.router.failover.RecentWrites;
import dev.drover.router.failover.Replica;
import dev.drover.router.failover.Servers;
import dev.drover.router.failover.Site;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Decides which of a client's reads a replica may answer. Such a read is no part of the client's transaction: it
 * borrows a connection for one statement, which at READ COMMITTED sees the same.
 */
final class ReplicaReads {
    private static final Set<String> OF_ONE_SERVER = Set.of("pg_catalog", "information_schema", "drover");

    private record Written(Shard shard, int bucket) {}

    private final Session session;
    /** A client may have written before it connected again. */
    private final long loggedInNanos = System.nanoTime();

    private final Map<Shard, Long> wroteNanos = new HashMap<>(0);
    private final Set<Written> uncommitted = new LinkedHashSet<>(0);
    /** So that a client stays with one replica while that will do, and seldom sees time go back. */
    private final int preference = ThreadLocalRandom.current().nextInt(1 << 16);

    ReplicaReads(Session session) {
        this.session = session;
    }

    private Servers servers() {
        return session.services().catalog().servers();
    }

    /** The statement is about to write on the shard. */
    void writing(Run run, Shard shard) {
        if (!servers().anyReplicas() || !run.isPlanned()) {
            return;
        }
        SoleKey key = SoleKey.of(run.plan().footprint(), run.map(), run.arguments());
        if (key != null) {
            uncommitted.add(new Written(shard, RecentWrites.bucket(key.key())));
        }
        for (Relation relation : run.plan().relations()) {
            if (!relation.isReference() || run.plan().mayWriteReference()) {
                uncommitted.add(new Written(shard, bucket(run, relation, key != null && relation.isDistributed())));
            }
        }
    }

    /** A table and its partitions have two: for writes of one key, and for those that may have been to any row. */
    private static int bucket(Run run, Relation table, boolean ofOneKey) {
        Relation parent = table.parent() == null ? null : run.schema().relation(table.parent());
        if (parent != null) {
            return bucket(run, parent, ofOneKey);
        }
        return RecentWrites.bucket(table.name().name()) ^ (ofOneKey ? 1 : 0);
    }

    /** A transaction that wrote on the shard has ended, and the client has yet to hear so. */
    void wrote(Shard shard) {
        if (!servers().anyReplicas()) {
            return;
        }
        long now = System.nanoTime();
        wroteNanos.put(shard, now);
        for (Written written : uncommitted) {
            if (written.shard().equals(shard)) {
                servers().site(shard).writes().note(written.bucket(), now);
            }
        }
        uncommitted.removeIf(written -> written.shard().equals(shard));
    }

    /** The replica that is to answer the planned statement; null if the primary must. */
    @Nullable
    Replica choose(Run run, ShardSet shards, Delivery delivery) {
        if (!servers().anyReplicas() || !isAskedFor() || !suits(run, delivery)) {
            return null;
        }
        Catalog catalog = session.services().catalog();
        Shard shard = shards.isAny() ? session.anyShard() : shards.first();
        if (!Reach.of(run).gated(run.map()).isEmpty() || run.cluster() != catalog.current()) {
            return null;
        }
        Site site = servers().site(shard);
        long now = System.nanoTime();
        long since = latest(catalog.currentSinceNanos(), wroteNanos.getOrDefault(shard, loggedInNanos));
        SoleKey key = SoleKey.of(run.plan().footprint(), run.map(), run.arguments());
        if (key != null) {
            since = latest(since, site.writes().lastNanos(RecentWrites.bucket(key.key())));
        }
        for (Relation relation : run.plan().relations()) {
            since = latest(since, site.writes().lastNanos(bucket(run, relation, false)));
            if (key == null) {
                since = latest(since, site.writes().lastNanos(bucket(run, relation, true)));
            }
        }
        long maxLagMillis = ReadSettings.maxLagMillis(run.setting(ReadSettings.MAX_LAG));
        if (maxLagMillis > 0 && maxLagMillis < TimeUnit.NANOSECONDS.toMillis(now - since) + 1) {
            since = now - TimeUnit.MILLISECONDS.toNanos(maxLagMillis);
        }
        List<Replica> replicas = site.replicas();
        for (int i = 0; i < replicas.size(); i++) {
            Replica replica = replicas.get((preference + i) % replicas.size());
            if (replica.covers(since, run.cluster().epoch(), now)) {
                return replica;
            }
        }
        return null;
    }

    private static long latest(long oneNanos, long otherNanos) {
        return oneNanos - otherNanos > 0 ? oneNanos : otherNanos;
    }

    private boolean isAskedFor() {
        Transaction transaction = session.transactionOrNull();
        return switch (ReadSettings.source(session.settings().get(ReadSettings.REPLICA_READS))) {
            case PRIMARY -> false;
            case REPLICA -> transaction == null || !transaction.explicit || transaction.isReadOnly();
            case REPLICA_IF_READ_ONLY ->
                transaction == null ? session.settings().isReadOnlyByDefault() : transaction.isReadOnly();
        };
    }

    private boolean suits(Run run, Delivery delivery) {
        if (!run.mayBorrow()
                || !OneShard.isPlain(run, delivery)
                || !readsOnlyUsersRows(run)
                || session.settings().defaultIsolation() == Isolation.SERIALIZABLE) {
            return false;
        }
        Transaction transaction = session.transactionOrNull();
        if (transaction == null) {
            return true;
        }
        boolean asksTheTime = ShapeNotes.of(run.plan()).timeCalls != null;
        return transaction.isolation() != Isolation.SERIALIZABLE
                && transaction.participants().stream().noneMatch(participant -> participant.wrote)
                && (delivery.alone
                        || (!transaction.keepsSnapshot()
                                && !asksTheTime
                                && (transaction.isReadOnly() || transaction.anyAtWork() == null)));
    }

    /** Statistics, sequences and Drover's own state are different on a standby, or missing. */
    private static boolean readsOnlyUsersRows(Run run) {
        List<Relation> relations = run.plan().relations();
        for (Relation relation : relations) {
            if (relation.kind() == Relation.Kind.SEQUENCE
                    || OF_ONE_SERVER.contains(relation.name().schema())) {
                return false;
            }
        }
        return !relations.isEmpty();
    }
}
