package dev.drover.router.session;

import dev.drover.planner.Planner;
import dev.drover.planner.SqlError;
import dev.drover.planner.route.Plan;
import dev.drover.planner.route.PlanContext;
import dev.drover.planner.sql.Command;
import dev.drover.planner.sql.Ddl;
import dev.drover.planner.sql.Lexer;
import dev.drover.planner.sql.Parser;
import dev.drover.planner.sql.Source;
import dev.drover.planner.sql.Statement;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** The statements of one simple Query, and how far they have run. */
final class Script {
    private static final Source CHECK = Source.of("SELECT");

    private final String text;
    private final List<Source> statements;
    private int next;

    private Script(String text, List<Source> statements) {
        this.text = text;
        this.statements = statements;
    }

    /**
     * Splits the text. PostgreSQL finds a syntax error before it runs anything, which matters if the text has a COMMIT
     * or could return rows first; so one that Drover finds, or might miss in DDL, is looked for there.
     */
    static CompletableFuture<Script> read(Session session, String text) {
        List<Source> statements;
        try {
            statements = Lexer.split(text, session.settings().standardConformingStrings());
        } catch (SqlError error) {
            return checkSyntax(session, text).thenCompose(checked -> CompletableFuture.failedFuture(error));
        }
        Script script = new Script(text, statements);
        if (statements.size() <= 1) {
            return CompletableFuture.completedFuture(script);
        }
        Planner planner = session.services().planner();
        PlanContext context = session.planning().knownContext();
        Function<Source, Statement> parser = source -> {
            Plan known = context == null ? null : planner.cached(source, context);
            return known != null ? known.statement() : Parser.parse(source);
        };
        CompletableFuture<Boolean> inDoubt = text.length() <= Planning.MAX_CHARS_ON_LOOP
                ? CompletableFuture.completedFuture(isInDoubt(statements, parser))
                : CompletableFuture.supplyAsync(() -> isInDoubt(statements, parser), Thread::startVirtualThread)
                        .whenCompleteAsync((doubt, failure) -> {}, session.loop());
        return inDoubt.thenCompose(doubt -> doubt
                ? checkSyntax(session, text).thenApply(checked -> script)
                : CompletableFuture.completedFuture(script));
    }

    private static boolean isInDoubt(List<Source> statements, Function<Source, Statement> parser) {
        boolean commits = false;
        for (Source source : statements) {
            try {
                Statement statement = parser.apply(source);
                if (commits && statement instanceof Ddl) {
                    return true;
                }
                commits |= statement instanceof Command.Commit;
            } catch (SqlError error) {
                return true;
            }
        }
        return false;
    }

    /** Parse reads the whole text before it objects to there being several statements. */
    private static CompletableFuture<?> checkSyntax(Session session, String text) {
        Run run = Run.internal(session, CHECK);
        return run.lifetime.watch(() -> session.inquiries()
                .onAnyShard(run::borrow, run)
                .thenCompose(link -> link.describe(text, ClientStatement.NO_TYPES)
                        .whenComplete((described, failure) -> link.release()))
                .exceptionally(failure -> {
                    SqlError error = Session.asError(failure);
                    if (!"exec_parse_message".equals(error.fields().get(SqlError.ROUTINE))) {
                        throw error;
                    }
                    return null;
                }));
    }

    boolean hasNext() {
        return next < statements.size();
    }

    boolean isSingle() {
        return statements.size() == 1;
    }

    ClientStatement next() {
        return ClientStatement.unnamed(text, statements.get(next++), ClientStatement.NO_TYPES);
    }
}
