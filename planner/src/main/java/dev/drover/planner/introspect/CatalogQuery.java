package dev.drover.planner.introspect;

import dev.drover.planner.resolve.Range;
import dev.drover.planner.route.Plan;
import dev.drover.planner.route.RowFilters;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Schema;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.write.Substitution;
import dev.drover.planner.write.Substitution.Change;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Keeps what Drover has attached to users' tables and schemas out of a query on the catalogs. */
final class CatalogQuery {
    private static final Set<String> SCHEMAS = Set.of(Schema.PG_CATALOG, "information_schema");

    private CatalogQuery() {}

    /** @param others conditions for further catalogs, by name, with %s for the name of the range */
    static List<Change<String>> changes(Plan plan, Function<String, @Nullable String> others) {
        List<Change<String>> changes = new ArrayList<>(
                Change.of(RowFilters.edits(plan.resolution(), "shown", range -> condition(range, others))));
        Substitution.calls(plan, "pg_get_viewdef").forEach(call -> changes.add(toDrovers(call)));
        return changes;
    }

    private static @Nullable String condition(Range range, Function<String, @Nullable String> others) {
        String catalog = catalogOf(range);
        String condition = switch (catalog) {
            case "pg_trigger" -> "%s.tgfoid NOT IN (SELECT drover.own_trigger_functions())";
            case "triggers" -> "%s.action_statement !~ '^EXECUTE FUNCTION drover(_index)?[.]'";
            case "pg_policy" -> "%s.polname <> 'drover_reference'";
            case "pg_policies" -> "%s.policyname <> 'drover_reference'";
            case "pg_class" -> "%s.oid NOT IN (SELECT drover.own_indexes())";
            case "pg_index" -> "%s.indexrelid NOT IN (SELECT drover.own_indexes())";
            case "pg_indexes" -> "(%1$s.schemaname, %1$s.indexname) NOT IN (SELECT * FROM drover.own_index_names())";
            case "pg_proc" -> "%s.oid NOT IN (SELECT drover.unqualified_calls())";
            case "pg_constraint" -> "(%1$s.contype <> 'f' OR %1$s.conname !~ '_drover$')";
            case "table_constraints",
                    "referential_constraints",
                    "key_column_usage",
                    "constraint_column_usage",
                    "constraint_table_usage" -> "%s.constraint_name !~ '_drover$'";
            default -> others.apply(catalog);
        };
        return condition == null ? null : condition.formatted(Quote.identifier(range.name()));
    }

    static boolean isCatalog(Relation relation) {
        return SCHEMAS.contains(relation.name().schema());
    }

    /** The name of the catalog that a range reads under its own columns' names; otherwise an empty string. */
    static String catalogOf(Range range) {
        Relation relation = range.relation();
        boolean renames =
                range.item().alias() != null && !range.item().alias().columns().isEmpty();
        return relation != null && isCatalog(relation) && !renames
                ? relation.name().name()
                : "";
    }

    /** Calls Drover's function of the same name, which leaves the column's name as it is. */
    static Change<String> toDrovers(Expr.Call call) {
        return new Change<>(call.name().span(), none -> " drover." + call.name().name());
    }
}
