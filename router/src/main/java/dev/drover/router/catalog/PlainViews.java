package dev.drover.router.catalog;

import dev.drover.planner.route.Plan;
import dev.drover.planner.route.PlanContext;
import dev.drover.planner.schema.QualifiedName;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Schema;
import dev.drover.planner.sql.Source;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;

/** Finds the materialized views that {@code drover.make_gathering} must see to before their tables leave home. */
public final class PlainViews {
    private PlainViews() {}

    /** Those that read a distributed table that passes the test. */
    public static List<QualifiedName> over(Schema schema, Predicate<Relation> leaving) {
        PlanContext context = new PlanContext(schema, "", List.of(), Set.of(), null);
        return schema.relations().stream()
                .filter(relation -> relation.kind() == Relation.Kind.MATERIALIZED_VIEW)
                .filter(view -> {
                    String query = Objects.requireNonNull(view.view()).definition();
                    return !query.isEmpty()
                            && new Plan(Source.of(query), context)
                                    .relations().stream()
                                            .anyMatch(table -> table.isDistributed() && leaving.test(table));
                })
                .map(Relation::name)
                .toList();
    }
}
