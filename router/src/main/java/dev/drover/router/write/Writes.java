package dev.drover.router.write;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.ShardSet;
import dev.drover.planner.route.Footprint;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.write.Carrying;
import dev.drover.planner.write.Keys;
import dev.drover.planner.write.Pinning;
import dev.drover.planner.write.WritePlan;
import dev.drover.planner.write.WritePlanner;
import dev.drover.planner.write.WriteSql;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.Execution;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.GrantedRights;
import dev.drover.router.exec.Outcome;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.RowSink;
import dev.drover.router.exec.RowSource;
import dev.drover.router.exec.ShardRequest;
import dev.drover.router.exec.WriteTurns;
import dev.drover.router.query.Layout;
import dev.drover.router.query.WriteStep;
import dev.drover.router.wire.Formats;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Runs INSERT, UPDATE, DELETE, MERGE, a statement whose WITH writes, TRUNCATE, LOCK or REFRESH over several shards. */
public final class Writes {
    private static final int MAX_ATTEMPTS = 10;

    private final Execution execution;

    /** The plan for {@link Execution#needsPinning}, which is cached apart from the usual one. */
    private record Pinned(WritePlan plan) {}

    /** Whether the usual plan reads tables in more than one step. */
    private record Stepwise(boolean isSo) {}

    private Writes(Execution execution) {
        this.execution = execution;
    }

    /** Every write has been made when the future completes. PostgreSQL must have described the statement. */
    public static CompletableFuture<RowSource> open(Execution execution) {
        Writes writes = new Writes(execution);
        return Futures.attempt(() -> writes.choose(plan(execution))
                .thenCompose(plan ->
                        !execution.needsPinning() && !(plan instanceof WritePlan.Scatter) && readsInSteps(execution)
                                ? atOneMoment(execution, 1)
                                : writes.run(plan)));
    }

    /** Whether the statement may change a shard key. */
    public static boolean mayMoveRows(Execution execution) {
        return MovedRows.carrying(execution).keyspace() != null;
    }

    /** Runs a write as it came on the one shard that has its rows, and carries those that it gives other shards' keys. */
    public static CompletableFuture<RowSource> onShard(Execution execution, Shard shard, Runnable ifNoRow) {
        Writes writes = new Writes(execution);
        WriteResult result = new WriteResult(
                execution, WritePlanner.reply((Dml) execution.plan().statement()), false);
        Supplier<CompletableFuture<Void>> write = () -> result.runAsItCame(shard);
        return Futures.attempt(() -> writes.rekeysInPlace() ? writes.movingRows(List.of(shard), write) : write.get())
                .thenCompose(done -> {
                    if (result.lastToWrite() == null) {
                        ifNoRow.run();
                    }
                    return LastDraw.on(execution, result.lastToWrite());
                })
                .thenApply(done -> result);
    }

    /** The rows that an attempt has locked stay as they are for the next. */
    private static CompletableFuture<RowSource> atOneMoment(Execution execution, int attempt) {
        AtomicBoolean repeatable = new AtomicBoolean();
        Writes writes = new Writes(execution);
        return execution
                .atOneMoment(() -> writes.choose(plan(execution)).thenCompose(plan -> {
                    repeatable.set(plan instanceof WritePlan.Shared shared
                            && shared.check() instanceof WritePlan.Recount recount
                            && recount.repeatable());
                    return writes.run(plan);
                }))
                .exceptionallyCompose(failure -> repeatable.get()
                                && attempt < MAX_ATTEMPTS
                                && Futures.cause(failure) instanceof SqlError error
                                && error.fields()
                                        .equals(ListChecks.rowsChanged().fields())
                        ? atOneMoment(execution, attempt + 1)
                        : CompletableFuture.failedFuture(failure));
    }

    private static boolean readsInSteps(Execution execution) {
        WritePlan plan = plan(execution);
        return execution
                .plan()
                .across(
                        execution.source(),
                        Stepwise.class,
                        analysis -> new Stepwise(Pinning.readsInSteps(analysis.resolution(), plan)))
                .isSo();
    }

    /** What {@link #open} would do. */
    public static List<WriteStep> outline(Execution execution) {
        return new Outline(execution.source(), scatter -> new Writes(execution).statements(scatter, Formats.TEXT))
                .of(plan(execution));
    }

    private static WritePlan plan(Execution execution) {
        if (execution.needsPinning()) {
            return execution
                    .plan()
                    .across(execution.source(), Pinned.class, analysis -> new Pinned(WritePlanner.plan(analysis, true)))
                    .plan();
        }
        return execution.plan().across(execution.source(), WritePlan.class, analysis -> WritePlanner.plan(analysis));
    }

    private CompletableFuture<WritePlan> choose(WritePlan plan) {
        if (!(plan instanceof WritePlan.ByRights choice)) {
            return CompletableFuture.completedFuture(plan);
        }
        List<WritePlan.Option> options = choice.options();
        String sql = options.stream().map(WritePlan.Option::rightsSql).collect(Collectors.joining(", ", "SELECT ", ""));
        return execution
                .join(shards(choice.footprint()).getFirst(), Access.READ)
                .thenCompose(link -> link.rows(Request.of(sql).prepared()))
                .thenApply(rows -> IntStream.range(0, options.size())
                        .filter(rows.getFirst()::isTrue)
                        .mapToObj(i -> options.get(i).plan())
                        .findFirst()
                        .orElse(choice.otherwise()));
    }

    /** EXPLAIN checks the role's rights, and runs nothing. */
    private CompletableFuture<RowSource> refuse(SqlError refusal) {
        Request explain = Request.of("EXPLAIN " + execution.source().text(), execution.parameters(), Formats.TEXT);
        return execution
                .join(execution.anyShard(), Access.READ)
                .thenCompose(link -> link.run(explain, RowSink.DISCARD))
                .thenCompose(allowed -> CompletableFuture.failedFuture(refusal));
    }

    private CompletableFuture<RowSource> run(WritePlan plan) {
        return switch (plan) {
            case WritePlan.ByRights choice -> choose(choice).thenCompose(this::run);
            case WritePlan.Naming naming ->
                GrantedRights.ask(execution, execution.anyShard(), naming.rightsSql())
                        .thenCompose(may -> run(may ? naming.plan() : naming.otherwise()));
            case WritePlan.Refused refused -> refuse(refused.error());
            case WritePlan.Scatter scatter -> scatter(scatter);
            case WritePlan.Broadcast broadcast -> broadcast(broadcast);
            case WritePlan.Values values ->
                Failures.withoutPosition(inserting(new ValuesInsert(execution, values)::run));
            case WritePlan.Feed feed -> Failures.withoutPosition(inserting(() -> feed(feed)));
            case WritePlan.Refresh refresh -> refresh(refresh);
            case WritePlan.Move move -> Failures.withoutPosition(move(move));
            case WritePlan.Shared shared -> Failures.withoutPosition(new SharedInputs(execution).run(shared));
        };
    }

    private CompletableFuture<RowSource> scatter(WritePlan.Scatter plan) {
        WriteResult result = new WriteResult(execution, plan.reply(), false);
        List<Shard> shards = shards(plan.footprint());
        Supplier<CompletableFuture<Void>> write = () -> {
            WriteTurns turns = execution.writeTurns(shards);
            return turns == null
                    ? result.runInTurn(statements(plan, execution.resultFormats()))
                    : turns.take((shard, turn) -> part(plan, shard, turn, execution.resultFormats()), result::add);
        };
        return (plan.mayMoveRows() || rekeysInPlace() ? movingRows(shards, write) : write.get())
                .thenCompose(done -> LastDraw.on(execution, result.lastToWrite()))
                .thenApply(done -> result);
    }

    private CompletableFuture<RowSource> inserting(Supplier<CompletableFuture<RowSource>> insert) {
        return rekeysInPlace() ? movingRows(shards(execution.plan().footprint()), insert) : insert.get();
    }

    /** {@link Upserts} carries its own rows. */
    private boolean rekeysInPlace() {
        Carrying carrying = MovedRows.carrying(execution);
        return carrying.keyspace() != null && !carrying.acrossKeys();
    }

    private <T> CompletableFuture<T> movingRows(List<Shard> shards, Supplier<CompletableFuture<T>> write) {
        if ("replica".equalsIgnoreCase(execution.setting("session_replication_role"))) {
            throw SqlError.refusal(
                    "run this statement while session_replication_role is replica",
                    "It may change a row's key, and that setting turns off the guard that keeps rows on their shards.",
                    "Reset session_replication_role first.");
        }
        return Failures.reworded(
                MovedRows.carriedAfter(execution, shards, write),
                error -> error.is(SqlState.WRONG_SHARD) ? MovedRows.refusal(execution) : error);
    }

    private List<ShardRequest> statements(WritePlan.Scatter plan, Formats formats) {
        return shards(plan.footprint()).stream()
                .map(shard -> new ShardRequest(shard, part(plan, shard, "NULL::pg_catalog.int8", formats)))
                .toList();
    }

    private Request part(WritePlan.Scatter plan, Shard shard, String turn, Formats formats) {
        IntFunction<String> fill = hole -> hole == WriteSql.TURN
                ? turn
                : ownedSlots(plan.footprint().parts().getFirst().keyspace(), shard, slot -> true);
        return Request.of(plan.sql().render(execution.source(), fill), execution.parameters(), formats);
    }

    private List<Shard> shards(Footprint footprint) {
        ShardSet shards = footprint.shards(execution.map(), execution.arguments());
        return shards.isAny() ? List.of(execution.anyShard()) : shards.list();
    }

    private List<ShardRequest> onEach(
            Footprint footprint, Function<IntFunction<String>, String> sql, Formats formats, IntPredicate counted) {
        return shards(footprint).stream()
                .map(shard -> new ShardRequest(
                        shard,
                        Request.of(
                                sql.apply(hole ->
                                        ownedSlots(footprint.parts().getFirst().keyspace(), shard, counted)),
                                execution.parameters(),
                                formats)))
                .toList();
    }

    private String ownedSlots(Keyspace keyspace, Shard shard, IntPredicate counted) {
        return Keys.isOwned(execution.map(), keyspace, shard, counted);
    }

    /** Locks are taken in the order of the shards, so that two such statements can't deadlock. */
    private CompletableFuture<RowSource> broadcast(WritePlan.Broadcast plan) {
        // Any shard may hold copies of rows in transit.
        ShardSet shards = plan.everyShard()
                        || (!execution.map().transits().isEmpty()
                                && !plan.footprint().parts().isEmpty())
                ? execution.map().all()
                : plan.footprint().shards(execution.map(), execution.arguments());
        Access access = plan.writes() ? Access.WRITE : Access.READ;
        Request atHome = Request.of(execution.source().text());
        Request elsewhere =
                Request.of(plan.elsewhere().render(execution.source())).withoutNotices();
        CompletableFuture<?> done = CompletableFuture.completedFuture(null);
        for (Shard shard : shards) {
            Request request = shard.equals(execution.map().home()) ? atHome : elsewhere;
            done = done.thenCompose(previous -> execution.join(shard, access))
                    .thenCompose(link -> link.run(request, RowSink.DISCARD));
        }
        return done.thenApply(all -> RowSource.done(new Outcome(plan.tag())));
    }

    private CompletableFuture<RowSource> feed(WritePlan.Feed plan) {
        String query = plan.query().render(execution.source());
        WriteResult result =
                new WriteResult(execution, plan.intake().destination().reply(), true);
        return Layout.of(execution, query, execution.parameters())
                .thenCompose(layout -> Feeder.open(execution, query, layout)
                        .thenCompose(rows -> Feeder.feed(execution, plan.intake(), query, layout, rows, result)))
                .thenApply(done -> result);
    }

    private CompletableFuture<RowSource> refresh(WritePlan.Refresh plan) {
        CompletableFuture<?> gathered = plan.feed() == null
                ? CompletableFuture.completedFuture(null)
                : Failures.withoutPosition(feed(plan.feed()));
        return gathered.thenCompose(done -> execution.join(execution.map().home(), Access.WRITE))
                .thenCompose(home -> home.run(Request.of(execution.source().text()), RowSink.DISCARD)
                        .thenCompose(outcome -> home.command("SELECT drover.forget_gathered_rows()")
                                .thenApply(forgotten -> RowSource.done(outcome))));
    }

    private CompletableFuture<RowSource> move(WritePlan.Move plan) {
        WritePlan.Input leaving = plan.leaving();
        String columns = leaving.query().render(execution.source());
        WriteResult deleted = new WriteResult(execution, new WritePlan.Reply("DELETE", true), false);
        WriteResult result =
                new WriteResult(execution, plan.intake().destination().reply(), true);
        List<ShardRequest> staying = statements(plan.staying(), result.numberedFormats());
        // A row can enter a move's stream only by an INSERT.
        Keyspace keyspace = plan.footprint().parts().getFirst().keyspace();
        IntPredicate settled = slot -> !execution.map().isInTransit(keyspace, slot);
        return Layout.of(execution, columns, execution.parameters())
                .thenCompose(layout -> deleted.runInTurn(onEach(
                                plan.footprint(),
                                fill -> SharedInputs.returning(
                                        leaving, layout, sql -> sql.render(execution.source(), fill)),
                                Formats.BINARY,
                                settled))
                        .thenCompose(done -> result.runInTurn(staying))
                        .thenCompose(done -> Feeder.feed(execution, plan.intake(), columns, layout, deleted, result)))
                .thenApply(done -> result);
    }
}
