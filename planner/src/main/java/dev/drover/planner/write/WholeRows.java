package dev.drover.planner.write;

import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Template;
import java.util.ArrayList;
import java.util.List;

/** Keeps the type of a table's whole row when a subquery takes the table's place, which would make it a record. */
final class WholeRows {
    private WholeRows() {}

    /** An edit for each use of the range's row as one value. */
    static List<Template.Edit> typed(Resolution resolution, Range range) {
        Relation relation = range.relation();
        if (relation == null) {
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

    /** The cast alone would turn an outer join's null into a row of nulls. A CASE is named after its ELSE. */
    private static String cast(String row, Relation type) {
        return "(CASE WHEN pg_catalog.num_nulls(" + row + ") = 1 THEN NULL ELSE (" + row + ")::"
                + type.name().sql() + " END)";
    }
}
