package dev.drover.router.ddl;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Quote;
import dev.drover.router.catalog.Catalog;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.BlockingExecution;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.ShardLink;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Locks distributed tables on all their shards ahead of the statement that needs it. Keeping one shard's lock while
 * waiting for another's would deadlock with a transaction that has used the table there and comes here next, which one
 * PostgreSQL lets pass. So it waits long only while it holds nothing, and has routers hold new transactions back for a
 * moment if the table is busy. It takes no snapshot.
 */
public final class TableLocks {
    private static final Duration WHILE_HOLDING = Duration.ofMillis(100);
    private static final Duration HOLDS_BACK_FOR = Duration.ofSeconds(2);
    /** Such a lock_timeout ends the statement before any deadlock is found. */
    private static final Duration IMPATIENT = Duration.ofSeconds(1);

    private static final int MAX_ROUNDS = 5;
    private static final String UNDO = "ROLLBACK TO drover_locks; RELEASE drover_locks";

    private final BlockingExecution execution;
    private final List<Shard> shards;
    private final List<Relation> tables;
    private final String lock;
    private final long ownTimeoutMillis;

    /** {@code only} leaves out partitions and children. */
    public TableLocks(
            BlockingExecution execution, List<Shard> shards, List<Relation> relations, boolean only, String mode) {
        this.execution = execution;
        this.shards = shards;
        tables = relations.stream().filter(Relation::isDistributed).toList();
        lock = tables.stream()
                .map(table -> (only ? "ONLY " : "") + table.name().sql())
                .collect(Collectors.joining(", ", "LOCK ", " IN " + mode + " MODE"));
        ownTimeoutMillis = execution.await(
                () -> CompletableFuture.completedFuture(execution.execution().lockTimeoutMillis()));
    }

    /**
     * Blocks. If it gives up, the statement takes its locks itself.
     *
     * @param catalog null if routers are holding the tables' new users back already
     */
    public void take(@Nullable Catalog catalog) {
        if (tables.isEmpty()
                || shards.size() < 2
                || (ownTimeoutMillis > 0 && ownTimeoutMillis <= IMPATIENT.toMillis())) {
            return;
        }
        Shard busy = shards.getFirst();
        for (int round = 0; round < MAX_ROUNDS; round++) {
            if (!await(busy)) {
                return;
            }
            busy = tryAll();
            if (busy == null || (catalog != null && withNewUsersHeldBack(catalog))) {
                return;
            }
        }
    }

    /** Waits for the shard's present users, and gives the lock back. False if the role may not use LOCK for it. */
    private boolean await(Shard shard) {
        try {
            run(shard, "SAVEPOINT drover_locks; " + lock + "; " + UNDO);
            return true;
        } catch (SqlError e) {
            if (!e.is(SqlState.INSUFFICIENT_PRIVILEGE)) {
                throw e;
            }
            run(shard, UNDO);
            return false;
        }
    }

    /** Null once it has every lock. Otherwise it has none, and gives the shard that was busy. */
    private @Nullable Shard tryAll() {
        List<Shard> locked = new ArrayList<>();
        for (Shard shard : shards) {
            if (!tryOne(shard, WHILE_HOLDING)) {
                locked.forEach(each -> run(each, UNDO));
                return shard;
            }
            locked.add(shard);
        }
        locked.forEach(each -> run(each, "RELEASE drover_locks"));
        return null;
    }

    /** If it gets the lock, it leaves the savepoint open. */
    private boolean tryOne(Shard shard, Duration patience) {
        String own = execution.await(() -> CompletableFuture.completedFuture(
                Optional.ofNullable(execution.execution().setting("lock_timeout"))
                        .map(Quote::literal)
                        .orElse("DEFAULT")));
        try {
            run(
                    shard,
                    "SAVEPOINT drover_locks; SET LOCAL lock_timeout = " + Math.max(1, patience.toMillis()) + "; " + lock
                            + "; SET LOCAL lock_timeout = " + own);
            return true;
        } catch (SqlError e) {
            if (!e.is(SqlState.LOCK_NOT_AVAILABLE)) {
                throw e;
            }
            run(shard, UNDO);
            return false;
        }
    }

    /** An announcement lasts as long as its transaction, so it gets one of its own. */
    private boolean withNewUsersHeldBack(Catalog catalog) {
        ShardLink home = execution.await(
                () -> execution.execution().borrow(execution.execution().map().home()));
        try {
            String transactionId = execution
                    .await(() -> home.command("BEGIN READ WRITE")
                            .thenCompose(begun -> home.rows(Request.of("SELECT pg_catalog.pg_current_xact_id()"))))
                    .getFirst()
                    .text(0);
            catalog.epochs()
                    .announce(transactionId, tables.stream().map(Relation::oid).toList());
            long deadline = System.nanoTime() + HOLDS_BACK_FOR.toNanos();
            for (Shard shard : shards) {
                if (!tryOne(shard, Duration.ofNanos(deadline - System.nanoTime()))) {
                    return false;
                }
                run(shard, UNDO);
            }
            return tryAll() == null;
        } finally {
            // A failed statement's connections are rolled back for it.
            execution.await(
                    () -> Futures.attempt(() -> home.command("ROLLBACK")).handle((outcome, failure) -> {
                        home.release();
                        return home;
                    }));
            catalog.epochs().publish();
        }
    }

    private void run(Shard shard, String sql) {
        execution.await(() -> execution.execution().join(shard, Access.READ).thenCompose(link -> link.command(sql)));
    }
}
