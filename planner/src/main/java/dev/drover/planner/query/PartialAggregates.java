package dev.drover.planner.query;

import dev.drover.planner.placement.Oids;
import dev.drover.planner.query.Block.Select;
import dev.drover.planner.query.Term.Aggregate;
import dev.drover.planner.query.Term.Form;
import dev.drover.planner.query.Term.Kind;
import dev.drover.planner.query.Term.Ref;
import dev.drover.planner.query.Term.Trait;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.DataType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Splits aggregates into parts that each shard computes and expressions that combine them, with PostgreSQL's own
 * results and types.
 */
final class PartialAggregates {
    /** Combined by applying them again; duplicate rows don't change them either. */
    private static final Set<String> IDEMPOTENT =
            Set.of("min", "max", "bool_and", "bool_or", "every", "bit_and", "bit_or");

    private static final Set<String> ADDITIVE = Set.of("count", "sum", "avg");

    private final List<Term> keys;
    private final List<Term> parts = new ArrayList<>();
    private final List<Aggregate> split = new ArrayList<>();
    private final Map<Aggregate, List<Term>> grouped = new HashMap<>();

    /**
     * Starts with no aggregates.
     *
     * @param keys what each shard groups by
     */
    PartialAggregates(List<? extends Term> keys) {
        this.keys = new ArrayList<>(keys);
    }

    static boolean isAdditive(Aggregate call) {
        return !call.distinct() && ADDITIVE.contains(call.name());
    }

    static boolean ignoresDuplicates(Aggregate call) {
        return call.distinct() || IDEMPOTENT.contains(call.name());
    }

    /**
     * Whether each is split as it stands or counts distinct shard keys. Each shard has keys of its own, so such counts
     * add up, provided that a shard has just one row for each group of the result.
     */
    static boolean addUpByShard(List<Term> aggregates, Keys shardKeys) {
        return aggregates.stream()
                .allMatch(term -> term instanceof Aggregate call
                        && (isAdditive(call)
                                || IDEMPOTENT.contains(call.name())
                                || (call.name().equals("count")
                                        && shardKeys.places(call.args().getFirst()))));
    }

    /** Adds an aggregate, unless it can't be split. */
    boolean add(Term term, boolean addsUp) {
        if (!(term instanceof Aggregate call) || hidesCollation(call)) {
            return false;
        }
        if (addsUp || isAdditive(call) || IDEMPOTENT.contains(call.name())) {
            split.add(call);
            partsOf(call).forEach(part -> Terms.placeIn(parts, part));
        } else if (call.distinct() && !call.args().stream().allMatch(Terms::isConstant)) {
            // With only constants there would be nothing to group by, and a shard without rows would still give one.
            List<Term> operands = new ArrayList<>();
            for (Term arg : call.args()) {
                boolean guarded = !call.filter().isEmpty() && !Terms.isHarmless(arg) && !Terms.isConstant(arg);
                operands.add(
                        guarded
                                ? Form.of(
                                                "CASE WHEN ? THEN ? END",
                                                call.filter().getFirst(),
                                                arg)
                                        .with(Trait.POLYMORPHIC)
                                : arg);
            }
            operands.addAll(call.filter());
            operands.stream().filter(operand -> !Terms.isConstant(operand)).forEach(key -> Terms.placeIn(keys, key));
            grouped.put(call, operands);
        }
        return split.contains(call) || grouped.containsKey(call);
    }

    /** Whether a COLLATE deep in its argument may be its result's. In an input that would no longer override others. */
    private static boolean hidesCollation(Aggregate call) {
        return (call.name().equals("min") || call.name().equals("max"))
                && call.args().stream()
                        .anyMatch(arg -> !arg.is(Kind.COLLATE) && arg.contains(part -> part.is(Kind.COLLATE)));
    }

    private static List<Term> partsOf(Aggregate call) {
        if (!call.name().equals("avg")) {
            return List.of(call);
        }
        // The average of reals is summed in double precision, to which only they are converted by this product.
        Term arg = call.args().getFirst();
        Column stored = arg instanceof Ref ref ? ref.attribute().stored() : null;
        boolean mayBeReal = stored == null || stored.typeOid() == Oids.FLOAT4 || !DataType.isFixedOid(stored.typeOid());
        return List.of(
                new Aggregate("sum", false, List.of(mayBeReal ? Form.of("(?) * 1", arg) : arg), call.filter()),
                new Aggregate("count", false, call.args(), call.filter()));
    }

    /**
     * The query that each shard runs.
     *
     * @param grouped whether no rows must give no row, as they do with GROUP BY
     */
    Select onShards(From from, boolean grouped) {
        List<Term> values = values();
        List<Term> having = grouped && keys.isEmpty() ? List.of(Form.of("pg_catalog.count(*) > 0")) : List.of();
        List<Term> by = keys.isEmpty() && parts.isEmpty() ? List.of(Form.of("()")) : Terms.firstOutputs(keys.size());
        return Select.of(values.isEmpty() ? List.of(Terms.TRUE) : values, from)
                .withGrouping(new Block.Grouping(by, false, having));
    }

    private List<Term> values() {
        return Stream.concat(keys.stream(), parts.stream()).toList();
    }

    /** The query's clauses in terms of the input that holds the shards' rows. */
    Select combine(Select select, List<? extends Term> groupKeys, From.Input input) {
        Map<Term, Term> columns = Terms.columnsFor(values(), input.alias());
        Map<Term, Term> replacements = new HashMap<>();
        groupKeys.forEach(key -> replacements.put(key, columns.get(key)));
        split.forEach(call -> replacements.put(call, combined(call, input)));
        grouped.forEach((call, operands) -> {
            List<Term> read = Terms.mapAll(operands, operand -> columns.getOrDefault(operand, operand));
            int count = call.args().size();
            replacements.put(
                    call, new Aggregate(call.name(), true, read.subList(0, count), read.subList(count, read.size())));
        });
        return select.mapClauses(term -> replace(term, replacements));
    }

    /** A subquery's aggregates are its own, so only columns are replaced there. */
    static Term replace(Term term, Map<Term, Term> replacements) {
        if (term instanceof Block) {
            return Terms.substitute(term, replacements);
        }
        Term replacement = replacements.get(term);
        return replacement != null ? replacement : term.map(child -> replace(child, replacements));
    }

    private Term combined(Aggregate call, From.Input input) {
        List<Integer> places = partsOf(call).stream()
                .map(part -> keys.size() + parts.indexOf(part))
                .toList();
        Ref first = input.alias().column(places.getFirst());
        Aggregate total = Aggregate.of("sum", first);
        return switch (call.name()) {
            case "count" -> Form.of("CAST(COALESCE(?, 0) AS bigint)", total);
            case "sum" -> Form.of("CAST(? AS ?)", total, new Term.TypeOf(input.id(), places.getFirst()));
            case "avg" ->
                Form.of("(? / ?)", total, Aggregate.of("sum", input.alias().column(places.getLast())));
            default -> Aggregate.of(call.name(), collatedAs(call.args().getFirst(), first));
        };
    }

    /** An input's column keeps its collation, but only one that is written out overrides another's. */
    private static Term collatedAs(Term original, Term column) {
        return original.is(Kind.COLLATE) ? original.map(part -> part instanceof Term.Text ? part : column) : column;
    }
}
