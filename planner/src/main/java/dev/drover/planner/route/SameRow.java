package dev.drover.planner.route;

import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Span;
import dev.drover.planner.sql.Template;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Tests of whether two uses of a table are at the same row: {@code a.ctid = b.ctid}, or
 * {@code ctid IN (SELECT ctid ...)} with or without other values. With the shard keys compared too, they mean the same
 * on one server, and hold over several shards.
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
                case Expr.InQuery in -> among(in.value(), in.query());
                case Expr.AnyQuery any
                when !any.all() && isEquality(any.schema(), any.operator()) -> among(any.left(), any.query());
                case Expr.Operator test
                when isEquality(test)
                        && test.left() != null
                        && test.right() instanceof Expr.Subquery one
                        && one.kind() == Expr.Subquery.Kind.SCALAR -> among(test.left(), one.query());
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

    private void among(Expr value, Query query) {
        List<Expr> fields = value instanceof Expr.Row row ? row.fields() : List.of(value);
        Expr place = fields.stream()
                .filter(field -> rangeOf(field) != null)
                .findFirst()
                .orElse(null);
        if (place == null) {
            return;
        }
        List<Expr> outputs = outputs(query);
        Expr output = outputs.size() == fields.size() ? outputs.get(fields.indexOf(place)) : null;
        if (endsWithVersion(fields, place)) {
            keyed.add(place);
            if (output != null && inOneTable(place, output, true) && endsWithVersion(outputs, output)) {
                keyed.add(output);
            }
            return;
        }
        int oid = IntStream.range(0, fields.size())
                .filter(i -> isBeside(fields.get(i), "tableoid", place))
                .findFirst()
                .orElse(-1);
        if (output == null
                || !inOneTable(place, output, oid >= 0)
                || (oid >= 0 && !isBeside(outputs.get(oid), "tableoid", output))) {
            return;
        }
        // Neither sorts over several shards as on one server, and a position past the end would name an added output.
        if (query.orderBy().items().stream()
                .mapToInt(key -> RowPlaces.outputNamedBy(key.value(), resolution))
                .anyMatch(i -> i >= 0 && (i == fields.indexOf(place) || i == oid || i >= fields.size()))) {
            return;
        }
        if (oid >= 0) {
            // A table has another OID on each shard.
            Stream.of(fields.get(oid), outputs.get(oid))
                    .forEach(column -> insert(column.span().end(), "::pg_catalog.regclass::pg_catalog.text"));
        }
        if (value instanceof Expr.Row) {
            insert(value.span().end() - 1, versionOf(place, "", ""));
        } else {
            insert(value.span().start(), "(");
            insert(value.span().end(), versionOf(place, "", "") + ")");
        }
        insert(
                ((Query.Select) query.body()).targets().span().end(),
                versionOf(output, " AS drover_key", " AS drover_writer"));
    }

    /** None unless each of the query's rows comes from rows of its own. */
    private List<Expr> outputs(Query query) {
        return query.body() instanceof Query.Select select && !RowPlaces.mayGroupByOutputs(select, resolution)
                ? select.targets().items().stream().map(Part.Target::value).toList()
                : List.of();
    }

    /** A subquery may be read in an earlier snapshot, after which another row can take the place: hence xmin. */
    private String versionOf(Expr place, String keyAlias, String writerAlias) {
        String writer = Quote.qualified(Objects.requireNonNull(rangeOf(place)).name(), "xmin");
        return ", " + keyOf(place) + keyAlias + ", " + writer + "::pg_catalog.text" + writerAlias;
    }

    private boolean endsWithVersion(List<Expr> values, Expr place) {
        return values.size() > 2
                && isKeyOf(values.get(values.size() - 2), place)
                && values.getLast() instanceof Expr.Cast cast
                && isBeside(cast.value(), "xmin", place);
    }

    private boolean isBeside(Expr value, String systemColumn, Expr place) {
        return value instanceof Expr.Column column
                && resolution
                        .binding(column)
                        .equals(new Binding.SystemColumn(Objects.requireNonNull(rangeOf(place)), systemColumn));
    }

    private static boolean isEquality(Expr.Operator test) {
        return isEquality(test.schema(), test.name());
    }

    private static boolean isEquality(@Nullable String schema, String operator) {
        return operator.equals("=") && schema == null;
    }

    private boolean inOneTable(@Nullable Expr one, Expr other) {
        return inOneTable(one, other, false);
    }

    /** Rows of different partitions share ctids even on one server, so a test must tell the partitions apart. */
    private boolean inOneTable(@Nullable Expr one, Expr other, boolean byPartition) {
        Range left = rangeOf(one);
        Range right = rangeOf(other);
        return left != null
                && right != null
                && table(left).oid() == table(right).oid()
                && (byPartition || table(left).kind() == Relation.Kind.TABLE);
    }

    /** Null unless it is a ctid of a distributed table. The rows of a key that is split over shards share theirs. */
    private @Nullable Range rangeOf(@Nullable Expr place) {
        return place instanceof Expr.Column column
                        && resolution.binding(column) instanceof Binding.SystemColumn system
                        && RowPlaces.isPlace(system)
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
