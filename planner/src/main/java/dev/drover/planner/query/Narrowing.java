package dev.drover.planner.query;

import dev.drover.planner.query.Block.Select;
import dev.drover.planner.query.Term.Form;
import dev.drover.planner.query.Term.Kind;
import dev.drover.planner.query.Term.Ref;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Has the shards send only the rows that a few others can ask for, as when a page of customers is left-joined to their
 * orders. Beside {@code column = few.column} it puts {@code column IN (SELECT column FROM few)}, which follows from
 * that, and which a shard can test alone.
 */
final class Narrowing {
    private final Planning planning;
    private final Alias few;
    private final Function<Alias, From.Leaf> rows;

    /** For a column, the query that has every value of it that matters. */
    private final Map<Term, Select> values = new HashMap<>();

    /** A subquery that is both a grouping key and an output column must stay the same in both places. */
    private final Map<Block, Term> done = new HashMap<>();

    private Narrowing(Planning planning, Alias few, Function<Alias, From.Leaf> rows) {
        this.planning = planning;
        this.few = few;
        this.rows = rows;
    }

    static Select apply(Planning planning, Gathering gathering, Select select) {
        Select changed = select;
        for (From.Leaf leaf : Terms.leaves(select.from())) {
            if (leaf instanceof From.Input input && input.small()) {
                Function<Alias, From.Leaf> rows =
                        alias -> new From.Input(alias, input.id(), input.step(), List.of(), true);
                changed = (Select) new Narrowing(planning, leaf.alias(), rows).narrow(changed);
            } else if (leaf instanceof From.Derived derived && isPage(derived)) {
                changed = byPage(planning, gathering, changed, derived);
            }
        }
        return changed;
    }

    private static boolean isPage(From.Derived derived) {
        return derived.query() instanceof Select query
                && query.order().limit() != null
                && !derived.alias().isOpen()
                && Terms.isClosed(query)
                && Terms.canCross(query);
    }

    /** The page becomes an input, so that all who read it see the same rows. */
    private static Select byPage(Planning planning, Gathering gathering, Select select, From.Derived page) {
        if (!new Narrowing(planning, page.alias(), alias -> new From.Derived(alias, page.query())).applies(select)) {
            return select;
        }
        Term rows = gathering.share(new Term.Shared((Block) page.query()));
        Term changed = Terms.replace(select, page, new From.Derived(page.alias(), rows));
        return (Select) new Narrowing(planning, page.alias(), alias -> new From.Derived(alias, rows)).narrow(changed);
    }

    private boolean applies(Select select) {
        narrow(select);
        return !values.isEmpty();
    }

    /** From the inside out, so that a column that has been narrowed narrows those that are joined to it later. */
    private Term narrow(Term term) {
        if (term instanceof From.View) {
            return term;
        }
        if (term instanceof Block block) {
            Term known = done.get(block);
            if (known == null) {
                known = block.map(this::narrow);
                done.put(block, known);
            }
            return known;
        }
        return switch (term.map(this::narrow)) {
            case From.Inner inner -> new From.Inner(inner.items(), narrowed(inner.conditions(), inner));
            case From.Outer outer
            when !outer.full() ->
                new From.Outer(false, outer.left(), outer.right(), narrowed(outer.conditions(), outer.right()));
            case Term other -> other;
        };
    }

    /** The conditions, which remove rows of these items, and those that follow from them. */
    private List<Term> narrowed(List<Term> conditions, From items) {
        List<Term> all = new ArrayList<>(conditions);
        for (Term condition : conditions) {
            for (Terms.Equality equality : Terms.equalities(condition)) {
                if (equality.left() instanceof Ref own
                        && equality.right() instanceof Ref other
                        && own.attribute().equalsExactly(other.attribute())
                        && isDistributed(own, items)) {
                    Select wanted = valuesOf(other);
                    if (wanted != null && !wanted.equals(values.put(own, wanted))) {
                        all.add(Form.of(Kind.IN_QUERY, "? IN (?)", own, wanted));
                    }
                }
            }
        }
        return all;
    }

    private boolean isDistributed(Ref column, From items) {
        return !column.alias().equals(few)
                && Terms.leaves(items).stream()
                        .anyMatch(leaf -> leaf.alias().equals(column.alias()) && Terms.readsDistributed(leaf));
    }

    private @Nullable Select valuesOf(Ref column) {
        if (column.alias().equals(few) && !values.containsKey(column)) {
            Alias copy = new Alias(planning.newAliasName(), few.attributes(), null);
            values.put(column, Select.of(List.of(copy.use(column.column())), rows.apply(copy)));
        }
        return values.get(column);
    }
}
