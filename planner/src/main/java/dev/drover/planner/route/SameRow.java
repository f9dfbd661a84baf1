package dev.drover.planner.route;

import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Span;
import dev.drover.planner.sql.Template;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Tests of whether two uses of a table are at the same row: {@code a.ctid = b.ctid}. With the shard keys compared too,
 * they mean the same on one server, and hold over several shards.
 */
public final class SameRow {
    private final Resolution resolution;
    private final List<Expr> keyed = new ArrayList<>();
    private final List<Template.Edit> edits = new ArrayList<>();

    public SameRow(Resolution resolution) {
        this.resolution = resolution;
        resolution.statement().walk(node -> {
            switch (node) {
                case Expr.And and -> and.operands().forEach(operand -> findKeyed(operand, and.operands()));
                case Expr.Operator test -> addKey(test);
                default -> {}
            }
            return true;
        });
    }

    /** The ctids that have their keys beside them. */
    List<Expr> keyed() {
        return keyed;
    }

    /** Puts keys beside the others. */
    public List<Template.Edit> edits() {
        return edits;
    }

    private void findKeyed(Expr operand, List<Expr> siblings) {
        if (!(operand instanceof Expr.Operator test) || !isEquality(test) || !inOneTable(test.left(), test.right())) {
            return;
        }
        if (siblings.stream()
                .anyMatch(sibling -> sibling instanceof Expr.Operator keys
                        && isEquality(keys)
                        && isKeyOf(keys.left(), test.left())
                        && isKeyOf(keys.right(), test.right()))) {
            keyed.addAll(List.of(Objects.requireNonNull(test.left()), test.right()));
        }
    }

    private void addKey(Expr.Operator test) {
        if (isEquality(test) && inOneTable(test.left(), test.right()) && !keyed.contains(test.right())) {
            insert(test.span().start(), "(");
            insert(test.span().end(), "AND " + keyOf(test.left()) + " = " + keyOf(test.right()) + ")");
        }
    }

    private static boolean isEquality(Expr.Operator test) {
        return test.name().equals("=") && test.schema() == null;
    }

    private boolean inOneTable(@Nullable Expr one, Expr other) {
        Range left = rangeOf(one);
        Range right = rangeOf(other);
        return left != null
                && right != null
                && table(left).oid() == table(right).oid();
    }

    /**
     * Null unless it is a ctid of a distributed table. Rows of different partitions share theirs even on one server,
     * and so do those of a key that is split over shards.
     */
    private @Nullable Range rangeOf(@Nullable Expr place) {
        return place instanceof Expr.Column column
                        && resolution.binding(column) instanceof Binding.SystemColumn system
                        && RowPlaces.isPlace(system)
                        && table(system.range()).kind() == Relation.Kind.TABLE
                        && table(system.range()).placingColumns().size() == 1
                ? system.range()
                : null;
    }

    private boolean isKeyOf(@Nullable Expr value, @Nullable Expr place) {
        Range range = Objects.requireNonNull(rangeOf(place));
        return value instanceof Expr.Column column
                && resolution
                        .binding(column)
                        .equals(new Binding.Field(range, table(range).keyIndex()));
    }

    private String keyOf(@Nullable Expr place) {
        Range range = Objects.requireNonNull(rangeOf(place));
        return RowFilters.column(range, table(range).keyIndex());
    }

    private static Relation table(Range range) {
        return Objects.requireNonNull(range.relation());
    }

    private void insert(int offset, String sql) {
        edits.add(new Template.Edit(Span.at(offset), sql));
    }
}
