package dev.drover.planner.resolve;

import dev.drover.planner.SqlError;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.FromItem;
import dev.drover.planner.sql.Node;
import dev.drover.planner.sql.Parser;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Source;
import dev.drover.planner.sql.Statement;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;

/**
 * A statement with the meaning of each name in it. Nodes are looked up by identity, and must be of this statement: a
 * view's definition is a resolution of its own. A mistaken name is no error here; PostgreSQL will word that.
 */
@SuppressWarnings("IdentityHashMapUsage") // equal nodes in different places mean different things
public final class Resolution {
    final IdentityHashMap<FromItem, Range> rangesByItem = new IdentityHashMap<>();
    final IdentityHashMap<Expr.Column, Binding> references = new IdentityHashMap<>();
    final IdentityHashMap<Node, Outputs> outputs = new IdentityHashMap<>();
    final IdentityHashMap<FromItem.Join, List<Binding.Merged>> merged = new IdentityHashMap<>();
    final List<Range> ranges = new ArrayList<>();

    private final Source source;
    private final Statement statement;
    private final Names names;

    Resolution(Source source, Statement statement, Names names) {
        this.source = source;
        this.statement = statement;
        this.names = names;
    }

    /**
     * Resolves a parsed statement.
     *
     * @throws SqlError 54001 if its views expand past the limit
     */
    public static Resolution of(Source source, Statement statement, Names names) {
        return new Resolver(new Resolution(source, statement, names), new ViewExpansion(names.schema())).resolve();
    }

    /** Parses and resolves SQL that Drover wrote or PostgreSQL printed. */
    public static Resolution of(String sql, Names names) {
        Source source = Source.of(sql);
        return of(source, Parser.parse(source), names);
    }

    public Source source() {
        return source;
    }

    public Statement statement() {
        return statement;
    }

    public Names names() {
        return names;
    }

    /** The range of a FROM item or of a write's target. A join has one only if it has an alias. */
    public Range range(FromItem item) {
        return Objects.requireNonNull(rangesByItem.get(item), "the item is not of this statement");
    }

    /** The statement's own ranges, from every level. */
    public List<Range> ranges() {
        return Collections.unmodifiableList(ranges);
    }

    /** This resolution, and those of the views that it names, directly or not. */
    public List<Resolution> withViews() {
        List<Resolution> all = new ArrayList<>(List.of(this));
        for (Range range : ranges) {
            if (range.origin() instanceof Range.View view) {
                all.addAll(view.definition().withViews());
            }
        }
        return all;
    }

    public Binding binding(Expr.Column column) {
        return references.getOrDefault(column, Binding.UNKNOWN);
    }

    /** The output columns of a {@link Query}, or the RETURNING list of a {@link Dml}, with stars expanded. */
    public Outputs outputs(Statement query) {
        return outputs.getOrDefault(query, Outputs.UNKNOWN);
    }

    /** The columns that a star stands for. */
    public Outputs expansion(Expr.Star star) {
        return outputs.getOrDefault(star, Outputs.UNKNOWN);
    }

    /** The columns that USING or NATURAL makes equal. */
    public List<Binding.Merged> mergedColumns(FromItem.Join join) {
        return merged.getOrDefault(join, List.of());
    }
}
