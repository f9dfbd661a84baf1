package dev.drover.planner.resolve;

import dev.drover.planner.sql.Expr;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The columns of a query, of RETURNING or of a star.
 *
 * @param complete false if a star stands for columns that aren't all known, so that places can't be counted
 */
public record Outputs(List<Output> columns, boolean complete) {
    static final Outputs UNKNOWN = new Outputs(List.of(), false);

    /**
     * One column.
     *
     * @param value null for a column that comes from a star, from VALUES or from a set operation
     * @param binding {@link Binding#UNKNOWN} unless it is a plain column
     */
    public record Output(String name, @Nullable Expr value, Binding binding) {}

    public List<String> names() {
        return columns.stream().map(Output::name).toList();
    }

    /** The same names, no longer tied to expressions. */
    Outputs namesOnly() {
        return new Outputs(
                columns.stream()
                        .map(column -> new Output(column.name(), null, Binding.UNKNOWN))
                        .toList(),
                complete);
    }
}
