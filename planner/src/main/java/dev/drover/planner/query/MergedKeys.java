package dev.drover.planner.query;

import dev.drover.planner.query.Block.Select;
import dev.drover.planner.query.Term.Form;
import dev.drover.planner.query.Term.Kind;
import dev.drover.planner.query.Term.Ref;
import dev.drover.planner.schema.UniqueKey;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * Keeps a grouped query valid where it uses a {@link Kind#MERGED} column. To PostgreSQL that column may be the very
 * column of one side, which the planner can't tell without their types. But PostgreSQL has accepted the query, so
 * whatever it uses outside aggregates is decided by its keys, and may be made a key too.
 */
final class MergedKeys {
    private MergedKeys() {}

    static Select normalize(Planning planning, Select select) {
        if (select.grouping().keys().isEmpty() || select.isOpaque()) {
            return select;
        }
        Select normal = select;
        Set<Alias> own = Terms.aliases(select.from());
        for (Form form : Terms.findAll(select.withFrom(From.Inner.EMPTY), Form.class).stream()
                .filter(form -> form.is(Kind.MERGED) && own.containsAll(Terms.free(form)))
                .distinct()
                .toList()) {
            normal = asColumn(planning, withKeysFor(normal, form), form);
        }
        return normal;
    }

    private static Select withKeysFor(Select select, Form merged) {
        List<Term> family = new ArrayList<>();
        addWithSides(merged, family);
        List<Term> keys = select.allGroupKeys();
        if (family.stream().noneMatch(keys::contains)) {
            return select;
        }
        List<Term> ungrouped = new ArrayList<>();
        select.withGrouping(
                        new Block.Grouping(List.of(), false, select.grouping().having()))
                .mapClauses(term -> addUngrouped(term, false, keys, ungrouped));
        List<Term> missing = family.stream()
                .filter(member -> ungrouped.contains(member) || decidesAny(select, member, ungrouped))
                .filter(member -> !keys.contains(member))
                .toList();
        List<Term> present = family.stream().filter(keys::contains).toList();
        if ((present.size() > 1 || !missing.isEmpty())
                && !select.commonGroupKeys().containsAll(present)) {
            throw Refusals.mergedInGroupingSets();
        }
        Block.Grouping grouping = select.grouping();
        List<Term> all = new ArrayList<>(grouping.keys());
        all.addAll(missing);
        return select.withGrouping(new Block.Grouping(all, grouping.distinct(), grouping.having()));
    }

    private static void addWithSides(Term term, List<Term> family) {
        family.add(term);
        if (term instanceof Form merged && merged.is(Kind.MERGED)) {
            merged.operands().forEach(side -> addWithSides(side, family));
        }
    }

    private static Term addUngrouped(Term term, boolean nested, List<Term> keys, List<Term> found) {
        if (keys.contains(term) || term.is(Kind.OUTER_AGGREGATE) || (!nested && Terms.isAggregate(term))) {
            return term;
        }
        if (term instanceof Ref || term.is(Kind.MERGED)) {
            found.add(term);
            return term;
        }
        return term.map(child -> addUngrouped(child, nested || term instanceof Block, keys, found));
    }

    /** Whether it is a part of a table's primary key, on which one of these columns must depend. */
    private static boolean decidesAny(Select select, Term member, List<Term> columns) {
        return member instanceof Ref ref
                && columns.stream()
                        .anyMatch(column ->
                                column instanceof Ref other && other.alias().equals(ref.alias()))
                && Terms.leaves(select.from()).stream()
                        .anyMatch(leaf -> leaf.alias().equals(ref.alias())
                                && leaf instanceof From.Table table
                                && table.relation() != null
                                && table.relation().constraints().uniqueKeys().stream()
                                        .filter(UniqueKey::primary)
                                        .anyMatch(key -> key.columns().contains(ref.column())));
    }

    /** A subquery may use a key only if that is a plain column. */
    private static Select asColumn(Planning planning, Select select, Form merged) {
        if (!select.allGroupKeys().contains(merged)
                || select.find(Block.class::isInstance).stream().noneMatch(query -> query.contains(merged::equals))) {
            return select;
        }
        From.Derived lateral = planning.derived(Select.of(List.of(merged), From.Inner.EMPTY));
        return select.mapClauses(
                        term -> Terms.replace(term, merged, lateral.alias().column(0)))
                .withFrom(From.Inner.of(List.of(select.from(), lateral), List.of()));
    }
}
