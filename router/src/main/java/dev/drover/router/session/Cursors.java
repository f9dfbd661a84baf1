package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.ShardSet;
import dev.drover.planner.route.Plan;
import dev.drover.planner.sql.Command;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Source;
import dev.drover.planner.write.EarlyLocks;
import dev.drover.planner.write.PositionColumns;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.Description;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Outcome;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.RowSink;
import dev.drover.router.exec.RowSource;
import dev.drover.router.query.FanoutCursor;
import dev.drover.router.wire.Column;
import dev.drover.router.wire.Formats;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** DECLARE, FETCH, MOVE and CLOSE. A cursor lives on one shard, or in the router if it streams from several. */
final class Cursors {
    private static final Outcome DECLARED = new Outcome("DECLARE CURSOR");

    private sealed interface Place {}

    private record OnShard(Shard shard) implements Place {}

    private record InRouter(
            FanoutCursor rows,
            List<Column> columns,
            Run run,
            Departures watch,
            OwnChanges changes,
            @Nullable CursorPosition position)
            implements Place {}

    private static final class Cursor {
        final Place place;
        final Run query;
        final boolean hold;
        /** The savepoints that there were when it was declared; -1 once its transaction has committed. */
        int depth;

        Cursor(Place place, Run query, boolean hold, int depth) {
            this.place = place;
            this.query = query;
            this.hold = hold;
            this.depth = depth;
        }
    }

    private final Session session;
    private final Map<String, Cursor> cursors = new HashMap<>(0);

    /** Those of the cursors in the router, and of locking portals. */
    private final List<OwnChanges> watching = new ArrayList<>(0);

    Cursors(Session session) {
        this.session = session;
    }

    /** What an Execute message for a cursor's portal amounts to. */
    static ClientStatement fetchStatement(String name, int maxRows) {
        String sql = "FETCH " + (maxRows == 0 ? "ALL" : maxRows) + " FROM " + Quote.identifier(name);
        return ClientStatement.internal(Source.of(sql), ClientStatement.NO_TYPES);
    }

    boolean isKnown(String name) {
        return cursors.containsKey(name);
    }

    /** The queries of the open cursors that lock rows. */
    List<Run> locking() {
        return cursors.isEmpty()
                ? List.of()
                : cursors.values().stream()
                        .map(cursor -> cursor.query)
                        .filter(query -> query.plan().locksRows())
                        .toList();
    }

    OwnChanges watchWrites(EarlyLocks locks, @Nullable CursorPosition position) {
        OwnChanges changes = new OwnChanges(locks, position);
        watching.add(changes);
        return changes;
    }

    void stopWatching(OwnChanges changes) {
        watching.remove(changes);
    }

    /** As {@link OwnChanges#noteWrite}. */
    void noteWrite(@Nullable Plan plan) {
        for (OwnChanges changes : watching) {
            changes.noteWrite(plan);
        }
    }

    /** For WHERE CURRENT OF. */
    CompletableFuture<Shard> shardOf(Run run, String name) {
        if (session.dispatcher().shards(run).size() > 1
                && PositionColumns.readsOtherRows(run.plan().resolution())) {
            throw SqlError.refusal(
                    "read other tables in a write with WHERE CURRENT OF",
                    "It runs on the shard of the cursor's row, which has only some of their rows.",
                    "Name the row by its primary key.");
        }
        if (!(placeOf(name) instanceof InRouter cursor)) {
            return locate(run, name);
        }
        if (cursor.position == null) {
            throw SqlError.refusal(
                    "use WHERE CURRENT OF with this cursor over several shards",
                    "It keeps the position only of one that locks the rows of tables, all of which the role may read.",
                    "Declare it FOR UPDATE OF the table itself, or name the row by its primary key.");
        }
        return cursor.position.standIn(run, name);
    }

    CompletableFuture<Outcome> declare(Run run, Command.Declare declare, boolean alone) {
        if (alone && !declare.hold()) {
            throw TransactionCommands.onlyInBlocks("DECLARE CURSOR");
        }
        if (cursors.containsKey(declare.name()) || session.names().findPortal(declare.name()) != null) {
            throw SqlError.of(SqlState.DUPLICATE_CURSOR, "cursor \"" + declare.name() + "\" already exists");
        }
        Source text = run.source().slice(declare.query().span());
        Run query = run.inner(text, run.parameters(), Formats.TEXT);
        String head = run.source().text().substring(0, declare.query().span().start());
        return session.planning()
                .plan(query)
                .thenCompose(planned ->
                        session.dispatcher().substitutions().apply(query, false, told -> place(told, head, declare)))
                .thenApply(place -> {
                    int depth = session.transaction().savepointCount();
                    cursors.put(declare.name(), new Cursor(place, query, declare.hold(), depth));
                    return DECLARED;
                });
    }

    private CompletableFuture<Place> place(Run query, String head, Command.Declare declare) {
        return session.dispatcher()
                .place(query, false)
                .thenCompose(shards -> shards.size() > 1
                        ? declareOverSeveral(query, declare, shards)
                        : session.dispatcher()
                                .oneShard()
                                .enlist(query, shards, false)
                                .thenCompose(participant -> declareOn(participant, query, head, declare)));
    }

    private CompletableFuture<Place> declareOn(Participant on, Run query, String head, Command.Declare declare) {
        markHolding(on, declare);
        Request request = Request.of(head + query.source().text(), query.parameters(), Formats.TEXT);
        return query.link(on).run(request, RowSink.DISCARD).thenApply(declared -> new OnShard(on.shard()));
    }

    /** COMMIT runs a held cursor's query, so it can fail, and must come before any other shard's. */
    private static void markHolding(Participant participant, Command.Declare declare) {
        participant.mayHoldState |= declare.hold();
        participant.wrote |= declare.hold();
    }

    private CompletableFuture<Place> declareOverSeveral(Run query, Command.Declare declare, ShardSet shards) {
        return Spread.prepare(query, shards).thenCompose(description -> {
            List<Column> columns = Objects.requireNonNull(description.columns());
            if (FanoutCursor.streams(declare)) {
                query.lifetime.outlivesStatement = true;
                return CursorPosition.of(query)
                        .thenCompose(position -> stream(query, declare, columns, position.orElse(null)));
            }
            if (declare.query().locking().isPresent()) {
                throw SqlError.refusal(
                        "lock rows with a cursor that is SCROLL or WITH HOLD",
                        "In PostgreSQL too, such a cursor must be read-only.",
                        "Declare it without those.");
            }
            return query.enlist(query.map().home(), Access.READ, false).thenCompose(home -> {
                markHolding(home, declare);
                return Spread.read(query, step -> FanoutCursor.declareOn(home.shard(), query, step, declare, columns))
                        .thenApply(declared -> new OnShard(home.shard()));
            });
        });
    }

    private CompletableFuture<Place> stream(
            Run declared, Command.Declare declare, List<Column> columns, @Nullable CursorPosition position) {
        Run query = position == null ? declared : position.query();
        return Departures.watch(query)
                .thenCompose(watch -> Spread.read(
                        query,
                        step -> FanoutCursor.open(query, step, declare).<Place>thenApply(rows -> {
                            EarlyLocks locks = EarlyLocks.of(query.plan().resolution(), step);
                            return new InRouter(rows, columns, query, watch, watchWrites(locks, position), position);
                        })));
    }

    CompletableFuture<Outcome> fetch(Run run, Command.Fetch fetch, Portal portal, Delivery delivery) {
        if (placeOf(fetch.cursor()) instanceof InRouter cursor) {
            run.attempt.transaction().enterWhereBegun();
            Formats formats = delivery.simple ? cursor.rows.declaredFormats() : run.resultFormats();
            delivery.announce(session.output(), fetch.move() ? null : cursor.columns, formats);
            FanoutCursor.Screen screen = (rows, maxRows, sink) -> cursor.changes.fetch(run, rows, maxRows, sink);
            CompletableFuture<Outcome> fetched = Futures.attempt(() -> cursor.position != null
                            ? cursor.position.fetch(cursor.rows, fetch, formats, run.toClient(), screen)
                            : cursor.rows.fetch(
                                    fetch, formats, fetch.move() ? RowSink.DISCARD : run.toClient(), screen))
                    .thenCompose(outcome -> cursor.watch.check(run, outcome));
            return run.attempt.waitFor(fetched.copy()).whenComplete((outcome, failure) -> {
                if (failure != null) {
                    cursor.run.lifetime.fail(Session.asError(failure));
                }
            });
        }
        Portal bound = session.names().findPortal(fetch.cursor());
        if (bound != null && bound.rows != null && movesForward(fetch)) {
            delivery.announceNoRows(session.output());
            return skip(run, bound, bound.rows, fetch.count());
        }
        return locate(run, fetch.cursor())
                .thenCompose(shard -> run.enlist(shard, Access.READ, delivery.alone))
                .thenCompose(
                        participant -> session.dispatcher().oneShard().forward(run, participant, portal, delivery));
    }

    private static boolean movesForward(Command.Fetch fetch) {
        return fetch.move()
                && fetch.direction() == Command.Fetch.Direction.FORWARD
                && fetch.count() > 0
                && (fetch.count() <= Integer.MAX_VALUE || fetch.count() == Command.Fetch.ALL);
    }

    /** MOVE in a portal that Bind made, as asyncpg's cursors send it. At its end the portal stays, with no rows. */
    private static CompletableFuture<Outcome> skip(Run run, Portal portal, RowSource rows, long count) {
        run.attempt.transaction().enterWhereBegun();
        return run.attempt
                .waitFor(rows.fetch(count == Command.Fetch.ALL ? 0 : (int) count, RowSink.DISCARD)
                        .copy())
                .thenApply(outcome -> {
                    if (outcome.isSuspended()) {
                        return Outcome.of("MOVE", count);
                    }
                    rows.close();
                    portal.rows = RowSource.done(Outcome.of("SELECT", 0));
                    return Outcome.of("MOVE", outcome.rows());
                });
    }

    CompletableFuture<Description> describe(Run run, Command.Fetch fetch) {
        if (fetch.move()) {
            return CompletableFuture.completedFuture(new Description(ClientStatement.NO_TYPES, null));
        }
        if (placeOf(fetch.cursor()) instanceof InRouter cursor) {
            return CompletableFuture.completedFuture(new Description(ClientStatement.NO_TYPES, cursor.columns));
        }
        return locate(run, fetch.cursor())
                .thenCompose(shard -> run.attempt.transaction().enlist(shard, false))
                .thenCompose(on -> run.link(on).describe(run.source().text(), ClientStatement.NO_TYPES));
    }

    CompletableFuture<Outcome> close(Run run, Command.Close close, boolean alone) {
        String name = close.cursor();
        if (name == null) {
            closeAll();
            return Futures.all(candidates().stream()
                            .map(shard -> closeOn(run, shard, alone))
                            .toList())
                    .thenApply(closed -> new Outcome("CLOSE CURSOR ALL"));
        }
        boolean isHere = placeOf(name) instanceof InRouter || session.names().findPortal(name) != null;
        CompletableFuture<?> closed;
        if (placeOf(name) instanceof InRouter open && open.position != null) {
            closed = open.position.closeStandIns(run, name);
        } else {
            closed = isHere ? Session.DONE : locate(run, name).thenCompose(shard -> closeOn(run, shard, alone));
        }
        return closed.thenApply(done -> {
            session.names().closePortal(name);
            Cursor cursor = cursors.get(name);
            forget(each -> each == cursor);
            return new Outcome("CLOSE CURSOR");
        });
    }

    private CompletableFuture<Outcome> closeOn(Run run, Shard shard, boolean alone) {
        return run.enlist(shard, Access.READ, alone).thenCompose(participant -> {
            participant.mayHoldState |= session.kept().on(shard) != null;
            return run.link(participant).command(run.source().text());
        });
    }

    private @Nullable Place placeOf(String name) {
        Cursor cursor = cursors.get(name);
        return cursor == null ? null : cursor.place;
    }

    private Set<Shard> candidates() {
        Set<Shard> shards = new LinkedHashSet<>(session.kept().shards());
        Transaction transaction = session.transactionOrNull();
        if (transaction != null) {
            transaction.participants().forEach(participant -> shards.add(participant.shard()));
        }
        return shards;
    }

    /** A cursor that a function opened is found by asking. If there is none, any shard gives the right error. */
    private CompletableFuture<Shard> locate(Run run, String name) {
        if (placeOf(name) instanceof OnShard known) {
            return CompletableFuture.completedFuture(known.shard);
        }
        if (session.names().findPortal(name) != null) {
            throw SqlError.refusal(
                    "use a portal that Bind made as a cursor in SQL",
                    "The router holds it, and no shard knows its name.",
                    "Fetch from it with Execute, or make it with DECLARE.");
        }
        List<Shard> shards = List.copyOf(candidates());
        if (shards.size() < 2) {
            return CompletableFuture.completedFuture(shards.isEmpty() ? session.anyShard() : shards.getFirst());
        }
        String sql = "SELECT FROM pg_catalog.pg_cursors WHERE name = " + Quote.literal(name);
        return Futures.all(shards.stream()
                        .map(shard -> run.attempt
                                .transaction()
                                .enlist(shard, false)
                                .thenCompose(on -> run.link(on).command(sql)))
                        .toList())
                .thenApply(found -> shards.get(Math.max(0, found.indexOf(Outcome.of("SELECT", 1)))));
    }

    void rolledBackTo(int savepointDepth) {
        forget(cursor -> cursor.depth > savepointDepth);
    }

    void released(int savepointDepth) {
        cursors.values().forEach(cursor -> cursor.depth = Math.min(cursor.depth, savepointDepth));
    }

    void transactionEnded(boolean committed) {
        if (!cursors.isEmpty()) {
            forget(cursor -> !cursor.hold || (!committed && cursor.depth >= 0));
            released(-1);
        }
    }

    void closeAll() {
        forget(cursor -> true);
    }

    private void forget(Predicate<Cursor> which) {
        for (Map.Entry<String, Cursor> entry : Map.copyOf(cursors).entrySet()) {
            if (which.test(entry.getValue())) {
                cursors.remove(entry.getKey());
                if (entry.getValue().place instanceof InRouter open) {
                    stopWatching(open.changes);
                    open.rows.close();
                    open.watch.close();
                    open.run.releaseBorrowed();
                }
            }
        }
    }
}
