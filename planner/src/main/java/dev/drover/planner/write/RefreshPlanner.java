package dev.drover.planner.write;

import dev.drover.planner.SqlError;
import dev.drover.planner.route.PlanContext;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.FromItem;
import dev.drover.planner.sql.Parser;
import dev.drover.planner.sql.Source;
import dev.drover.planner.sql.Template;
import dev.drover.planner.sql.Utility;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Plans the REFRESH of a materialized view over distributed tables. The shard's side is in {@code refresh.sql}. */
final class RefreshPlanner {
    /** The alias under which the view's definition holds the user's query. */
    private static final String USERS_QUERY = "drover_definition";

    private RefreshPlanner() {}

    static WritePlan plan(Utility.Refresh refresh, PlanContext context) {
        Relation relation = context.names().relation(refresh.view());
        Relation.View view = relation == null ? null : relation.view();
        if (relation == null
                || view == null
                || relation.kind() != Relation.Kind.MATERIALIZED_VIEW
                || refresh.withNoData()) {
            return new WritePlan.Refresh(null);
        }
        String what = "refresh materialized view " + relation;
        if (!view.owner().equals(context.role())) {
            throw SqlError.refusal(
                    what + " as role " + context.role(),
                    "Its query must run on several shards with the rights of its owner.",
                    "SET ROLE to " + view.owner() + " first.");
        }
        Source definition = Source.of(view.definition());
        String query = Parser.parse(definition).findAll(FromItem.Subquery.class).stream()
                .filter(item -> item.alias() != null && item.alias().name().equals(USERS_QUERY))
                .map(item -> definition.text(item.query().span()))
                .findFirst()
                .orElseThrow(() -> SqlError.refusal(
                        what,
                        "It was created before its tables were distributed, so it would see the home shard's rows alone.",
                        "Drop it and create it again."));
        String head = IntStream.rangeClosed(1, relation.columns().size())
                .mapToObj(column -> "drover.exact_text(c" + column + ")")
                .collect(Collectors.joining(
                        ", ", "SELECT drover.gather_rows(pg_catalog.jsonb_agg(ARRAY[", "])) FROM ("));
        WritePlan.Destination staging = new WritePlan.Destination(
                new WritePlan.Reply("SELECT", false), null, Template.of(head), Template.of(") AS gathered"), false);
        return new WritePlan.Refresh(new WritePlan.Feed(
                new WriteSql(Template.of(query)), new WritePlan.Intake(staging, List.of(), List.of(), null, false)));
    }
}
