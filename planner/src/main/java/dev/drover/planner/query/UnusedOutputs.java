package dev.drover.planner.query;

import dev.drover.planner.query.Block.Select;
import dev.drover.planner.query.Block.Target;
import dev.drover.planner.query.Term.Aggregate;
import dev.drover.planner.query.Term.Ref;
import dev.drover.planner.query.Term.Trait;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * Leaves out the computed columns of a subquery or a view that nothing reads, as PostgreSQL does. They then cost no
 * time, and raise no error.
 */
final class UnusedOutputs {
    private UnusedOutputs() {}

    static Term remove(Term term) {
        if (term instanceof From.View) {
            return term;
        }
        Term changed = term;
        if (term instanceof Select select) {
            for (From.Leaf leaf : Terms.leaves(select.from())) {
                if (leaf instanceof From.Derived derived && derived.query() instanceof Select query) {
                    Select trimmed = trim(query, leaf.alias(), Terms.refs(select, Set.of(leaf.alias())));
                    if (!trimmed.outputs().equals(query.outputs())) {
                        changed = Terms.replace(changed, derived, new From.Derived(leaf.alias(), trimmed));
                    }
                }
            }
        }
        return changed.map(UnusedOutputs::remove);
    }

    private static Select trim(Select query, Alias alias, List<Ref> used) {
        if (alias.isOpen()
                || query.isOpaque()
                || query.distinct().equals(Block.Distinct.ROWS)
                || used.stream().anyMatch(Ref::isWholeRow)) {
            return query;
        }
        List<Term> keys = query.find(Term.Output.class::isInstance);
        // A query without GROUP BY must go on giving one row.
        Term filler = query.isAggregated() ? new Aggregate("count", false, List.of(), List.of()) : Terms.TRUE;
        List<Target> targets = new ArrayList<>();
        for (Target target : query.outputs()) {
            int index = targets.size();
            boolean kept =
                    used.contains(new Ref(alias, alias.attributes().get(index).name()))
                            || keys.contains(new Term.Output(index))
                            || Terms.isHarmless(target.value())
                            || target.value().contains(part -> part.has(Trait.VOLATILE) || part.has(Trait.RETURNS_SET));
            targets.add(kept ? target : new Target(filler, target.name()));
        }
        return query.withOutputs(targets);
    }
}
