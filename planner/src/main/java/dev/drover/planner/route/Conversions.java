package dev.drover.planner.route;

import dev.drover.planner.resolve.Names;
import dev.drover.planner.schema.Cast;
import dev.drover.planner.schema.DataType;
import dev.drover.planner.schema.Routine;
import dev.drover.planner.schema.Schema;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Token;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Finds the users' code that converting a value may run: casts' functions and domains' checks. The planner doesn't
 * know an expression's type, so it finds all that could apply.
 */
final class Conversions {
    private final CodeSurvey code;
    private final Schema schema;
    private final @Nullable Names caller;

    /** @param what its name in a message */
    record Conversion(String what, Conduct body) {
        /** The value that it is given is unknown, and so may be any key. */
        Footprint footprint() {
            return body.footprint().replace(leaf -> leaf instanceof KeyFilter.Symbol ? KeyFilter.ALL : leaf);
        }
    }

    /** @param caller how names are found where the value is converted; null for the session's way */
    Conversions(CodeSurvey code, @Nullable Names caller) {
        this.code = code;
        this.caller = caller;
        schema = code.schema();
    }

    /** For a cast that is written out: every cast to its type or to a part of it, and the checks of those. */
    List<Conversion> written(Expr.Cast written, Names names) {
        DataType type = schema.convertsWithCode() ? names.type(written.type().name()) : null;
        if (type == null) {
            return List.of();
        }
        List<DataType> targets = schema.typesWithin(List.of(written.type().array() ? type.arrayOid() : type.oid()));
        Set<Integer> oids = oids(targets);
        boolean constant = written.value() instanceof Expr.Literal || written.value() instanceof Expr.Null;
        List<Conversion> found =
                casts(cast -> oids.contains(cast.targetOid()) && (!constant || DataType.isFixedOid(cast.sourceOid())));
        found.addAll(checks(targets));
        return found;
    }

    /** The names and operators among the tokens. */
    static List<String> words(List<Token> tokens) {
        return tokens.stream()
                .filter(token -> token.isName() || token.kind() == Token.Kind.OPERATOR)
                .map(Token::text)
                .toList();
    }

    /**
     * The implicit and assignment casts that need particular shards or write, and that SQL with these words may apply.
     * A value of a user's type only comes from a relation, routine, operator or type that the SQL names.
     *
     * @param anyType whether the SQL also uses something whose types are unknown
     */
    List<Conversion> automaticCasts(Collection<String> words, boolean anyType) {
        if (schema.casts().stream().noneMatch(Cast::automatic)) {
            return List.of();
        }
        Set<Integer> present = oids(schema.typesWithin(typesBehind(words)));
        return demanding(casts(cast -> {
            int telltale = DataType.isFixedOid(cast.sourceOid()) ? cast.targetOid() : cast.sourceOid();
            return cast.automatic() && (anyType || DataType.isFixedOid(telltale) || present.contains(telltale));
        }));
    }

    /** The same for the checks of domains that arguments, results and variables have. Reading a table runs none. */
    List<Conversion> automaticChecks(Collection<String> words) {
        List<Integer> made = words.stream()
                .distinct()
                .flatMap(word -> schema.typesBehind(word).stream().filter(oid -> !isRowTypeOf(word, oid)))
                .toList();
        return demanding(checks(schema.typesWithin(made)));
    }

    private boolean isRowTypeOf(String relation, int oid) {
        DataType type = schema.type(oid);
        return type != null && type.relationOid() != 0 && type.name().name().equals(relation);
    }

    private List<Integer> typesBehind(Collection<String> words) {
        return words.stream()
                .distinct()
                .flatMap(word -> schema.typesBehind(word).stream())
                .toList();
    }

    List<Conversion> checks(List<DataType> types) {
        return types.stream()
                .filter(type -> !type.checks().isEmpty())
                .map(domain -> new Conversion("a check of domain " + domain.name(), code.checks(domain)))
                .toList();
    }

    private List<Conversion> casts(Predicate<Cast> applies) {
        List<Conversion> found = new ArrayList<>();
        for (Cast cast : schema.casts()) {
            for (Routine function : schema.routines(cast.function())) {
                if (function.oid() == cast.functionOid() && applies.test(cast)) {
                    found.add(new Conversion("cast function " + function.name(), code.routine(function, caller, null)));
                }
            }
        }
        return found;
    }

    private static List<Conversion> demanding(List<Conversion> conversions) {
        return conversions.stream()
                .filter(c -> c.footprint().isPlaced() || c.body().has(Conduct.Trait.WRITES))
                .toList();
    }

    private static Set<Integer> oids(List<DataType> types) {
        return types.stream().map(DataType::oid).collect(Collectors.toSet());
    }
}
