package dev.drover.router.session;

import dev.drover.planner.route.Plan;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Node;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Query;
import dev.drover.router.wire.Column;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Tells when a bound statement's columns can have other type modifiers than the statement's own. Planning folds {@code
 * CASE WHEN true THEN x END} to {@code x}, which has its length or precision back.
 */
final class Modifiers {
    /** char, varchar, time, timestamp, timestamptz, interval, timetz, bit, varbit and numeric, and their arrays. */
    private static final Set<Integer> MODIFIABLE = Set.of(
            1042, 1043, 1083, 1114, 1184, 1186, 1266, 1560, 1562, 1700, 1014, 1015, 1183, 1115, 1185, 1187, 1270, 1561,
            1563, 1231);

    private Modifiers() {}

    static boolean areLacking(@Nullable List<Column> columns) {
        return columns != null
                && columns.stream()
                        .anyMatch(column -> column.typeModifier() < 0 && MODIFIABLE.contains(column.typeOid()));
    }

    /** Whether the statement, or a view in it, chooses between values of which one may have a modifier. */
    static boolean mayReappear(Plan plan) {
        return plan.resolution().withViews().stream()
                .flatMap(resolution -> resolution.statement().findAll(Node.class).stream())
                .anyMatch(Modifiers::isChoice);
    }

    private static boolean isChoice(Node node) {
        return switch (node) {
            case Query.SetOperation operation -> true;
            case Part.When branch -> mayHaveOne(branch.result());
            case Expr.Case choice -> choice.otherwise() != null && mayHaveOne(choice.otherwise());
            case Expr.Special special -> special.args().stream().anyMatch(Modifiers::mayHaveOne);
            default -> false;
        };
    }

    private static boolean mayHaveOne(Expr value) {
        return !(value instanceof Expr.Call
                || value instanceof Expr.Operator
                || value instanceof Expr.Literal
                || value instanceof Expr.Null);
    }
}
