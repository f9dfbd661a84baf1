package dev.drover.planner.introspect;

import dev.drover.planner.route.Plan;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Query;
import dev.drover.planner.write.Substitution;
import dev.drover.planner.write.Substitution.Change;
import org.jspecify.annotations.Nullable;

/**
 * The forms in which a query on the catalogs runs. Either is null if it needs no change. They call the functions of
 * introspection.sql.
 *
 * @param plain without the triggers, constraints, indexes, policies and functions that Drover puts beside users' own
 * @param dumped also without Drover's schemas, and with whole sequences. Its value is SQL for a JSON list of what
 *     drover.last_values gave on the shards
 * @param sequences SQL for the argument of that function, or null if the query reads no sequence's position
 */
public record Introspection(
        @Nullable Substitution<String> plain,
        @Nullable Substitution<String> dumped,
        @Nullable String sequences) {

    /** Null unless the statement is a query on catalogs and sequences alone. */
    public static @Nullable Introspection of(Plan plan) {
        if (!(plan.statement() instanceof Query)
                || plan.mayWrite()
                || plan.locksRows()
                || !plan.relations().stream().allMatch(Introspection::describesSchema)) {
            return null;
        }
        DumpQuery dump = new DumpQuery(plan);
        return new Introspection(
                Substitution.of(plan.source(), CatalogQuery.changes(plan, range -> null)),
                Substitution.of(plan.source(), dump.changes()),
                dump.sequences());
    }

    /** For pg_export_snapshot. Its value is SQL for the id of all shards' snapshots. */
    public static @Nullable Substitution<String> snapshotExport(Plan plan) {
        return Substitution.of(
                plan.source(),
                Substitution.calls(plan, "pg_export_snapshot")
                        .map(call -> new Change<String>(call.span(), id -> " drover.pg_export_snapshot(" + id + ")"))
                        .toList());
    }

    private static boolean describesSchema(Relation relation) {
        return CatalogQuery.isCatalog(relation) || relation.kind() == Relation.Kind.SEQUENCE;
    }
}
