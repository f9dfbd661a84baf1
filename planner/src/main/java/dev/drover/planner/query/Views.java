package dev.drover.planner.query;

import dev.drover.planner.query.Block.Order;
import dev.drover.planner.query.Block.Select;
import dev.drover.planner.query.Term.Form;
import dev.drover.planner.query.Term.Kind;
import dev.drover.planner.query.Term.Ref;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Quote;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Puts its definition in the place of each view that the shards can't read by name. The definition then runs with the
 * caller's rights, on top of the right to read the view, so a role gains nothing by it.
 */
final class Views {
    private final Planning planning;
    private final Locality locality;

    Views(Planning planning, Locality locality) {
        this.planning = planning;
        this.locality = locality;
    }

    Term expand(Term term) {
        if (term instanceof Select select && Locality.ignoresRowOrder(select)) {
            return select.withFrom((From) unsorted(select.from())).map(this::expand);
        }
        if (!(term instanceof From.View view)) {
            return term.map(this::expand);
        }
        if (!Terms.readsDistributed(view) || (locality.isSelfContained(view) && Units.canCross(view))) {
            return view;
        }
        if (!runsAsCaller(view)) {
            Select combined = new ViewParts(planning, locality).combined(view);
            if (combined != null) {
                return new From.Derived(view.alias(), fenced(combined, view));
            }
            for (From.Table table : Terms.findAll(view, From.Table.class)) {
                if (table.relation() != null && table.relation().behavior().rowSecurity()) {
                    throw Refusals.viewRowSecurity(view.relation(), table.relation());
                }
            }
        }
        return inline(view);
    }

    /** Whether its definition needs no right that the caller may lack. */
    boolean runsAsCaller(From.View view) {
        Relation.View options = Objects.requireNonNull(view.relation().view());
        return options.securityInvoker()
                || options.owner().equals(planning.analysis().context().role());
    }

    From.Inner inline(From.View view) {
        Block definition = fenced((Block) expand(view.definition()), view);
        return new From.Inner(List.of(new From.Derived(view.alias(), definition)), List.of(privilegeCheck(view)));
    }

    /** No condition from outside may be tested inside a security barrier. */
    private Block fenced(Block definition, From.View view) {
        if (!Objects.requireNonNull(view.relation().view()).securityBarrier()) {
            return definition;
        }
        From.Derived rows = planning.derived(definition);
        return Select.of(rows.alias().columns(), rows)
                .withOrder(new Order(List.of(), null, false, Form.of(Kind.CONSTANT, "0")));
    }

    /** The shards can't keep a view's ORDER BY, but where nothing depends on it they can read the view by name. */
    private static Term unsorted(Term item) {
        if (item instanceof From.View view
                && view.definition() instanceof Select definition
                && !definition.order().dropsRows()
                && definition.distinct().on().isEmpty()
                && definition.order().values().stream()
                        .allMatch(key -> key instanceof Ref || key instanceof Term.Output)) {
            return new From.View(view.alias(), view.relation(), definition.withOrder(Order.NONE));
        }
        return item instanceof From.Inner || item instanceof From.Outer ? item.map(Views::unsorted) : item;
    }

    /** Requires the right to read the columns that the statement uses of the view. */
    private static Term privilegeCheck(From.View view) {
        List<Ref> used = view.alias().usedColumns();
        boolean all = used.stream().anyMatch(Ref::isWholeRow);
        List<Alias.Attribute> attributes = view.alias().attributes();
        String columns = IntStream.range(0, attributes.size())
                .filter(i -> all
                        || used.contains(new Ref(view.alias(), attributes.get(i).name())))
                .mapToObj(i -> Quote.identifier(view.relation().columns().get(i).name()))
                .collect(Collectors.joining(", "));
        return Terms.privilegeCheck(columns + " FROM " + view.relation().name().sql() + " WHERE false");
    }
}
