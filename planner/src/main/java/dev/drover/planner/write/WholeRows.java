package dev.drover.planner.write;

import dev.drover.planner.SqlError;
import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.schema.DataType;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Routine;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Name;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Template;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Keeps the type of a table's whole row when a subquery takes the table's place, which would make it a record. */
final class WholeRows {
    private static final Set<DataType.Kind> ROW_KINDS = Set.of(DataType.Kind.COMPOSITE, DataType.Kind.PSEUDO);

    private WholeRows() {}

    /** An edit for each use of the range's row as one value. */
    static List<Template.Edit> typed(Resolution resolution, Range range) {
        Relation relation = range.relation();
        if (relation == null) {
            if (range.origin() instanceof Range.Unlisted && typeCouldShow(resolution, range)) {
                throw SqlError.refusal(
                        "pass a whole row of " + range.name() + " to this function over several shards",
                        "Only the home shard has a temporary table's row type, so the function would get a record.",
                        "Pass its columns or to_jsonb of the row, or use a table that isn't temporary.");
            }
            return List.of();
        }
        String name = Quote.identifier(range.name());
        List<Template.Edit> edits = new ArrayList<>();
        for (Expr expr : resolution.statement().findAll(Expr.class)) {
            if (expr instanceof Expr.Column column) {
                Binding binding = resolution.binding(column);
                if (binding.equals(new Binding.WholeRow(range))) {
                    edits.add(new Template.Edit(column.span(), cast(name, relation)));
                } else if (binding.equals(new Binding.NotFound(range))) {
                    edits.add(new Template.Edit(
                            column.span(), cast(name + ".*", relation) + "." + Quote.identifier(column.name())));
                }
            } else if (!(expr instanceof Expr.Row)) {
                // In a row or a select list, a star stands for the columns.
                expr.children().stream()
                        .filter(child -> child instanceof Expr.Star
                                && new Contents(resolution).rangesNamedIn(child).anyMatch(range::equals))
                        .forEach(star -> edits.add(new Template.Edit(star.span(), cast(name + ".*", relation))));
            }
        }
        return edits;
    }

    /** Its columns aren't known, so any name that could mean its row, or a function of that, is taken to. */
    private static boolean typeCouldShow(Resolution resolution, Range range) {
        boolean usedWhole = false;
        boolean asksType = false;
        for (Expr expr : resolution.statement().findAll(Expr.class)) {
            if (expr instanceof Expr.Column column && resolution.binding(column) instanceof Binding.Unknown) {
                usedWhole |= column.names().equals(List.of(range.name()));
                if (isQualifiedBy(column.qualifier(), range) && takesAnyRow(resolution, column, column.name())) {
                    return true;
                }
            } else if (expr instanceof Expr.Call call) {
                asksType |= resolution.names().routines(call).stream()
                        .anyMatch(routine -> couldTell(resolution, routine, ROW_KINDS));
            } else if (expr instanceof Expr.Field field && field.name() != null) {
                asksType |= takesAnyRow(resolution, field, field.name());
            }
            usedWhole |= !(expr instanceof Expr.Row)
                    && expr.children().stream()
                            .anyMatch(
                                    child -> child instanceof Expr.Star star && isQualifiedBy(star.qualifier(), range));
        }
        return usedWhole && asksType;
    }

    private static boolean isQualifiedBy(List<String> qualifier, Range range) {
        return !qualifier.isEmpty() && qualifier.getLast().equals(range.name());
    }

    private static boolean takesAnyRow(Resolution resolution, Expr use, String function) {
        return resolution.names().routines(new Name(use.span(), List.of(function))).stream()
                .anyMatch(
                        routine -> routine.accepts(1) && couldTell(resolution, routine, Set.of(DataType.Kind.PSEUDO)));
    }

    /** Functions in C, such as to_json and hstore, look at a row's columns alone. */
    private static boolean couldTell(Resolution resolution, Routine routine, Set<DataType.Kind> parameterKinds) {
        Routine.Code code = routine.code();
        if (code == null) {
            return routine.name().name().equals("pg_typeof");
        }
        return !code.language().equals("c")
                && routine.parameters().stream()
                        .map(parameter -> resolution.names().schema().type(parameter.typeOid()))
                        .anyMatch(type -> type != null && parameterKinds.contains(type.kind()));
    }

    /** The cast alone would turn an outer join's null into a row of nulls. A CASE is named after its ELSE. */
    private static String cast(String row, Relation type) {
        return "(CASE WHEN pg_catalog.num_nulls(" + row + ") = 1 THEN NULL ELSE (" + row + ")::"
                + type.name().sql() + " END)";
    }
}
