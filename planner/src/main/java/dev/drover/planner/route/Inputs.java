package dev.drover.planner.route;

import dev.drover.planner.placement.KeyReader;
import dev.drover.planner.placement.KeyType;
import dev.drover.planner.placement.Oids;
import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.LiteralKind;
import dev.drover.planner.sql.TypeName;
import dev.drover.planner.sql.Utility;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Reads the literals, parameters and variables of one piece of SQL as keys, where their types make that certain. */
final class Inputs {
    private final Resolution resolution;
    private final @Nullable PlanContext client;
    private final Function<Expr, KeyFilter.@Nullable Symbol> variables;
    /** For each parameter without a declared type, the type that each of its uses was seen to give it. */
    private final IdentityHashMap<Expr.Param, Use> uses = new IdentityHashMap<>();

    private final Set<Expr.Param> mixed = new HashSet<>();
    private final BitSet pinned = new BitSet();

    private record Use(KeyType type, boolean array) {}

    private Inputs(
            Resolution resolution, @Nullable PlanContext client, Function<Expr, KeyFilter.@Nullable Symbol> variables) {
        this.resolution = resolution;
        this.client = client;
        this.variables = variables;
    }

    /** For a client's statement, whose literals and parameters differ between executions. */
    static Inputs ofClient(Resolution resolution, PlanContext context) {
        return new Inputs(resolution, context, expr -> null);
    }

    /** For SQL that the schema holds. */
    static Inputs ofDefinition(Resolution resolution) {
        return ofBody(resolution, expr -> null);
    }

    /** @param variables the symbol for a name or {@code $n} whose value is the same all through the body */
    static Inputs ofBody(Resolution resolution, Function<Expr, KeyFilter.@Nullable Symbol> variables) {
        return new Inputs(resolution, null, variables);
    }

    Resolution resolution() {
        return resolution;
    }

    /** PostgreSQL drops a function's arguments that are parameters of type void: JDBC's stand-ins for results. */
    List<Expr> arguments(Expr.Call call) {
        PlanContext context = client;
        if (context == null || resolution.statement() instanceof Utility.Call) {
            return call.args();
        }
        return call.args().stream()
                .filter(arg -> !(arg instanceof Expr.Param param && context.parameterType(param.number()) == Oids.VOID))
                .toList();
    }

    Operand operand(Expr expr) {
        return switch (expr) {
            case Expr.Literal literal ->
                client != null
                        ? new Operand.Literal(literal.index())
                        : new Operand.Constant(Operand.textOf(resolution.source(), literal.index()));
            case Expr.Param param when client != null -> new Operand.Parameter(param.number());
            case Expr.Bool bool -> new Operand.Constant(Boolean.toString(bool.value()));
            case Expr.Cast cast when !cast.type().modified() -> operand(cast.value());
            default -> new Operand.Constant(null);
        };
    }

    /** The family of a value that has a type of its own. */
    @Nullable
    KeyType typeOf(Expr expr) {
        return switch (expr) {
            case Expr.Literal literal -> literal.kind().isInteger() ? KeyType.INTEGER : null;
            case Expr.Cast cast -> cast.type().array() ? null : family(cast.type());
            case Expr.Param param when client != null -> KeyType.ofOrderedOid(client.parameterType(param.number()));
            default -> {
                KeyFilter.Symbol symbol = variable(expr);
                yield symbol == null ? null : symbol.type();
            }
        };
    }

    /** The family of an array's elements. */
    @Nullable
    KeyType elementTypeOf(Expr array) {
        return switch (array) {
            case Expr.Cast cast -> cast.type().array() ? family(cast.type()) : null;
            case Expr.Param param when client != null -> KeyType.ofArrayOid(client.parameterType(param.number()));
            case Expr.Array list ->
                list.elements().isEmpty() ? null : typeOf(list.elements().getFirst());
            default -> null;
        };
    }

    /** Null unless the type is one of a family, without a length that could cut a value short. */
    @Nullable
    KeyType family(TypeName type) {
        if (type.modified() || !resolution.names().meansBuiltInType(type.name())) {
            return null;
        }
        return switch (type.name().name()) {
            case "int2", "int4", "int8" -> KeyType.INTEGER;
            case "uuid" -> KeyType.UUID;
            case "text", "varchar" -> KeyType.TEXT;
            case "date" -> KeyType.DATE;
            case "timestamp" -> KeyType.TIMESTAMP;
            case "timestamptz" -> KeyType.TIMESTAMPTZ;
            default -> null;
        };
    }

    /** The key that an expression gives where PostgreSQL reads it as the type; {@link KeyFilter#ALL} if unsure. */
    KeyFilter key(Expr expr, KeyType type) {
        return switch (expr) {
            case Expr.Null nothing -> KeyFilter.NONE;
            case Expr.Literal literal
            when literal.kind() == LiteralKind.STRING || typeOf(literal) == type ->
                value(literal, KeyFilter.Form.PLAIN, type);
            case Expr.Operator minus
            when isNegativeInteger(minus) && type == KeyType.INTEGER ->
                value(minus.right(), KeyFilter.Form.NEGATED, type);
            case Expr.Cast cast
            when typeOf(cast) == type -> isScopeKey(cast.value()) ? KeyFilter.scopeKey(type) : key(cast.value(), type);
            case Expr.Param param
            when client != null ->
                isUndeclared(param, new Use(type, false)) || typeOf(param) == type
                        ? value(param, KeyFilter.Form.PLAIN, type)
                        : KeyFilter.ALL;
            case Expr.Call call when type == KeyType.TEXT && isScopeKey(call) -> KeyFilter.scopeKey(type);
            default -> {
                KeyFilter.Symbol symbol = variable(expr);
                yield symbol != null && symbol.type() == type ? symbol : KeyFilter.ALL;
            }
        };
    }

    /** The keys in an array whose elements PostgreSQL reads as the type. */
    KeyFilter elements(Expr array, KeyType type) {
        return switch (array) {
            case Expr.Null nothing -> KeyFilter.NONE;
            case Expr.Literal literal
            when literal.kind() == LiteralKind.STRING -> value(literal, KeyFilter.Form.ARRAY, type);
            case Expr.Cast cast when elementTypeOf(cast) == type -> elements(cast.value(), type);
            case Expr.Param param
            when client != null ->
                isUndeclared(param, new Use(type, true)) || elementTypeOf(param) == type
                        ? value(param, KeyFilter.Form.ARRAY, type)
                        : KeyFilter.ALL;
            case Expr.Array list ->
                anyOf(list.elements(), item -> item instanceof Expr.Array ? elements(item, type) : key(item, type));
            default -> KeyFilter.ALL;
        };
    }

    /** The undeclared parameters that have some use which may give them a type outside the key's family. */
    Set<Integer> doubtfulParameters() {
        Set<Integer> doubtful = new HashSet<>();
        if (client == null || resolution.source().parameterCount() == 0) {
            return doubtful;
        }
        Map<Integer, Use> agreed = new HashMap<>();
        for (Expr.Param param : resolution.statement().findAll(Expr.Param.class)) {
            Use use = mixed.contains(param) ? null : uses.get(param);
            if (client.parameterType(param.number()) == Oids.UNSPECIFIED
                    && (use == null || !use.equals(agreed.computeIfAbsent(param.number(), number -> use)))) {
                doubtful.add(param.number());
            }
        }
        return doubtful;
    }

    private boolean isUndeclared(Expr.Param param, Use use) {
        boolean undeclared = client != null && client.parameterType(param.number()) == Oids.UNSPECIFIED;
        if (undeclared) {
            uses.putIfAbsent(param, use);
        }
        return undeclared;
    }

    private KeyFilter.@Nullable Symbol variable(Expr expr) {
        boolean named = expr instanceof Expr.Column column && resolution.binding(column) instanceof Binding.NotFound;
        return named || expr instanceof Expr.Param ? variables.apply(expr) : null;
    }

    private KeyFilter value(Expr expr, KeyFilter.Form form, KeyType type) {
        return new KeyFilter.Value(operand(expr), form, KeyReader.comparing(type));
    }

    private static boolean isNegativeInteger(Expr.Operator operator) {
        return operator.left() == null
                && operator.schema() == null
                && operator.name().equals("-")
                && operator.right() instanceof Expr.Literal literal
                && literal.kind().isInteger();
    }

    private boolean isScopeKey(Expr expr) {
        return expr instanceof Expr.Call call
                && call.name().name().equals("current_setting")
                && resolution.names().routines(call).stream().allMatch(routine -> routine.code() == null)
                && !call.args().isEmpty()
                && KeyScope.SETTING.equals(pinnedText(call.args().getFirst()))
                && (client == null || client.scope() != null);
    }

    /** The value of a literal, on which the plan then depends; null for any other expression. */
    @Nullable
    String pinnedText(Expr expr) {
        Operand operand = operand(expr);
        if (operand instanceof Operand.Literal literal) {
            pinned.set(literal.index());
            return Operand.textOf(resolution.source(), literal.index());
        }
        return operand instanceof Operand.Constant constant ? constant.value() : null;
    }

    /** The client's literals whose values were read. */
    BitSet pinned() {
        return pinned;
    }

    /** For values that PostgreSQL gives one common type: one that isn't understood may decide it for all. */
    KeyFilter anyOf(List<Expr> values, Function<Expr, KeyFilter> keys) {
        KeyFilter union = KeyFilter.union(values.stream().map(keys).toList());
        if (union instanceof KeyFilter.All) {
            values.forEach(value -> mixed.addAll(value.findAll(Expr.Param.class)));
        }
        return union;
    }
}
