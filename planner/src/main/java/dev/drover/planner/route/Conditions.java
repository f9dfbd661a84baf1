package dev.drover.planner.route;

import dev.drover.planner.placement.KeyType;
import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.schema.Schema;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Query;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The allow-list of predicates: what follows about key-typed columns from a condition's being true. */
final class Conditions {
    private static final Set<String> ORDERINGS = Set.of("<", "<=", ">", ">=");

    private final Inputs inputs;
    private final Deduction deduction;
    private final Resolution resolution;
    private final boolean equalityIsBuiltIn;
    private final boolean orderPrunes;

    Conditions(Inputs inputs, Deduction deduction) {
        this.inputs = inputs;
        this.deduction = deduction;
        resolution = inputs.resolution();
        equalityIsBuiltIn = areBuiltIn("=", "<=", ">=", "-");
        orderPrunes = equalityIsBuiltIn
                && resolution.names().schema().keyspaces().stream().anyMatch(Keyspace::ranged)
                && areBuiltIn("<", ">");
    }

    private boolean areBuiltIn(String... symbols) {
        return Stream.of(symbols)
                .flatMap(symbol -> resolution.names().operators(null, symbol).stream())
                .noneMatch(operator -> isKeyType(operator.leftTypeOid()) && isKeyType(operator.rightTypeOid()));
    }

    private static boolean isKeyType(int oid) {
        return oid == 0 || KeyType.ofOrderedOid(oid) != null;
    }

    Facts ifTrue(@Nullable Expr condition) {
        return switch (condition) {
            case Expr.And and ->
                Facts.all(and.operands().stream().map(this::ifTrue).toList());
            case Expr.Or or ->
                Facts.any(or.operands().stream().map(this::ifTrue).toList());
            case Expr.Operator operator
            when operator.left() != null && isEquals(operator.schema(), operator.name()) ->
                equal(operator.left(), operator.right());
            case Expr.Operator operator
            when operator.left() != null
                    && orderPrunes
                    && operator.schema() == null
                    && ORDERINGS.contains(operator.name()) ->
                ordered(operator.left(), operator.name(), operator.right());
            case Expr.InList in when !in.negated() && equalityIsBuiltIn -> inList(in);
            case Expr.AnyArray any
            when !any.all() && isEquals(any.schema(), any.operator()) ->
                restrict(any.left(), type -> inputs.elements(any.array(), type));
            case Expr.Between between
            when !between.negated() && equalityIsBuiltIn -> restrict(between.value(), type -> between(between, type));
            case Expr.Subquery exists when exists.kind() == Expr.Subquery.Kind.EXISTS -> exists(exists.query());
            case null -> Facts.NONE;
            default -> {
                Membership membership = membership(condition);
                yield membership == null ? Facts.NONE : member(membership);
            }
        };
    }

    /** {@code columns IN (query)}; a column is null where the two sides aren't of one family. */
    record Membership(List<@Nullable Binding> columns, Query query) {}

    @Nullable
    Membership membership(Expr condition) {
        if (condition instanceof Expr.InQuery in && !in.negated() && equalityIsBuiltIn) {
            return membership(in.value(), in.query());
        }
        if (condition instanceof Expr.AnyQuery any && !any.all() && isEquals(any.schema(), any.operator())) {
            return membership(any.left(), any.query());
        }
        return null;
    }

    private @Nullable Membership membership(Expr left, Query query) {
        List<Expr> values = left instanceof Expr.Row row ? row.fields() : List.of(left);
        List<Deduction.ColumnFacts> outputs = deduction.outputs(query);
        if (values.size() != outputs.size() || hasStar(values)) {
            return null;
        }
        List<@Nullable Binding> columns = new ArrayList<>();
        for (int i = 0; i < values.size(); i++) {
            Binding column = column(values.get(i));
            columns.add(
                    column != null && deduction.typeOf(column) == outputs.get(i).type() ? column : null);
        }
        return new Membership(columns, query);
    }

    private Facts member(Membership membership) {
        Facts facts = Facts.NONE;
        List<Deduction.ColumnFacts> outputs = deduction.outputs(membership.query());
        for (int i = 0; i < outputs.size(); i++) {
            Binding column = membership.columns().get(i);
            if (column != null) {
                facts = facts.and(Facts.in(column, outputs.get(i).keys()));
            }
        }
        return facts;
    }

    /** What the outer columns must be for the subquery to have a row. An aggregate has one regardless. */
    private Facts exists(Query query) {
        if (!(query.body() instanceof Query.Select select)
                || select.groupBy().isPresent()
                || select.having().isPresent()
                || query.orderBy().isPresent()
                || select.distinct().isPresent()
                || select.windows().isPresent()
                || select.targets().items().stream()
                        .anyMatch(t -> !t.findAll(Expr.Call.class).isEmpty())) {
            return Facts.NONE;
        }
        Facts row = deduction.row(select);
        return Facts.all(row.notNullColumns().stream()
                .filter(column -> !Deduction.isInside(column, query))
                .map(column -> Facts.in(column, row.keys(column)))
                .toList());
    }

    private Facts equal(Expr left, Expr right) {
        if (left instanceof Expr.Row a && right instanceof Expr.Row b) {
            if (a.fields().size() != b.fields().size() || hasStar(a.fields()) || hasStar(b.fields())) {
                return Facts.NONE;
            }
            return Facts.all(IntStream.range(0, a.fields().size())
                    .filter(i -> !(a.fields().get(i) instanceof Expr.Row))
                    .mapToObj(i -> equal(a.fields().get(i), b.fields().get(i)))
                    .toList());
        }
        Binding a = column(left);
        Binding b = column(right);
        if (a != null && b != null) {
            return equal(a, b);
        }
        return a != null ? restrict(left, type -> value(right, type)) : restrict(right, type -> value(left, type));
    }

    Facts equal(Binding left, Binding right) {
        KeyType type = deduction.typeOf(left);
        if (!equalityIsBuiltIn || type == null || type != deduction.typeOf(right)) {
            return Facts.NONE;
        }
        return Kinship.tiesKeys(resolution.names().schema(), left, right)
                ? Facts.equal(left, right).and(Facts.equal(Kinship.keyBeside(left), Kinship.keyBeside(right)))
                : Facts.equal(left, right);
    }

    private Facts inList(Expr.InList in) {
        if (in.value() instanceof Expr.Row) {
            return Facts.any(
                    in.items().stream().map(item -> equal(in.value(), item)).toList());
        }
        return restrict(in.value(), type -> inputs.anyOf(in.items(), item -> value(item, type)));
    }

    private KeyFilter between(Expr.Between between, KeyType type) {
        if (!((type == KeyType.INTEGER || (orderPrunes && isInKeyOrder(between.value(), type)))
                && inputs.key(between.low(), type) instanceof KeyFilter.Value low
                && inputs.key(between.high(), type) instanceof KeyFilter.Value high)) {
            return KeyFilter.ALL;
        }
        KeyFilter keys = new KeyFilter.Between(low, high, true);
        return between.symmetric() ? KeyFilter.union(List.of(keys, new KeyFilter.Between(high, low, true))) : keys;
    }

    private Facts ordered(Expr left, String operator, Expr right) {
        boolean columnFirst = column(left) != null;
        Expr column = columnFirst ? left : right;
        return restrict(column, type -> {
            if (!isInKeyOrder(column, type)
                    || !(inputs.key(columnFirst ? right : left, type) instanceof KeyFilter.Value bound)) {
                return KeyFilter.ALL;
            }
            return operator.startsWith("<") == columnFirst
                    ? new KeyFilter.Between(null, bound, operator.endsWith("="))
                    : new KeyFilter.Between(bound, null, true);
        });
    }

    /** Text is in the order of its column's collation, which is only known for a table's. */
    private boolean isInKeyOrder(Expr column, KeyType type) {
        return type != KeyType.TEXT
                || (column(column) instanceof Binding.Field field
                        && field.range().origin() instanceof Range.Stored stored
                        && Deduction.isBytewise(stored.relation().columns().get(field.index())));
    }

    private Facts restrict(Expr expr, Function<KeyType, KeyFilter> keys) {
        Binding column = column(expr);
        KeyType type = column == null ? null : deduction.typeOf(column);
        return column == null || type == null ? Facts.NONE : Facts.in(column, keys.apply(type));
    }

    /** The keys that an expression is among, unless it is null, in a row of which the facts hold. */
    KeyFilter keys(Expr expr, KeyType type, Facts row) {
        Binding column = column(expr);
        if (column == null) {
            return value(expr, type);
        }
        return deduction.typeOf(column) == type ? row.keys(column) : KeyFilter.ALL;
    }

    private KeyFilter value(Expr expr, KeyType type) {
        if (expr instanceof Expr.Subquery subquery && subquery.kind() == Expr.Subquery.Kind.SCALAR) {
            List<Deduction.ColumnFacts> outputs = deduction.outputs(subquery.query());
            return outputs.size() == 1 && outputs.getFirst().type() == type
                    ? outputs.getFirst().keys()
                    : KeyFilter.ALL;
        }
        if (expr instanceof Expr.Special special && special.keyword().equals("coalesce")) {
            return inputs.anyOf(special.args(), choice -> value(choice, type));
        }
        return inputs.key(expr, type);
    }

    /** The key-typed column that an expression is, also under a cast that changes no value. */
    @Nullable
    Binding column(Expr expr) {
        if (expr instanceof Expr.Cast cast) {
            Binding column = column(cast.value());
            return column != null && deduction.typeOf(column) == inputs.typeOf(cast) ? column : null;
        }
        Binding binding = expr instanceof Expr.Column column ? resolution.binding(column) : Binding.UNKNOWN;
        return deduction.typeOf(binding) == null ? null : binding;
    }

    boolean isEquals(@Nullable String schema, String operator) {
        return operator.equals("=") && (schema == null ? equalityIsBuiltIn : schema.equals(Schema.PG_CATALOG));
    }

    static boolean hasStar(List<Expr> values) {
        return values.stream()
                .anyMatch(value -> value instanceof Expr.Star || (value instanceof Expr.Field f && f.name() == null));
    }
}
