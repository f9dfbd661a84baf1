package dev.drover.planner.query;

import dev.drover.planner.query.Block.Order;
import dev.drover.planner.query.Block.Select;
import dev.drover.planner.query.Term.Aggregate;
import dev.drover.planner.query.Term.Form;
import dev.drover.planner.query.Term.Kind;
import dev.drover.planner.query.Term.Ref;
import dev.drover.planner.query.Term.Trait;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Turns a correlated aggregate that the shards can't compute in place into a join with the aggregates of all groups.
 * Otherwise its table would have to be gathered, and scanned again for each outer row.
 */
final class Decorrelation {
    private final Planning planning;
    private final Locality locality;

    /** A subquery's correlated equalities, with its own column on the left, and its other conditions. */
    private record Correlation(List<Ref> inner, List<Ref> outer, List<Term> filters) {}

    Decorrelation(Planning planning, Locality locality) {
        this.planning = planning;
        this.locality = locality;
    }

    Select apply(Select select) {
        List<Term> candidates = new ArrayList<>();
        Predicate<Term> scalar = term -> term.is(Kind.SCALAR_QUERY);
        select.from().conditions().forEach(condition -> Terms.collectOwn(condition, scalar, candidates));
        if (!select.isAggregated()) {
            candidates.addAll(select.find(scalar));
        }
        Select changed = select;
        for (Term candidate : new LinkedHashSet<>(candidates)) {
            if (((Form) candidate).operands().getFirst() instanceof Select query && isOneRow(query)) {
                Correlation correlation = correlation(query, Terms.aliases(select.from()));
                if (correlation != null && !runsInPlace(candidate, select.from())) {
                    changed = join(changed, candidate, query, correlation, select.from());
                }
            }
        }
        return changed;
    }

    /** Has the shards send, for each correlated EXISTS in WHERE, only the rows that the outer query can ask for. */
    Select narrowExists(Select select) {
        List<Term> tests = new ArrayList<>();
        select.from().conditions().forEach(term -> Terms.collectOwn(term, each -> each.is(Kind.EXISTS), tests));
        // The outer query's own subqueries would cost each shard more than the rows that they save.
        From.Inner outer = withoutSubqueries(select.from());
        Select changed = select;
        for (Term test : tests) {
            if (((Form) test).operands().getFirst() instanceof Select query && Terms.readsDistributed(query)) {
                Correlation correlation = correlation(query, Terms.aliases(select.from()));
                boolean narrowed = query.from().conditions().stream().anyMatch(term -> term.is(Kind.IN_QUERY));
                if (correlation != null && !narrowed && !runsInPlace(test, select.from())) {
                    changed = (Select) Terms.replace(changed, query, query.where(wanted(correlation, outer)));
                }
            }
        }
        return changed;
    }

    private static boolean isOneRow(Select query) {
        List<Term> aggregates = query.find(Terms::isAggregate);
        return Terms.readsDistributed(query)
                && !aggregates.isEmpty()
                && aggregates.stream()
                        .allMatch(term -> term instanceof Aggregate call
                                && (PartialAggregates.isAdditive(call) || PartialAggregates.ignoresDuplicates(call))
                                && !call.name().equals("regr_count")
                                && call.children().stream().allMatch(Terms::isHarmless)
                                && Terms.aliases(query.from()).containsAll(Terms.free(call)))
                && query.grouping().equals(Block.Grouping.NONE)
                && query.order().equals(Order.NONE)
                && !query.distinct().present()
                && !query.isOpaque()
                && !query.hasWindows()
                && !query.returnsSets()
                && !Terms.isVolatile(query)
                && !Terms.hasSubquery(query.values().getFirst());
    }

    private static @Nullable Correlation correlation(Select query, Set<Alias> outerAliases) {
        Set<Alias> own = Terms.aliases(query.from());
        Correlation found = new Correlation(new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
        for (Term condition : query.from().conditions()) {
            int before = found.inner.size();
            for (Terms.Equality equality : Terms.equalities(condition)) {
                if (equality.left() instanceof Ref inner
                        && equality.right() instanceof Ref outer
                        && own.contains(inner.alias())
                        && outerAliases.contains(outer.alias())
                        && inner.attribute().equalsExactly(outer.attribute())) {
                    found.inner.add(inner);
                    found.outer.add(outer);
                }
            }
            if (found.inner.size() == before) {
                found.filters.add(condition);
            }
        }
        return !found.inner.isEmpty()
                        && Terms.isClosed(new From.Inner(query.from().items(), found.filters))
                ? found
                : null;
    }

    private static From.Inner withoutSubqueries(From.Inner from) {
        return new From.Inner(
                from.items(),
                from.conditions().stream()
                        .filter(term -> !Terms.hasSubquery(term))
                        .toList());
    }

    private boolean runsInPlace(Term subquery, From.Inner from) {
        Locality.Placed<From> placed = locality.spread(withoutSubqueries(from));
        return placed != null && locality.operands(subquery, placed.keys()) != null;
    }

    private Select join(Select select, Term subquery, Select query, Correlation correlation, From.Inner original) {
        List<Term> aggregates = query.find(Terms::isAggregate);
        List<Term> filters = new ArrayList<>(correlation.filters);
        filters.addAll(wanted(correlation, original));
        List<Term> values = new ArrayList<>(correlation.inner);
        values.addAll(aggregates);
        From.Derived groups =
                planning.derived(Select.of(values, new From.Inner(query.from().items(), filters))
                        .withGrouping(Block.Grouping.by(Terms.firstOutputs(correlation.inner.size()))));
        List<Term> on = new ArrayList<>();
        for (Ref outer : correlation.outer) {
            on.add(Form.of(Kind.EQUALS, "? = ?", groups.alias().column(on.size()), outer));
        }
        Map<Term, Term> results = new HashMap<>();
        for (Term aggregate : aggregates) {
            Ref column = groups.alias().column(values.indexOf(aggregate));
            boolean count = ((Aggregate) aggregate).name().equals("count");
            results.put(aggregate, count ? Form.of("COALESCE(?, 0)", column) : column);
        }
        Term value = Form.of("(?)", PartialAggregates.replace(query.values().getFirst(), results))
                .with(Trait.POLYMORPHIC);
        Select changed = (Select) Terms.replace(select, subquery, value);
        Map<Boolean, List<Term>> later = changed.from().conditions().stream()
                .collect(Collectors.partitioningBy(term -> Terms.free(term).contains(groups.alias())
                        || Terms.isVolatile(term)
                        || Terms.readsDistributed(term)));
        From.Inner left = new From.Inner(changed.from().items(), Objects.requireNonNull(later.get(false)));
        From joined = new From.Outer(false, left, From.Inner.of(groups), on);
        return changed.withFrom(new From.Inner(List.of(joined), Objects.requireNonNull(later.get(true))));
    }

    private List<Term> wanted(Correlation correlation, From.Inner from) {
        return IntStream.range(0, correlation.inner.size())
                .mapToObj(i -> wanted(correlation.inner.get(i), correlation.outer.get(i), from))
                .flatMap(List::stream)
                .toList();
    }

    /** A filter that keeps only the groups that the outer query can ask for, if a reference table tells which. */
    private List<Term> wanted(Ref inner, Ref outer, From.Inner from) {
        List<Term> filters = Units.own(from.conditions(), Set.of(outer.alias()), true).stream()
                .filter(term -> !Terms.readsDistributed(term))
                .toList();
        for (From item : from.items()) {
            if (item instanceof From.Table table
                    && table.alias().equals(outer.alias())
                    && table.isEverywhere()
                    && !filters.isEmpty()) {
                Alias copy = Alias.ofTable(planning.newAliasName(), Objects.requireNonNull(table.relation()));
                Map<Term, Term> renamed = new HashMap<>();
                table.alias().usedColumns().forEach(ref -> renamed.put(ref, copy.use(ref.column())));
                From rows = new From.Table(copy, table.relation(), table.name(), List.of(), null);
                Term keys = Terms.substitute(Select.of(List.of(outer), rows).where(filters), renamed);
                return List.of(Form.of(Kind.IN_QUERY, "? IN (?)", inner, keys));
            }
        }
        return List.of();
    }
}
