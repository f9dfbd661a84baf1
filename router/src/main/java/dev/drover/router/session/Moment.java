package dev.drover.router.session;

import dev.drover.planner.placement.Shard;
import dev.drover.planner.sql.Lexer;
import dev.drover.planner.sql.Token;
import dev.drover.planner.write.Pinning;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.HeldSnapshot;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.ShardLink;
import dev.drover.router.exec.ShardPortal;
import dev.drover.router.exec.ShardRequest;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/**
 * The one state that all steps of a read-committed statement read: a snapshot on each of its shards, taken together and
 * held while it runs. Without it each step would take a snapshot of its own.
 */
final class Moment {
    private static final Set<String> LOCK_STRENGTHS = Set.of("update", "no", "share", "key");

    private final Map<Shard, HeldSnapshot> snapshots = new LinkedHashMap<>();

    private Moment(List<ShardLink> links) {
        links.forEach(link -> snapshots.put(link.shard(), new HeldSnapshot(link)));
    }

    static CompletableFuture<Moment> take(Run run, List<Shard> shards) {
        return run.join(shards, Access.READ)
                .thenCompose(links ->
                        Snapshots.<Moment>together(run, shards, () -> new Moment(links).taken(), Moment::close));
    }

    private CompletableFuture<Moment> taken() {
        return Futures.all(snapshots.values().stream().map(HeldSnapshot::taken).toList())
                .thenApply(all -> this);
    }

    /** A shard for a step that any could run. */
    Shard anyShard() {
        return snapshots.keySet().iterator().next();
    }

    /** Opens the reads in the held snapshots. Those that can't be are bound together, as of now. */
    CompletableFuture<List<ShardPortal>> open(Run run, List<ShardRequest> reads) {
        List<ShardRequest> current =
                reads.stream().filter(read -> !serves(run, read)).toList();
        return Snapshots.open(run, current).thenCompose(bound -> {
            Iterator<ShardPortal> next = bound.iterator();
            List<CompletableFuture<ShardPortal>> portals = new ArrayList<>();
            for (ShardRequest read : reads) {
                portals.add(serves(run, read) ? open(run, read) : CompletableFuture.completedFuture(next.next()));
            }
            return Futures.all(portals);
        });
    }

    private CompletableFuture<ShardPortal> open(Run run, ShardRequest read) {
        HeldSnapshot snapshot = Objects.requireNonNull(snapshots.get(read.shard()));
        return run.join(read.shard(), run.access()).thenCompose(link -> {
            ShardPortal portal =
                    snapshot.open(link, read.request(), run.source().standardConformingStrings());
            return portal.bound().thenApply(bound -> portal);
        });
    }

    /** A shard that the statement's own footprint lacks has no rows that matter to it. */
    private boolean serves(Run run, ShardRequest read) {
        return snapshots.containsKey(read.shard()) && !(run.plan().locksRows() && needsLatestRows(run, read.request()));
    }

    /** PostgreSQL locks no rows in a held snapshot, and an old ctid wouldn't find the row to lock. */
    private static boolean needsLatestRows(Run run, Request request) {
        if (request.sql().startsWith(Pinning.KEY_CHECK)) {
            return false;
        }
        List<Token> tokens = Lexer.tokens(request.sql(), run.source().standardConformingStrings());
        return IntStream.range(1, tokens.size())
                .anyMatch(i -> tokens.get(i).text().equals("ctid")
                        || (tokens.get(i - 1).is("for")
                                && LOCK_STRENGTHS.contains(tokens.get(i).text())));
    }

    void close() {
        snapshots.values().forEach(HeldSnapshot::close);
    }
}
