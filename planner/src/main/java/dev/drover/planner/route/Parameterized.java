package dev.drover.planner.route;

import dev.drover.planner.placement.KeyType;
import dev.drover.planner.placement.Oids;
import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Clause;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.LiteralKind;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Source;
import dev.drover.planner.sql.Statement;
import dev.drover.planner.sql.Template;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A statement with some of its literals as parameters, so that statements of one shape can share a prepared statement.
 * Only literals that a column must equal or is given are taken, and only where a parameter has the same type and fails
 * no differently. Any other literal stays in the text.
 *
 * @param literals the literal for {@code $1}, {@code $2} and so on; {@link Source#literal} is its text-format value
 * @param types their type OIDs
 */
public record Parameterized(Template sql, List<Integer> literals, List<Integer> types) {
    private static final int MAX_PARAMETERS = 32;

    /** Null if the statement has parameters already, or no literal qualifies. */
    static @Nullable Parameterized of(Resolution resolution) {
        Source source = resolution.source();
        List<Expr.Literal> taken = source.parameterCount() > 0
                ? List.of()
                : candidates(resolution).limit(MAX_PARAMETERS).toList();
        if (taken.isEmpty()) {
            return null;
        }
        List<Template.Edit> edits = IntStream.range(0, taken.size())
                .mapToObj(i -> new Template.Edit(taken.get(i).span(), "$" + (i + 1)))
                .toList();
        return new Parameterized(
                Template.builder(source).copy(source.body(), edits).build(),
                taken.stream().map(Expr.Literal::index).toList(),
                taken.stream().map(Parameterized::typeOf).toList());
    }

    private static int typeOf(Expr.Literal literal) {
        return literal.kind() == LiteralKind.INT4
                ? Oids.INT4
                : literal.kind() == LiteralKind.INT8 ? Oids.INT8 : Oids.UNSPECIFIED;
    }

    /** Equal expressions in a select list and in GROUP BY must stay equal, so a query gives only its outermost WHERE. */
    private static Stream<Expr.Literal> candidates(Resolution resolution) {
        Statement statement = resolution.statement();
        if (statement instanceof Query query && query.body() instanceof Query.Select select) {
            return compared(resolution, select.where());
        }
        if (!(statement instanceof Dml write
                && resolution.range(write.table()).origin() instanceof Range.Stored stored)) {
            return Stream.empty();
        }
        return switch (write) {
            case Dml.Insert insert -> inserted(stored.relation(), insert);
            case Dml.Update update ->
                Stream.concat(
                        update.assignments().stream().flatMap(each -> assigned(resolution, stored.relation(), each)),
                        compared(resolution, update.where()));
            case Dml.Delete delete -> compared(resolution, delete.where());
            case Dml.Merge merge -> Stream.empty();
        };
    }

    /** A generic plan suits an integer column or a key that must equal a value. */
    private static Stream<Expr.Literal> compared(Resolution resolution, Clause<Expr> where) {
        return where.items().stream()
                .flatMap(condition -> condition.conjuncts().stream())
                .flatMap(conjunct -> conjunct instanceof Expr.Operator equals
                                && equals.name().equals("=")
                                && equals.right() instanceof Expr.Literal literal
                                && (literal.kind().isInteger()
                                        ? isIntegerColumn(resolution, equals.left())
                                        : literal.kind() == LiteralKind.STRING && isTextKey(resolution, equals.left()))
                        ? Stream.of(literal)
                        : Stream.empty());
    }

    private static Stream<Expr.Literal> inserted(Relation table, Dml.Insert insert) {
        if (insert.source() == null
                || !(insert.source().body() instanceof Query.Values values)
                || values.rows().size() != 1
                || !values.span().equals(insert.source().span())) {
            return Stream.empty();
        }
        List<Expr> row = values.rows().getFirst().values();
        List<@Nullable Column> columns = new ArrayList<>(insert.columns().isPresent() ? List.of() : table.columns());
        insert.columns().items().forEach(target -> columns.add(columnOf(table, target)));
        return IntStream.range(0, Math.min(row.size(), columns.size()))
                .boxed()
                .flatMap(i -> stored(columns.get(i), row.get(i)));
    }

    private static Stream<Expr.Literal> assigned(Resolution resolution, Relation table, Part.Assignment assignment) {
        if (assignment.multiple()) {
            return Stream.empty();
        }
        if (assignment.value() instanceof Expr.Operator sum
                && (sum.name().equals("+") || sum.name().equals("-"))
                && isIntegerColumn(resolution, sum.left())) {
            return integer(sum.right());
        }
        return stored(columnOf(table, assignment.columns().getFirst()), assignment.value());
    }

    /** PostgreSQL converts a literal while it plans, so one that might not fit fails even if no row is written. */
    private static Stream<Expr.Literal> stored(@Nullable Column column, Expr value) {
        if (column == null || column.typmod() >= 0) {
            return Stream.empty();
        }
        return switch (column.typeOid()) {
            case Oids.INT8, Oids.NUMERIC -> integer(value);
            case Oids.INT4 -> integer(value).filter(literal -> literal.kind() == LiteralKind.INT4);
            case Oids.TEXT, Oids.VARCHAR ->
                value instanceof Expr.Literal literal && literal.kind() == LiteralKind.STRING
                        ? Stream.of(literal)
                        : Stream.empty();
            default -> Stream.empty();
        };
    }

    /** A minus sign can give a larger literal a narrower type. */
    private static Stream<Expr.Literal> integer(Expr value) {
        if (value instanceof Expr.Operator minus
                && minus.left() == null
                && minus.name().equals("-")) {
            return minus.schema() == null
                            && minus.right() instanceof Expr.Literal literal
                            && literal.kind() == LiteralKind.INT4
                    ? Stream.of(literal)
                    : Stream.empty();
        }
        return value instanceof Expr.Literal literal && literal.kind().isInteger()
                ? Stream.of(literal)
                : Stream.empty();
    }

    private static @Nullable Column columnOf(Relation table, Part.ColumnTarget target) {
        return target.partial() ? null : table.column(target.name());
    }

    private static boolean isIntegerColumn(Resolution resolution, @Nullable Expr expr) {
        return isColumn(resolution, expr, (table, index) -> keyType(table, index) == KeyType.INTEGER);
    }

    /** A string for a column of any other type could be invalid, and fail with other words than a literal. */
    private static boolean isTextKey(Resolution resolution, @Nullable Expr expr) {
        return isColumn(
                resolution, expr, (table, index) -> index == table.keyIndex() && keyType(table, index) == KeyType.TEXT);
    }

    private static @Nullable KeyType keyType(Relation table, int index) {
        return KeyType.ofOid(table.columns().get(index).typeOid());
    }

    private static boolean isColumn(Resolution resolution, @Nullable Expr expr, BiPredicate<Relation, Integer> test) {
        return expr instanceof Expr.Column column
                && resolution.binding(column) instanceof Binding.Field field
                && field.range().origin() instanceof Range.Stored stored
                && test.test(stored.relation(), field.index());
    }
}
