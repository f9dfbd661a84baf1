package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.route.Plan;
import dev.drover.planner.sql.Command;
import dev.drover.router.exec.Description;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Request;
import dev.drover.router.exec.ShardLink;
import dev.drover.router.wire.Column;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Parameters;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Asks PostgreSQL for statements' parameter types and columns, and keeps a prepared statement's promise of them. */
final class Descriptions {
    private final Session session;

    Descriptions(Session session) {
        this.session = session;
    }

    /** What Parse does: has a shard analyse the statement now. */
    CompletableFuture<Description> check(ClientStatement statement) {
        if (statement.source == null) {
            return CompletableFuture.completedFuture(new Description(statement.parameterTypes, null));
        }
        Run run = new Run(session, statement, Parameters.NONE, Formats.TEXT);
        return run.lifetime
                .watch(() -> {
                    session.dispatcher().requireUsable(run);
                    return ask(run);
                })
                .exceptionally(failure -> {
                    throw statement.locate(Session.asError(failure));
                });
    }

    /** What Describe does. */
    CompletableFuture<Description> of(ClientStatement statement) {
        Description known = statement.description;
        return known != null && isCurrent(statement) ? CompletableFuture.completedFuture(known) : check(statement);
    }

    /** False if the client holds a description that may no longer be true. */
    boolean isCurrent(ClientStatement statement) {
        return statement.description == null || session.meaning().equals(statement.describedUnder);
    }

    /** The planned statement's description, from what others have learnt of its shape if possible. */
    CompletableFuture<Description> ofShape(Run run, Plan plan) {
        ClientStatement statement = run.statement();
        Description own = statement.description;
        if (own != null && isCurrent(statement)) {
            return CompletableFuture.completedFuture(own);
        }
        ShapeNotes notes = ShapeNotes.of(plan);
        Object meaning = session.meaning();
        Description shared = notes.description(meaning);
        if (shared != null) {
            return CompletableFuture.completedFuture(shared);
        }
        return describe(run, statement.text(), statement.parameterTypes).thenApply(description -> {
            notes.describedAs(meaning, description);
            return description;
        });
    }

    /** The description that the statement's portal has, which a shard must plan for if it can differ from this one. */
    CompletableFuture<Description> ofPortal(Run run, Description ofStatement) {
        Plan plan = run.plan();
        if (!Modifiers.areLacking(ofStatement.columns()) || !ShapeNotes.of(plan).foldsModifiers(plan)) {
            return CompletableFuture.completedFuture(ofStatement);
        }
        return session.inquiries().ask(run, link -> bind(run, link));
    }

    static CompletableFuture<Description> bind(Run run, ShardLink link) {
        return link.describeBound(Request.of(run.source().text(), run.parameters(), Formats.TEXT));
    }

    /** Writes what comes before the rows of a statement that the router passes on in parts. */
    CompletableFuture<?> announce(Run run, Delivery delivery) {
        if (!delivery.describe) {
            delivery.acknowledge(session.output());
            return Session.DONE;
        }
        return (run.isPlanned() ? ofShape(run, run.plan()) : ask(run)).thenAccept(description -> {
            run.attempt.requireAlive();
            delivery.announce(session.output(), description.columns(), run.resultFormats());
        });
    }

    /** Describes the statement afresh, and fails as PostgreSQL does if its columns have changed. */
    CompletableFuture<Description> ask(Run run) {
        ClientStatement statement = run.statement();
        Object meaning = session.meaning();
        Command command = statement.commandOrNull();
        if (command instanceof Command.Execute || command instanceof Command.Fetch) {
            return ofOther(run, command);
        }
        if (command instanceof Command.Show show && ShardHealth.isAskedBy(show)) {
            return CompletableFuture.completedFuture(new Description(statement.parameterTypes, ShardHealth.COLUMNS));
        }
        if (command instanceof Command.Show show && OwnSettings.covers(show)) {
            return CompletableFuture.completedFuture(OwnSettings.describe(run, show));
        }
        boolean needsShard = command == null || command instanceof Command.Show || command instanceof Command.Declare;
        CompletableFuture<Description> fresh = needsShard
                ? describe(run, statement.text(), statement.parameterTypes)
                : CompletableFuture.completedFuture(new Description(statement.parameterTypes, null));
        return fresh.thenApply(description -> {
            Description promised = statement.description;
            if (promised != null && !sameColumns(promised.columns(), description.columns())) {
                // Drivers know this error by its routine, and prepare the statement again.
                throw SqlError.of(SqlState.FEATURE_NOT_SUPPORTED, "cached plan must not change result type")
                        .with(SqlError.ROUTINE, "RevalidateCachedQuery");
            }
            statement.describedAs(description, meaning);
            return description;
        });
    }

    /** These have the columns of whatever their name stands for at the moment. */
    private CompletableFuture<Description> ofOther(Run run, Command command) {
        CompletableFuture<Description> other = Futures.attempt(() -> command instanceof Command.Execute execute
                ? ask(run.part(session.names().statement(execute.name()), Parameters.NONE, Formats.TEXT))
                : session.cursors().describe(run, (Command.Fetch) command));
        return other.handle((description, failure) -> {
            SqlError error = failure == null ? null : Session.asError(failure);
            if (error != null && !error.is(SqlState.INVALID_SQL_STATEMENT_NAME)) {
                throw error;
            }
            return new Description(run.statement().parameterTypes, error == null ? description.columns() : null);
        });
    }

    private static boolean sameColumns(@Nullable List<Column> before, @Nullable List<Column> now) {
        if (before == null || now == null || before.size() != now.size()) {
            return before == now;
        }
        for (int i = 0; i < now.size(); i++) {
            Column one = before.get(i);
            Column other = now.get(i);
            if (!one.name().equals(other.name())
                    || one.typeOid() != other.typeOid()
                    || one.typeModifier() != other.typeModifier()) {
                return false;
            }
        }
        return true;
    }

    CompletableFuture<Description> describe(Run run, String sql, int[] parameterTypes) {
        return session.inquiries().ask(run, link -> link.describe(sql, parameterTypes));
    }
}
