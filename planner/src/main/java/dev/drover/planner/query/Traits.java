package dev.drover.planner.query;

import dev.drover.planner.query.Term.Trait;
import dev.drover.planner.resolve.Names;
import dev.drover.planner.route.Analysis;
import dev.drover.planner.schema.Routine;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Node;
import dev.drover.planner.sql.Part;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Tells what an expression itself, its operands aside, asks of the place where it runs. */
final class Traits {
    /** record, its array, void and cstring. */
    private static final Set<Integer> RECORDS = Set.of(2249, 2287, 2278, 2275);

    private static final Set<String> CLOCKS = Set.of(
            "now",
            "transaction_timestamp",
            "statement_timestamp",
            "current_timestamp",
            "localtimestamp",
            "current_time",
            "localtime");

    private static final Set<String> SESSION_STATE = Set.of("set_config", "setseed", "nextval", "currval", "lastval");
    private static final Pattern OBJECT_IDS =
            Pattern.compile("reg(class|type|proc|procedure|oper|operator|namespace|role|collation)");

    private final Analysis analysis;
    private final Names names;

    Traits(Analysis analysis, Names names) {
        this.analysis = analysis;
        this.names = names;
    }

    boolean readsDistributed(Expr.Call call) {
        return analysis.need(call) == Analysis.Need.DISTRIBUTED_TABLES;
    }

    Set<Trait> of(Node node) {
        return switch (node) {
            case Expr.Call call -> ofCall(call);
            case Expr.Operator operator -> ofOperator(operator.schema(), operator.name());
            case Expr.AnyArray any -> ofOperator(any.schema(), any.operator());
            case Expr.Cast cast when isObjectId(cast.type().name().name()) -> Set.of(Trait.HOME_ONLY);
            case Expr.Cast cast
            when analysis.need(cast) == Analysis.Need.HOME -> Set.of(Trait.HOME_ONLY, Trait.READS_TABLES);
            case Expr.Row row -> Set.of(Trait.RECORD);
            case Expr.Subquery subquery when subquery.kind() != Expr.Subquery.Kind.EXISTS -> Set.of(Trait.POLYMORPHIC);
            case Expr.ValueFunction value when CLOCKS.contains(value.keyword()) -> Set.of(Trait.CLOCK);
            case Expr.Special special when !special.keyword().startsWith("json") -> Set.of(Trait.POLYMORPHIC);
            case Expr.Case choice -> Set.of(Trait.POLYMORPHIC);
            case Part.When branch -> Set.of(Trait.POLYMORPHIC);
            case Expr.Array array -> Set.of(Trait.POLYMORPHIC);
            case Expr.Subscript subscript -> Set.of(Trait.POLYMORPHIC);
            default -> Set.of();
        };
    }

    /** Values of regclass and its like are OIDs, and clients see the home shard's. */
    private static boolean isObjectId(String type) {
        return type.startsWith("reg") && OBJECT_IDS.matcher(type).matches();
    }

    private Set<Trait> ofCall(Expr.Call call) {
        Set<Trait> traits = ofRoutines(names.routines(call));
        if (CLOCKS.contains(call.name().name())) {
            traits.add(Trait.CLOCK);
        }
        if (analysis.need(call) == Analysis.Need.HOME
                || SESSION_STATE.contains(call.name().name())) {
            traits.add(Trait.HOME_ONLY);
        }
        return traits;
    }

    private Set<Trait> ofOperator(@Nullable String schema, String symbol) {
        return ofRoutines(names.operators(schema, symbol).stream()
                .flatMap(operator -> names.schema().routines(operator.function()).stream())
                .toList());
    }

    private Set<Trait> ofRoutines(List<Routine> routines) {
        Set<Trait> traits = EnumSet.noneOf(Trait.class);
        for (Routine routine : routines) {
            Routine.Result result = routine.result();
            if (routine.volatility() == Routine.Volatility.VOLATILE) {
                traits.add(Trait.VOLATILE);
            }
            if (routine.code() != null) {
                traits.add(Trait.READS_TABLES);
            }
            if (result.set()) {
                traits.add(Trait.RETURNS_SET);
            }
            if (RECORDS.contains(result.typeOid())) {
                traits.add(Trait.RECORD);
            }
            if (result.typeSql().startsWith("any")) {
                traits.add(Trait.POLYMORPHIC);
            }
            if (isObjectId(result.typeSql())) {
                traits.add(Trait.HOME_ONLY);
            }
        }
        return traits;
    }
}
