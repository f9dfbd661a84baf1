package dev.drover.planner.write;

import dev.drover.planner.SqlError;
import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.schema.Routine;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.FromItem;
import dev.drover.planner.sql.Node;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Span;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** What is in a part of a statement, and in the views and CTEs that it names. */
record Contents(Resolution resolution, Predicate<Node> isReplaced) {
    Contents(Resolution resolution) {
        this(resolution, node -> false);
    }

    boolean hasRange(Node node, Predicate<Range> test) {
        return has(node, (within, each) -> each instanceof FromItem.Table table && test.test(within.range(table)));
    }

    boolean hasDistributedTable(Node node) {
        return hasRange(node, Contents::isDistributed);
    }

    static boolean isDistributed(Range range) {
        return range.origin() instanceof Range.Stored stored
                && stored.relation().isDistributed();
    }

    boolean isVolatile(Node node) {
        return has(node, Contents::isVolatileCall);
    }

    /** Whether two runs over the same rows may give different results, or lock what one run wouldn't. */
    boolean mustRunOnce(Node node) {
        return has(
                node,
                (within, each) -> isVolatileCall(within, each)
                        || (each instanceof FromItem.Table table && table.sample() != null)
                        || (each instanceof Query.Select select
                                && !select.distinct().items().isEmpty())
                        || (each instanceof Query query
                                && (query.limit().isPresent()
                                        || query.offset().isPresent()
                                        || query.locking().isPresent())));
    }

    private static boolean isVolatileCall(Resolution within, Node node) {
        return node instanceof Expr.Call call
                && within.names().routines(call).stream()
                        .anyMatch(routine -> routine.volatility() == Routine.Volatility.VOLATILE);
    }

    private boolean has(Node root, BiPredicate<Resolution, Node> test) {
        return has(root, test, new HashSet<>());
    }

    private boolean has(Node node, BiPredicate<Resolution, Node> test, Set<Span> seenCtes) {
        if (isReplaced.test(node)) {
            return false;
        }
        if (test.test(resolution, node)) {
            return true;
        }
        if (node instanceof FromItem.Table table) {
            Range.Origin origin = resolution.range(table).origin();
            if (origin instanceof Range.View view
                    && new Contents(view.definition()).has(view.definition().statement(), test)) {
                return true;
            }
            if (origin instanceof Range.Cte cte
                    && seenCtes.add(cte.definition().span())
                    && has(cte.definition(), test, seenCtes)) {
                return true;
            }
        }
        return node.children().stream().anyMatch(child -> has(child, test, seenCtes));
    }

    /** How many times the statement names a CTE outside the CTE itself. */
    long uses(Part.Cte cte) {
        return resolution.ranges().stream()
                .filter(range -> range.origin() instanceof Range.Cte use
                        && !use.recursive()
                        && use.definition().span().equals(cte.span()))
                .count();
    }

    /** What the columns and stars in a node refer to, with a join's merged column as its two sides, and {@code row.function} as the row. */
    List<Binding> bindings(Node root) {
        List<Binding> found = new ArrayList<>();
        root.walk(node -> {
            switch (node) {
                case Expr.Column column -> found.add(resolution.binding(column));
                case Expr.Star star ->
                    resolution.expansion(star).columns().forEach(output -> found.add(output.binding()));
                case FromItem.Join join -> found.addAll(resolution.mergedColumns(join));
                default -> {}
            }
            return true;
        });
        return found.stream().flatMap(Contents::sides).toList();
    }

    private static Stream<Binding> sides(Binding binding) {
        if (binding instanceof Binding.NotFound function && function.row() != null) {
            return Stream.of(new Binding.WholeRow(function.row()));
        }
        return binding instanceof Binding.Merged merged
                ? Stream.of(merged.left(), merged.right()).flatMap(Contents::sides)
                : Stream.of(binding);
    }

    /** The ranges whose columns a node names. */
    Stream<Range> rangesNamedIn(Node node) {
        return bindings(node).stream().flatMap(binding -> switch (binding) {
            case Binding.Field field -> Stream.of(field.range());
            case Binding.WholeRow row -> Stream.of(row.range());
            case Binding.SystemColumn column -> Stream.of(column.range());
            default -> Stream.empty();
        });
    }

    /**
     * Whether the name of a function in FROM is used for its one value. A subquery in its place needs one more column, of that
     * name, or the name would stand for a row.
     */
    boolean isUsedAsValue(Range range) {
        Node statement = resolution.statement();
        boolean used = range.origin() instanceof Range.Computed function
                && function.scalar()
                && bindings(statement).contains(new Binding.WholeRow(range));
        if (used
                && statement.findAll(Expr.Star.class).stream()
                        .flatMap(this::rangesNamedIn)
                        .anyMatch(range::equals)) {
            throw SqlError.refusal(
                    "send the rows of " + range.name() + " to several shards",
                    "The statement has both a * for its column, and its bare name for that column's value.",
                    "Use the column's name in place of either.");
        }
        return used;
    }

    /** Whether a node certainly refers to no column from outside it. */
    boolean isUncorrelated(Node node) {
        List<Range> outside = resolution.ranges().stream()
                .filter(range -> !node.span().contains(range.item().span()))
                .toList();
        return rangesNamedIn(node)
                        .allMatch(range -> node.span().contains(range.item().span()))
                && node.findAll(Expr.Column.class).stream()
                        .filter(column -> resolution.binding(column) instanceof Binding.Unknown)
                        .noneMatch(column -> outside.stream().anyMatch(range -> mayHave(range, column)));
    }

    private static boolean mayHave(Range range, Expr.Column column) {
        return column.qualifier().isEmpty()
                ? !range.isComplete() || range.columns().contains(column.name())
                : column.qualifier().getLast().equals(range.name());
    }
}
