package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.ShardMap;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Command;
import dev.drover.router.ddl.OnlineIndex;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Request;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Runs the transactions that follow CREATE UNIQUE INDEX CONCURRENTLY, which is in no transaction of the client's. */
final class OnlineIndexes {
    private static final Command.Modes READ_COMMITTED = new Command.Modes(Command.Isolation.READ_COMMITTED, null, null);

    private final Run statement;
    private final Session session;
    private final OnlineIndex index;
    private final ShardMap mapAtStart;

    private OnlineIndexes(Run statement, OnlineIndex index) {
        this.statement = statement;
        this.index = index;
        session = statement.session;
        mapAtStart = session.cluster().map();
    }

    static CompletableFuture<?> fill(Run statement) {
        List<OnlineIndex> indexes =
                statement.attempt.transaction().changeSchema().onlineIndexes();
        CompletableFuture<?> done =
                indexes.isEmpty() ? Session.DONE : statement.session.endings().commit();
        for (OnlineIndex index : indexes) {
            done = done.thenCompose(previous -> new OnlineIndexes(statement, index).build());
        }
        return done;
    }

    private CompletableFuture<?> build() {
        CompletableFuture<?> filled = Session.DONE;
        for (Shard shard : session.cluster().map().shards()) {
            filled = filled.thenCompose(previous -> step(shard, index.listSql()))
                    .thenCompose(listed -> {
                        CompletableFuture<Boolean> entered = new CompletableFuture<>();
                        enter(shard, 0, entered);
                        return entered;
                    });
        }
        return filled.thenRun(this::requireRowsAtRest)
                .thenCompose(all -> end(true))
                .exceptionallyCompose(failure -> {
                    SqlError error = Session.asError(Futures.cause(failure));
                    return error.is(SqlState.UNIQUE_VIOLATION)
                            ? session.endings()
                                    .rollback()
                                    .thenCompose(undone -> end(false))
                                    .thenCompose(dropped -> CompletableFuture.failedFuture(error))
                            : CompletableFuture.failedFuture(error.with(
                                    SqlError.HINT,
                                    "The index is unfinished. Run the statement again, with the index's name, to finish it;"
                                            + " or drop the index."));
                });
    }

    /** A row could pass from a shard whose turn is yet to come to one that has had it. */
    private void requireRowsAtRest() {
        ShardMap map = session.cluster().map();
        Relation table = session.cluster().schema().relation(index.tableOid());
        if (table == null || !table.isDistributed()) {
            return;
        }
        Keyspace keyspace = table.keyspace();
        if (map.transits().stream().anyMatch(transit -> transit.keyspaceId() == keyspace.id())
                || map.differences(mapAtStart).containsKey(keyspace.id())) {
            throw SqlError.of(
                            SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                            "a move of table " + table + " keeps its unique index from being built")
                    .with(SqlError.DETAIL, "The build can go on once drover.moves shows no unfinished move of it.");
        }
    }

    /** A chain of futures would hold on to every batch. */
    private void enter(Shard shard, long position, CompletableFuture<Boolean> entered) {
        Futures.attempt(() -> step(shard, index.batchSql(position))).whenComplete((next, failure) -> {
            if (failure != null) {
                entered.completeExceptionally(failure);
            } else if (next == null) {
                entered.complete(true);
            } else {
                enter(shard, Long.parseLong(next), entered);
            }
        });
    }

    private CompletableFuture<@Nullable String> step(Shard shard, String sql) {
        requireRowsAtRest();
        return inTransaction(run -> run.join(shard, Access.WRITE)
                .thenCompose(link -> link.rows(Request.of(sql)))
                .thenCompose(rows ->
                        Entries.after(run).thenApply(carried -> rows.getFirst().textOrNull(0))));
    }

    private CompletableFuture<Boolean> end(boolean filled) {
        return inTransaction(run -> run.attempt
                .transaction()
                .changeSchema()
                .call(run, (change, execution) -> change.endOnlineIndex(execution, index, filled)));
    }

    private <T extends @Nullable Object> CompletableFuture<T> inTransaction(Function<Run, CompletableFuture<T>> work) {
        Run run = Run.internal(session, statement.source());
        return run.lifetime
                .watch(() -> {
                    statement.attempt.requireAlive();
                    run.attempt.transaction().addModes(READ_COMMITTED);
                    return work.apply(run);
                })
                .thenCompose(result -> {
                    statement.attempt.requireAlive();
                    return session.endings().commit().thenApply(committed -> result);
                });
    }
}
