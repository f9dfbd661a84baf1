package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Oids;
import dev.drover.planner.sql.Command;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.LiteralKind;
import dev.drover.planner.sql.Source;
import dev.drover.planner.sql.Span;
import dev.drover.router.exec.Outcome;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Parameters;
import dev.drover.router.wire.Row;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** PREPARE, EXECUTE and DEALLOCATE. The statement joins those that Parse has made, and runs as they do. */
final class PreparedCommands {
    private final Session session;

    PreparedCommands(Session session) {
        this.session = session;
    }

    CompletableFuture<Outcome> prepare(Run run, Command.Prepare prepare) {
        session.names().requireFreeStatement(prepare.name());
        Source source = run.source();
        Object meaning = session.meaning();
        return session.inquiries()
                .ask(run, link -> link.describePrepare(source.text(), prepare.name()))
                .thenApply(description -> {
                    Source inner = source.slice(prepare.statement().span());
                    ClientStatement statement = new ClientStatement("", inner, description.parameterTypes(), true);
                    statement.madeBy = source.text();
                    statement.describedAs(description, meaning);
                    session.names().put(prepare.name(), statement);
                    return new Outcome("PREPARE");
                });
    }

    CompletableFuture<Outcome> deallocate(Command.Deallocate deallocate) {
        String name = deallocate.name();
        if (name == null) {
            session.names().closeNamedStatements();
            return CompletableFuture.completedFuture(new Outcome("DEALLOCATE ALL"));
        }
        session.names().statement(name);
        session.names().closeStatement(name);
        return CompletableFuture.completedFuture(new Outcome("DEALLOCATE"));
    }

    /** The prepared statement with its arguments, as a part of the run. */
    CompletableFuture<Run> resolve(Run run, Command.Execute execute) {
        ClientStatement prepared = session.names().statement(execute.name());
        return arguments(run, execute, prepared)
                .thenApply(arguments -> run.part(prepared, arguments, run.resultFormats()));
    }

    /** For EXPLAIN EXECUTE and CREATE TABLE AS EXECUTE: the same statement with the prepared text in it. */
    CompletableFuture<Run> inline(Run run, Command.Execute execute) {
        ClientStatement prepared = session.names().statement(execute.name());
        String text = run.source().text();
        Span span = execute.span();
        Source whole = Source.of(text.substring(0, span.start()) + prepared.text() + "\n" + text.substring(span.end()));
        return arguments(run, execute, prepared)
                .thenApply(arguments -> run.inner(whole, arguments, run.resultFormats()));
    }

    private CompletableFuture<Parameters> arguments(Run run, Command.Execute execute, ClientStatement prepared) {
        int[] types = prepared.parameterTypes;
        List<Expr> given = execute.args();
        if (prepared.source == null) {
            throw SqlError.refusal("EXECUTE an empty statement", "It has nothing to run.", "Use Bind and Execute.");
        }
        if (types.length == 0) {
            return CompletableFuture.completedFuture(Parameters.NONE);
        }
        if (given.size() != types.length) {
            throw SqlError.of(
                            SqlState.SYNTAX_ERROR,
                            "wrong number of parameters for prepared statement \"" + execute.name() + "\"")
                    .with(SqlError.DETAIL, "Expected " + types.length + " parameters but got " + given.size() + ".");
        }
        @Nullable String[] texts = new String[types.length];
        for (int i = 0; i < types.length; i++) {
            if (given.get(i) instanceof Expr.Literal literal && isItsOwnText(literal.kind(), types[i])) {
                texts[i] = run.source().literal(literal.index());
            } else if (!(given.get(i) instanceof Expr.Null)) {
                return evaluate(run, execute, types);
            }
        }
        return CompletableFuture.completedFuture(new Parameters(
                types, Formats.TEXT, Row.ofText(run.charset(), texts).values()));
    }

    private static boolean isItsOwnText(LiteralKind kind, int type) {
        return kind == LiteralKind.STRING || (kind == LiteralKind.INT4 && (type == Oids.INT4 || type == Oids.INT8));
    }

    /** PostgreSQL's own EXECUTE works the expressions out and converts them, in a statement that returns them. */
    private CompletableFuture<Parameters> evaluate(Run run, Command.Execute execute, int[] types) {
        String select = IntStream.rangeClosed(1, types.length)
                .mapToObj(number -> "$" + number)
                .collect(Collectors.joining(", ", "SELECT ", ""));
        String list = execute.args().stream()
                .map(argument -> run.source().text(argument.span()))
                .collect(Collectors.joining(", "));
        Source probe = Source.of("SELECT " + list);
        Run part = run.inner(probe, Parameters.NONE, Formats.TEXT);
        return session.dispatcher()
                .linkForExpressions(part)
                .thenCompose(link -> link.executeWith(select, types, list))
                .thenApply(row -> new Parameters(types, Formats.TEXT, row.values()));
    }
}
