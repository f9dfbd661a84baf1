package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.sql.Command;
import dev.drover.planner.sql.Command.Isolation;
import dev.drover.planner.sql.Command.Modes;
import dev.drover.planner.sql.Source;
import dev.drover.router.constraint.Twins;
import dev.drover.router.ddl.SchemaChange;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Outcome;
import dev.drover.router.exec.RowSink;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Parameters;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;

/** BEGIN, COMMIT, savepoints and their kin. Those that need no shard are answered at once. */
final class TransactionCommands {
    private static final Outcome BEGIN = new Outcome("BEGIN");
    private static final Outcome COMMIT = new Outcome("COMMIT");
    private static final Outcome ROLLBACK = new Outcome("ROLLBACK");

    private final Session session;

    TransactionCommands(Session session) {
        this.session = session;
    }

    static SqlError onlyInBlocks(String command) {
        return SqlError.of(SqlState.NO_ACTIVE_SQL_TRANSACTION, command + " can only be used in transaction blocks");
    }

    static SqlError notInBlocks(String command) {
        return SqlError.of(SqlState.ACTIVE_SQL_TRANSACTION, command + " cannot run inside a transaction block");
    }

    /** The mode that one of the settings transaction_isolation, _read_only and _deferrable stands for. */
    static Modes modes(String setting, String shown) {
        return switch (setting) {
            case "transaction_isolation" -> new Modes(isolation(shown), null, null);
            case "transaction_read_only" -> new Modes(null, shown.equals("on"), null);
            default -> new Modes(null, null, shown.equals("on"));
        };
    }

    static Isolation isolation(String shown) {
        return Isolation.valueOf(shown.toUpperCase(Locale.ROOT).replace(' ', '_'));
    }

    CompletableFuture<Outcome> begin(Run run, Command.Begin begin) {
        Transaction transaction = run.attempt.transaction();
        if (transaction.explicit) {
            run.notice(SqlError.of(SqlState.ACTIVE_SQL_TRANSACTION, "there is already a transaction in progress")
                    .withSeverity("WARNING"));
        }
        transaction.explicit = true;
        return addModes(run, begin.modes()).thenApply(done -> begin.start() ? new Outcome("START TRANSACTION") : BEGIN);
    }

    CompletableFuture<Outcome> setTransaction(Run run, Modes modes, boolean alone) {
        if (alone) {
            run.notice(onlyInBlocks("SET TRANSACTION").withSeverity("WARNING"));
        }
        return addModes(run, modes).thenApply(done -> new Outcome("SET"));
    }

    /** Shards that have begun say whether it is too late. */
    private CompletableFuture<?> addModes(Run run, Modes modes) {
        Transaction transaction = run.attempt.transaction();
        String sql = Transaction.sql(modes);
        if (sql.isEmpty() || transaction.participants().isEmpty()) {
            transaction.addModes(modes);
            return Session.DONE;
        }
        return onEach(run, transaction.participants(), "SET TRANSACTION" + sql)
                .thenRun(() -> transaction.addModes(modes));
    }

    CompletableFuture<Outcome> setConstraints(Run run, Command.SetConstraints set, boolean alone) {
        if (set.constraints().isEmpty() || run.map().shards().size() == 1) {
            return setConstraints(run, run.source().text(), alone);
        }
        // Any plan has the schema and the search path.
        return session.planning()
                .plan(run.inner(Source.of("SELECT"), Parameters.NONE, Formats.TEXT))
                .thenCompose(any -> setConstraints(
                        run,
                        Twins.include(
                                set,
                                run.source(),
                                any.schema(),
                                any.plan().context().searchPath()),
                        alone));
    }

    private CompletableFuture<Outcome> setConstraints(Run run, String sql, boolean alone) {
        Transaction transaction = run.attempt.transaction();
        return session.inquiries()
                .enlistAny(run, alone)
                .thenCompose(any -> alone
                        ? run.link(any).command(sql, RowSink.DISCARD, true).thenApply(List::of)
                        : onEach(run, transaction.participants(), sql))
                .thenApply(done -> {
                    transaction.addConstraintMode(sql);
                    transaction.participants().forEach(each -> each.nowHas(transaction.constraintModes()));
                    return new Outcome("SET CONSTRAINTS");
                });
    }

    private static CompletableFuture<List<Outcome>> onEach(Run run, List<Participant> participants, String sql) {
        return Futures.all(participants.stream()
                .map(participant -> {
                    participant.enter();
                    return run.link(participant).command(sql);
                })
                .toList());
    }

    CompletableFuture<Outcome> commit(Run run, boolean chain) {
        Transaction transaction = toEnd(run, "COMMIT", chain);
        if (transaction.failed) {
            return rollback(run, chain);
        }
        return session.endings().commit(run).thenApply(done -> chained(transaction, chain, COMMIT));
    }

    CompletableFuture<Outcome> rollback(Run run, boolean chain) {
        Transaction transaction = toEnd(run, "ROLLBACK", chain);
        run.lifetime.letShardsDecide();
        return session.endings().rollback().thenApply(done -> chained(transaction, chain, ROLLBACK));
    }

    CompletableFuture<Outcome> prepare(Run run, String id) {
        Transaction transaction = toEnd(run, "PREPARE TRANSACTION", false);
        if (transaction.failed || !transaction.explicit) {
            return session.endings().rollback().thenApply(done -> ROLLBACK);
        }
        return session.endings().prepare(run, id).thenApply(done -> new Outcome("PREPARE TRANSACTION"));
    }

    private Transaction toEnd(Run run, String command, boolean chain) {
        Transaction transaction = run.attempt.transaction();
        if (!transaction.explicit) {
            if (chain) {
                throw onlyInBlocks(command + " AND CHAIN");
            }
            run.notice(SqlError.of(SqlState.NO_ACTIVE_SQL_TRANSACTION, "there is no transaction in progress")
                    .withSeverity("WARNING"));
        }
        return transaction;
    }

    private Outcome chained(Transaction ended, boolean chain, Outcome outcome) {
        if (chain) {
            Modes modes = ended.modes();
            Transaction next = session.transaction();
            next.explicit = true;
            next.addModes(modes);
        }
        return outcome;
    }

    CompletableFuture<Outcome> savepoint(Run run, String name) {
        block(run, "SAVEPOINT").addSavepoint(name);
        return CompletableFuture.completedFuture(new Outcome("SAVEPOINT"));
    }

    CompletableFuture<Outcome> release(Run run, String name) {
        run.lifetime.letShardsDecide();
        return block(run, "RELEASE SAVEPOINT").releaseSavepoint(name).thenApply(done -> new Outcome("RELEASE"));
    }

    CompletableFuture<Outcome> rollbackTo(Run run, String name) {
        Transaction transaction = block(run, "ROLLBACK TO SAVEPOINT");
        run.lifetime.letShardsDecide();
        return transaction
                .rollbackTo(name)
                .thenCompose(done -> {
                    SchemaChanges changes = transaction.schemaChanges;
                    Participant home = transaction.on(run.map().home());
                    CompletableFuture<?> names =
                            home != null && home.mayHoldState ? session.kept().inspect(run.link(home)) : Session.DONE;
                    return changes == null
                            ? names.thenRun(session::meaningChanged)
                            : names.thenCompose(read -> changes.run(run, SchemaChange::reread));
                })
                .thenApply(done -> ROLLBACK);
    }

    private static Transaction block(Run run, String command) {
        Transaction transaction = run.attempt.transaction();
        if (!transaction.explicit) {
            throw onlyInBlocks(command);
        }
        return transaction;
    }
}
