package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Oids;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.write.Contention;
import dev.drover.planner.write.WriteSql;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.HeldSnapshot;
import dev.drover.router.exec.Outcome;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.RowSink;
import dev.drover.router.exec.RowSource;
import dev.drover.router.exec.ShardLink;
import dev.drover.router.exec.ShardPortal;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Parameters;
import dev.drover.router.wire.Row;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * Fails a read-committed statement on several shards if a row that it would write or lock has changed shards under it. The
 * old shard takes such a row for deleted, and on the new one it is too young to be seen. A statement on one shard needs
 * no watch, as a row that leaves that shard no longer meets its conditions, except {@linkplain MovingWrites#mayMissRow during
 * a move}. departures.sql is the shard's side.
 *
 * <pre>
 * ahead of the statement   hold a snapshot on each shard
 * behind it                ask which rows have left since; mostly none have
 * if some have             look at them in the held snapshot, where the statement's conditions must rule each out
 * </pre>
 */
final class Departures {
    private static final Request NOW =
            Request.of("SELECT pg_catalog.pg_current_snapshot()").prepared();

    private final Run run;
    private final List<Contention.Claim> claims;
    private final List<Post> posts;

    private record Post(Shard shard, HeldSnapshot held, CompletableFuture<List<Row>> began) {}

    private Departures(Run run, List<Contention.Claim> claims, List<ShardLink> links) {
        this.run = run;
        this.claims = claims;
        posts = links.stream()
                .map(link -> new Post(link.shard(), new HeldSnapshot(link), link.rows(NOW)))
                .toList();
    }

    /** Call it before the statement takes its snapshots. A step of another statement is under that one's watch. */
    static CompletableFuture<Departures> watch(Run run) {
        boolean mayWait = run.mayWrite() || run.plan().locksRows();
        if (!mayWait || run.hasMoment() || run.attempt.transaction().keepsSnapshot()) {
            return CompletableFuture.completedFuture(new Departures(run, List.of(), List.of()));
        }
        Contention contention = run.plan().across(run.source(), Contention.class, Contention::of);
        List<Shard> shards = contention.claims().isEmpty()
                ? List.of()
                : contention
                        .within(run.plan().footprint())
                        .shards(run.map(), run.arguments())
                        .list();
        return run.join(shards, Access.READ).thenApply(links -> new Departures(run, contention.claims(), links));
    }

    /** For work that has locked all its rows when it completes. */
    static <T> CompletableFuture<T> during(Run run, Supplier<CompletableFuture<T>> work) {
        return watch(run)
                .thenCompose(watch -> Futures.attempt(work)
                        .thenCompose(result -> watch.check(run, result))
                        .whenComplete((result, failure) -> watch.close()));
    }

    /** For a query, which locks rows as they are fetched. */
    static CompletableFuture<RowSource> duringFetches(Run run, Supplier<CompletableFuture<RowSource>> open) {
        return watch(run).thenCompose(watch -> open.get().thenApply(watch::over));
    }

    private RowSource over(RowSource rows) {
        return posts.isEmpty()
                ? rows
                : new RowSource() {
                    @Override
                    public CompletableFuture<Outcome> fetch(int maxRows, RowSink sink) {
                        return rows.fetch(maxRows, sink).thenCompose(outcome -> check(run, outcome));
                    }

                    @Override
                    public void close() {
                        rows.close();
                        Departures.this.close();
                    }
                };
    }

    /** Passes the result on if it stands. The asker is the statement under way, which for a cursor is a FETCH. */
    <T> CompletableFuture<T> check(Run asker, T result) {
        return SequenceHolder.undisturbedBy(
                        asker,
                        () -> Futures.all(
                                posts.stream().map(post -> checkAt(post, asker)).toList()))
                .thenApply(passed -> result);
    }

    private CompletableFuture<Void> checkAt(Post post, Run asker) {
        return post.began.thenCompose(began -> asker.join(post.shard, Access.READ)
                .thenCompose(link -> link.rows(question(began.getFirst().text(0)))
                        .thenCompose(departed -> excuse(post, link, departed))));
    }

    private Request question(String snapshot) {
        String tables = claims.stream()
                .map(claim -> Quote.literal(claim.table().name().sql()))
                .collect(Collectors.joining(", "));
        return Request.of(
                        "SELECT * FROM drover.departures_since($1::pg_catalog.pg_snapshot, ARRAY[" + tables + "])",
                        Parameters.NONE.plus(Oids.TEXT, false, snapshot.getBytes(StandardCharsets.US_ASCII)),
                        Formats.TEXT)
                .prepared();
    }

    private CompletableFuture<Void> excuse(Post post, ShardLink link, List<Row> departed) {
        CompletableFuture<Void> done = CompletableFuture.completedFuture(null);
        for (Row row : departed) {
            Contention.Claim claim = claims.get((int) row.number(0) - 1);
            WriteSql bystanders = claim.bystanders();
            String places = row.textOrNull(2);
            if (bystanders == null || places == null) {
                throw moved(claim);
            }
            Request request =
                    Request.of(bystanders.render(run.source(), hole -> places), run.parameters(), Formats.TEXT);
            done = done.thenCompose(previous -> count(post, link, request)).thenAccept(ruledOut -> {
                if (ruledOut != row.number(1)) {
                    throw moved(claim);
                }
            });
        }
        return done;
    }

    private CompletableFuture<Long> count(Post post, ShardLink link, Request request) {
        ShardPortal portal = post.held.open(link, request, run.source().standardConformingStrings());
        List<Row> rows = new ArrayList<>();
        return portal.bound()
                .thenCompose(bound -> portal.fetch(0, frame -> rows.add(Row.read(frame, run.charset()))))
                .whenComplete((outcome, failure) -> portal.close())
                .thenApply(outcome -> rows.getFirst().number(0));
    }

    private static SqlError moved(Contention.Claim claim) {
        return SqlError.of(SqlState.SERIALIZATION_FAILURE, "could not serialize access due to concurrent update")
                .with(
                        SqlError.DETAIL,
                        "Another transaction has moved a row of " + claim.table() + " by changing its shard key.")
                .with(SqlError.HINT, "The transaction might succeed if retried.");
    }

    void close() {
        posts.forEach(post -> post.held.close());
    }
}
