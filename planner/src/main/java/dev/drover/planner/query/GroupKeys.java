package dev.drover.planner.query;

import dev.drover.planner.query.Block.Order;
import dev.drover.planner.query.Block.Select;
import dev.drover.planner.query.Term.Form;
import dev.drover.planner.query.Term.Kind;
import dev.drover.planner.query.Term.Ref;
import dev.drover.planner.query.Term.Trait;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.DataType;
import dev.drover.planner.schema.UniqueKey;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Makes a query's grouping plain to see, so that it still holds when the query reads inputs instead of tables. */
final class GroupKeys {
    /** json, xml, the geometric types, xid, cid, the snapshots and jsonpath, which can't be sorted. */
    private static final Set<Integer> UNSORTABLE =
            Set.of(114, 142, 600, 601, 602, 603, 604, 628, 718, 28, 29, 2970, 5038, 4072);

    private static final Set<String> UNITS = Set.of("year", "quarter", "month", "week", "day", "hour", "minute");

    private GroupKeys() {}

    static Select normalize(Planning planning, Select select) {
        if (select.grouping().keys().isEmpty() && !select.distinct().present()) {
            return select;
        }
        Map<String, Term.Literal> seen = new HashMap<>();
        Order order = select.order().mapKeys(term -> mergeLiterals(planning, term, seen));
        Select merged = select.withOrder(Order.NONE)
                .mapClauses(term -> mergeLiterals(planning, term, seen))
                .withOrder(order);
        Select filtered =
                MergedKeys.normalize(planning, planning.pushdown() ? merged.where(keyFilters(merged)) : merged);
        return select.outputs().stream().anyMatch(target -> target.name() == null) ? filtered : addDependents(filtered);
    }

    /**
     * Whether PostgreSQL too takes no key for another, nor for an expression of others. It would {@code n::int} for
     * {@code n}, and then a grouping set that has the one has both.
     */
    static boolean areDistinct(Planning planning, List<Term> keys) {
        Set<Set<Object>> seen = new HashSet<>();
        for (Term key : keys) {
            Map<Term, Term> others = new HashMap<>();
            keys.stream().filter(other -> !other.equals(key)).forEach(other -> others.put(other, Terms.TRUE));
            if (Terms.isClosed(PartialAggregates.replace(key, others)) || !seen.add(marks(planning, key))) {
                return false;
            }
        }
        return true;
    }

    /** What any spelling of a key has: its columns, and the unit of a date_trunc or an EXTRACT. */
    private static Set<Object> marks(Planning planning, Term key) {
        Set<Object> marks = new HashSet<>(Terms.findAll(key, Ref.class));
        for (Form form : Terms.findAll(key, Form.class)) {
            String word = switch (form.parts().size() == 1 ? form.parts().getFirst() : form) {
                case Term.Literal literal -> planning.analysis().pin(literal.index());
                case Term.Text text -> text.sql().replace("'", "");
                default -> "";
            };
            if (UNITS.contains(word.toLowerCase(Locale.ROOT))) {
                marks.add(word.toLowerCase(Locale.ROOT));
            }
        }
        return marks;
    }

    /** The conditions of HAVING that PostgreSQL tests before it groups, so that the rows left out raise no error. */
    private static List<Term> keyFilters(Select select) {
        if (select.grouping().keys().isEmpty() || select.grouping().hasSets()) {
            return List.of();
        }
        return select.grouping().having().stream()
                .filter(Terms::runsAnywhere)
                .filter(condition -> !condition.contains(term -> Terms.isAggregate(term) || term.is(Kind.GROUPING)))
                .filter(condition -> Terms.findAll(condition, Ref.class).stream()
                        .map(ref -> ref.attribute().stored())
                        .allMatch(column -> column != null && column.collationSql() == null))
                .toList();
    }

    /** Equal literals become one, so that an expression that is written twice gives equal terms. */
    private static Term mergeLiterals(Planning planning, Term term, Map<String, Term.Literal> seen) {
        if (term instanceof Term.Literal literal) {
            Term.Literal first =
                    seen.computeIfAbsent(planning.analysis().source().literalText(literal.index()), text -> literal);
            if (!first.equals(literal)) {
                planning.analysis().pin(first.index());
                planning.analysis().pin(literal.index());
            }
            return first;
        }
        return term instanceof Block ? term : term.map(child -> mergeLiterals(planning, child, seen));
    }

    /** Grouping by a table's primary key lets a query use the table's other columns, but an input has no such key. */
    private static Select addDependents(Select select) {
        List<Term> keys = select.commonGroupKeys();
        Set<Alias> determined = new HashSet<>();
        for (From.Leaf leaf : Terms.leaves(select.from())) {
            if (leaf instanceof From.Table table && isPrimaryKeyAmong(table, keys)) {
                determined.add(table.alias());
            }
        }
        if (determined.isEmpty()) {
            return select;
        }
        List<Term> all = new ArrayList<>(select.grouping().keys());
        // A key of only some grouping sets is NULL in the others, whatever it depends on.
        List<Term> grouped = select.allGroupKeys();
        Select changed = select.withGrouping(
                        new Block.Grouping(List.of(), false, select.grouping().having()))
                .mapClauses(term -> dependents(term, false, ref -> determined.contains(ref.alias()), grouped, all));
        return changed.withGrouping(new Block.Grouping(
                all, select.grouping().distinct(), changed.grouping().having()));
    }

    static boolean isPrimaryKeyAmong(From.Table table, List<? extends Term> keys) {
        return table.relation() != null
                && table.relation().constraints().uniqueKeys().stream()
                        .filter(UniqueKey::primary)
                        .anyMatch(key ->
                                key.columns().stream().allMatch(name -> keys.contains(new Ref(table.alias(), name))));
    }

    /** Adds each dependent column to the keys; one that can't be a key is taken from its group's first row. */
    private static Term dependents(
            Term term, boolean nested, Predicate<Ref> dependent, List<Term> grouped, List<Term> keys) {
        if (grouped.contains(term)) {
            return term;
        }
        if (term instanceof Ref ref && dependent.test(ref)) {
            if (canGroup(ref.attribute().stored())) {
                Terms.placeIn(keys, ref);
                return ref;
            }
            Form first = Form.of(nested ? Kind.OUTER_AGGREGATE : Kind.AGGREGATE, "pg_catalog.array_agg(?)", ref);
            return Form.of("((?)[1])", nested ? first.with(Trait.HOME_ONLY) : first);
        }
        if (term.is(Kind.OUTER_AGGREGATE) || (!nested && Terms.isAggregate(term))) {
            return term;
        }
        return term.map(child -> dependents(child, nested || term instanceof Block, dependent, grouped, keys));
    }

    private static boolean canGroup(@Nullable Column column) {
        return column != null
                && (column.typeSql().endsWith("[]")
                        || (DataType.isFixedOid(column.typeOid()) && !UNSORTABLE.contains(column.typeOid())));
    }
}
