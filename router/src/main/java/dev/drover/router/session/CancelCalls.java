package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.route.Arguments;
import dev.drover.planner.route.Plan;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.LiteralKind;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Query;
import dev.drover.planner.write.Substitution;
import dev.drover.router.exec.ListedRows;
import dev.drover.router.exec.Outcome;
import dev.drover.router.wire.Row;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** {@code SELECT pg_cancel_backend(id)} with a process id that this router gave out, which is how some drivers cancel. */
final class CancelCalls {
    private CancelCalls() {}

    /** The id, if the call is all that the statement does. */
    static @Nullable Expr argumentOf(Plan plan) {
        if (!(plan.statement() instanceof Query query)
                || query.with() != null
                || !(query.body() instanceof Query.Select select)
                || select.targets().items().size() != 1) {
            return null;
        }
        Part.Target target = select.targets().items().getFirst();
        return target.span().end() == query.span().end()
                        && target.value() instanceof Expr.Call call
                        && call.args().size() == 1
                        && Substitution.calls(plan, "pg_cancel_backend").anyMatch(call::equals)
                ? call.args().getFirst()
                : null;
    }

    /** Null unless the planned statement cancels a client of this router. */
    static Clients.@Nullable Ticket targetOf(Run run) {
        Expr id = ShapeNotes.of(run.plan()).cancels;
        return id == null ? null : run.session.services().clients().find(valueOf(id, run.arguments()));
    }

    /** 0, which no client has, for what is PostgreSQL's to judge. */
    private static int valueOf(Expr id, Arguments arguments) {
        if (id instanceof Expr.Literal literal && literal.kind() == LiteralKind.INT4) {
            return (int) arguments.source().literalLong(literal.index());
        }
        Arguments.Parameter parameter =
                id instanceof Expr.Param param ? arguments.parameter(param.number()) : Arguments.Parameter.UNKNOWN;
        byte[] value = parameter.value();
        if (value == null || parameter.binary()) {
            return value != null && value.length == Integer.BYTES
                    ? ByteBuffer.wrap(value).getInt()
                    : 0;
        }
        try {
            return Integer.parseInt(new String(value, arguments.charset()));
        } catch (NumberFormatException e) {
            return 0;
        }
    }

    static CompletableFuture<Outcome> run(Run run, Clients.Ticket target, Portal portal, Delivery delivery) {
        if (!target.role().equals(run.session.settings().currentRole())) {
            throw SqlError.of(SqlState.INSUFFICIENT_PRIVILEGE, "permission denied to cancel query")
                    .with(SqlError.DETAIL, "Only the role that a client of a router logged in as may cancel it.");
        }
        byte yes = run.resultFormats().isBinary(0) ? 1 : (byte) 't';
        ListedRows rows = new ListedRows(List.of(new Row(new byte[][] {{yes}}, run.charset())), "SELECT 1");
        return run.session
                .descriptions()
                .announce(run, delivery)
                .thenCompose(announced -> Clients.cancel(target))
                .thenComposeAsync(sent -> run.session.dispatcher().fetch(run, portal, rows, delivery), run.loop());
    }
}
