package dev.drover.planner.query;

import dev.drover.planner.query.Term.Form;
import dev.drover.planner.query.Term.Kind;
import dev.drover.planner.query.Term.Loose;
import dev.drover.planner.query.Term.Shared;
import dev.drover.planner.query.Term.Trait;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Places expressions for {@link Locality}, and remembers whether any can't be. */
final class Attempt {
    private final Locality locality;
    private final Keys anchors;
    private final boolean once;
    private boolean failed;

    Attempt(Locality locality, Keys anchors, boolean once) {
        this.locality = locality;
        this.anchors = anchors;
        this.once = once;
    }

    boolean failed() {
        return failed;
    }

    /** In a condition null is as good as false, which lets more through. */
    Term placeCondition(Term condition) {
        return condition.is(Kind.IN_QUERY) ? membership((Form) condition, true) : place(condition);
    }

    Term place(Term term) {
        failed |= term instanceof Loose || term.has(Trait.HOME_ONLY) || (term.has(Trait.VOLATILE) && !once);
        if (failed) {
            return term;
        }
        if (term.is(Kind.IN_QUERY) || term.is(Kind.NOT_IN_QUERY)) {
            return membership((Form) term, false);
        }
        return operands(term);
    }

    Term operands(Term term) {
        return term.map(child -> child instanceof Block block && !failed
                ? subquery(block, locality.nested(block, anchors), term)
                : place(child));
    }

    private Term subquery(Block block, Locality.@Nullable Placed<Block> placed, Term parent) {
        if (placed != null && !placed.isSpread()) {
            return placed.term();
        }
        Block reduced = Subqueries.reduce(block, parent);
        failed |= !Terms.isClosed(block) || !Terms.canCross(reduced);
        return new Shared(reduced);
    }

    /** A key can be in a subquery's keys only on its own shard. */
    private Term membership(Form in, boolean nullIsFalse) {
        failed |= in.has(Trait.HOME_ONLY);
        Block query = (Block) in.operands().getLast();
        Locality.Placed<Block> placed = locality.nested(query, anchors);
        Term value = in.operands().getFirst();
        List<Term> values = value instanceof Form row && row.kind() == Kind.ROW ? row.operands() : List.of(value);
        Keys tested = anchors.renamed(values, Terms.firstOutputs(values.size()));
        Keys common =
                placed == null || values.size() != query.outputs().size() ? Keys.NONE : tested.common(placed.keys());
        boolean local = common.columns().values().stream().anyMatch(key -> nullIsFalse || key.notNull());
        Term rows = placed != null && local ? placed.term() : subquery(query, placed, in);
        return in.map(child -> child instanceof Block ? rows : place(child));
    }
}
