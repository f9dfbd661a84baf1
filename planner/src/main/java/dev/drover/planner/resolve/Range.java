package dev.drover.planner.resolve;

import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.FromItem;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Query;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One use of a table, view, CTE, subquery or function in a statement. Compared by identity: a table that is named
 * twice has two ranges, and so have the tables of a view that is named twice.
 */
public final class Range {
    private final FromItem item;
    private final String name;
    private final Origin origin;
    private final List<String> columns;
    private final boolean complete;

    /** Where a range's rows come from. */
    public sealed interface Origin {}

    /** A table, a materialized view or a sequence. */
    public record Stored(Relation relation) implements Origin {}

    /**
     * A view, resolved for this use of it.
     *
     * @param definition has a source of its own
     */
    public record View(Relation relation, Resolution definition) implements Origin {}

    /**
     * A reference to a CTE.
     *
     * @param recursive whether the reference is inside the CTE that it names
     */
    public record Cte(Part.Cte definition, boolean recursive) implements Origin {}

    public record Subquery(Query query) implements Origin {}

    /**
     * Functions in FROM, XMLTABLE or JSON_TABLE.
     *
     * @param scalar whether it is one function whose values aren't rows, so that its name stands for its one column
     */
    public record Computed(boolean scalar) implements Origin {}

    /** An aliased join. Columns are never bound to it, but to the ranges inside. */
    public record Joined() implements Origin {}

    /** EXCLUDED, or RETURNING's OLD or NEW, which are rows of the target's type. */
    public record TargetRow(Range target) implements Origin {}

    /** A temporary relation, or a name that the schema lacks. Only the home shard can say more. */
    public record Unlisted(boolean temporary) implements Origin {}

    Range(FromItem item, String name, Origin origin, List<String> columns, boolean complete) {
        this.item = item;
        this.name = name;
        this.origin = origin;
        this.columns = List.copyOf(columns);
        this.complete = complete;
    }

    public FromItem item() {
        return item;
    }

    /** The name that qualifies its columns; empty for a subquery without an alias. */
    public String name() {
        return name;
    }

    public Origin origin() {
        return origin;
    }

    /** Column names after any aliases. For a relation they are in the order of {@link Relation#columns()}. */
    public List<String> columns() {
        return columns;
    }

    /** Whether {@link #columns} has every column, each in its true place. */
    public boolean isComplete() {
        return complete;
    }

    /** The table or view that it names, if any. */
    public @Nullable Relation relation() {
        if (origin instanceof View view) {
            return view.relation();
        }
        return origin instanceof Stored stored ? stored.relation() : null;
    }

    @Override
    public String toString() {
        return name;
    }
}
