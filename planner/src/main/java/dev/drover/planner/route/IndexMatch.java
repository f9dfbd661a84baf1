package dev.drover.planner.route;

import dev.drover.planner.placement.KeyType;
import dev.drover.planner.placement.Oids;
import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.GlobalIndex;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Schema;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.LiteralKind;
import dev.drover.planner.sql.Parser;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Source;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Finds the values to which a WHERE clause holds one table's indexed columns and expressions. */
final class IndexMatch {
    private final PlanContext context;
    private final Inputs inputs;
    private final Resolution resolution;
    private final Conditions conditions;
    private final Range table;
    private final Relation relation;
    private final List<Expr> conjuncts;

    IndexMatch(PlanContext context, Inputs inputs, Range table, Expr where) {
        this.context = context;
        this.inputs = inputs;
        this.table = table;
        resolution = inputs.resolution();
        conditions = new Deduction(inputs, null, new Effort()).conditions();
        relation = Objects.requireNonNull(table.relation());
        conjuncts = where.conjuncts();
    }

    /** A literal or parameter for each part of the index; null unless only rows of that one entry can pass. */
    @Nullable
    List<Expr> values(GlobalIndex index) {
        String predicate = index.predicateSql();
        if (predicate != null
                && !parse(predicate).conjuncts().stream()
                        .allMatch(needed -> conjuncts.stream().anyMatch(given -> same(needed, given)))) {
            return null;
        }
        List<Expr> values = new ArrayList<>();
        for (GlobalIndex.Part part : index.parts()) {
            Expr value = value(parse(part.sql()), part);
            if (value == null) {
                return null;
            }
            values.add(value);
        }
        return values;
    }

    /** The value of a column that is compared as the part is. */
    @Nullable
    Expr value(Column column, GlobalIndex.Part part) {
        return value(new Expr.Column(table.item().span(), List.of(column.name())), part);
    }

    private @Nullable Expr value(Expr indexed, GlobalIndex.Part part) {
        for (Expr conjunct : conjuncts) {
            List<Expr> sides = switch (conjunct) {
                case Expr.Operator equals
                when equals.left() != null && conditions.isEquals(equals.schema(), equals.name()) ->
                    List.of(equals.left(), equals.right());
                case Expr.InList in
                when !in.negated() && in.items().size() == 1 && conditions.isEquals(null, "=") ->
                    List.of(in.value(), in.items().getFirst());
                default -> List.of();
            };
            for (int i = 0; i < sides.size(); i++) {
                if (same(indexed, sides.get(i)) && isComparedAs(part, sides.get(i), sides.get(1 - i))) {
                    return sides.get(1 - i);
                }
            }
        }
        return null;
    }

    /** Whether = between the two is the index's equality, or a stricter one. */
    private boolean isComparedAs(GlobalIndex.Part part, Expr indexed, Expr value) {
        KeyType type = part.keyType();
        if (type == null) {
            return part.plain() && indexed instanceof Expr.Column name && hasTypeOf(column(name), value);
        }
        boolean bytewise =
                indexed.findAll(Expr.Column.class).stream().allMatch(name -> conditions.column(name) != null);
        Expr constant = type == KeyType.TEXT && value instanceof Expr.Call call && changesCase(call)
                ? call.args().getFirst()
                : value;
        return bytewise
                && inputs.key(constant, type) instanceof KeyFilter.Value
                && constant.findAll(Expr.Param.class).stream()
                        .noneMatch(param -> inputs.doubtfulParameters().contains(param.number()));
    }

    private boolean hasTypeOf(@Nullable Column column, Expr value) {
        if (column == null
                || resolution.names().operators(null, "=").stream()
                        .anyMatch(operator -> operator.leftTypeOid() == column.typeOid()
                                && resolution.names().schema().routines(operator.function()).stream()
                                        .anyMatch(f ->
                                                f.code() == null || f.code().extension() == null))) {
            return false;
        }
        if (!(value instanceof Expr.Param param)) {
            return value instanceof Expr.Literal literal && literal.kind() == LiteralKind.STRING;
        }
        int type = context.parameterType(param.number());
        return type == column.typeOid()
                || (type == Oids.UNSPECIFIED
                        && resolution.statement().findAll(Expr.Param.class).stream()
                                        .filter(use -> use.number() == param.number())
                                        .count()
                                == 1);
    }

    /** Whether the statement's expression is the one that PostgreSQL has printed. It knows only the usual forms. */
    private boolean same(Expr printed, Expr given) {
        return switch (printed) {
            case Expr.Column name -> {
                Column found = given instanceof Expr.Column other ? column(other) : null;
                yield found != null && found.name().equals(name.name());
            }
            case Expr.Cast cast
            when inputs.typeOf(cast) == KeyType.TEXT && cast.value() instanceof Expr.Column ->
                same(cast.value(), given) && conditions.column(given) != null;
            case Expr.Call call ->
                given instanceof Expr.Call other
                        && call.name().schema() == null
                        && call.name().name().equals(other.name().name())
                        && changesCase(other)
                        && call.args().size() == 1
                        && same(call.args().getFirst(), other.args().getFirst());
            case Expr.Is is ->
                given instanceof Expr.Is other
                        && is.test() == other.test()
                        && is.test().compareTo(Expr.Is.Test.UNKNOWN) <= 0
                        && is.negated() == other.negated()
                        && same(is.value(), other.value());
            case Expr.Not not -> given instanceof Expr.Not other && same(not.value(), other.value());
            default -> false;
        };
    }

    private boolean changesCase(Expr.Call call) {
        return List.of("lower", "upper").contains(call.name().name())
                && call.args().size() == 1
                && resolution.names().routines(call).stream()
                        .allMatch(routine -> routine.name().schema().equals(Schema.PG_CATALOG));
    }

    private @Nullable Column column(Expr.Column name) {
        return resolution.binding(name) instanceof Binding.Field field
                        && field.range().equals(table)
                ? relation.columns().get(field.index())
                : null;
    }

    private static Expr parse(String sql) {
        Query query = (Query) Parser.parse(Source.of("SELECT " + sql));
        return ((Query.Select) query.body()).targets().items().getFirst().value();
    }
}
