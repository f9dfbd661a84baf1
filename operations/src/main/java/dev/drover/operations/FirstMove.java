package dev.drover.operations;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.query.QueryPlanner;
import dev.drover.planner.route.Breakage;
import dev.drover.planner.schema.QualifiedName;
import dev.drover.planner.schema.Schema;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.JsonSource;
import dev.drover.router.catalog.PlainViews;
import dev.drover.router.catalog.Publisher;
import dev.drover.router.catalog.SchemaReader;
import dev.drover.router.login.DatabaseUrl;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** What comes before any of a keyspace's slots leave the home shard. Until then, all SQL and all direct clients work. */
public final class FirstMove {
    private record Step(int shardId, String statement) {}

    private FirstMove() {}

    /** What would stop working, a line each. It changes nothing. */
    public static List<String> findings(DatabaseUrl catalog, int keyspaceId, boolean cutOffClients) {
        try (AdminSession home = AdminSession.open(catalog, 0)) {
            return isAtHome(home, keyspaceId)
                    ? findings(home, SchemaReader.read(home), keyspaceId, cutOffClients)
                    : List.of();
        }
    }

    /** Fails with a list of what would stop working, or else readies the keyspace. It does nothing for a spread one. */
    public static void prepare(DatabaseUrl catalog, int keyspaceId, boolean cutOffClients, Consumer<String> progress) {
        try (AdminSession home = AdminSession.open(catalog, 0)) {
            if (!isAtHome(home, keyspaceId)) {
                return;
            }
            progress.accept("Checking what would stop working");
            Schema schema = SchemaReader.read(home);
            requireNone(findings(home, schema, keyspaceId, cutOffClients));
            ready(catalog, home, schema, keyspaceId, progress);
        }
    }

    /** Readies the keyspace for DDL that came after {@link #prepare}. Later DDL finds it in transit, and sees to itself. */
    public static void catchUp(DatabaseUrl catalog, int keyspaceId, Consumer<String> progress) {
        try (AdminSession home = AdminSession.open(catalog, 0)) {
            ready(catalog, home, SchemaReader.read(home), keyspaceId, progress);
        }
    }

    /** Divides its sequences, lets its materialized views gather, and builds what keeps its constraints true. */
    static void ready(
            DatabaseUrl catalog, AdminSession home, Schema schema, int keyspaceId, Consumer<String> progress) {
        List<QualifiedName> views =
                PlainViews.over(schema, table -> table.keyspace().id() == keyspaceId);
        try (Sessions sessions = new Sessions(Member.all(catalog, home));
                Publisher publisher = new Publisher(catalog)) {
            home.script("BEGIN; SELECT drover.begin_schema_change(true)");
            SequenceRanges.complete(
                    home, (id, orders) -> Gently.commit(sessions.on(id), SequenceRanges.CONFINE, orders));
            home.script("COMMIT");
            for (QualifiedName view : views) {
                for (Member member : sessions.members()) {
                    Gently.commit(
                            sessions.on(member.id()),
                            "SELECT drover.make_gathering(?::name, ?::name)",
                            view.schema(),
                            view.name());
                }
            }
            enforceConstraints(home, sessions, keyspaceId, progress);
            publisher.epochs().publish();
        }
    }

    /** Whether it has users' tables, all of whose rows are on the home shard. A global index needs no preparing. */
    static boolean isAtHome(AdminSession home, int keyspaceId) {
        return home.isTrue("""
                ? IN (SELECT keyspace_id FROM drover.placed_table WHERE relation::text !~ '^drover_index[.]'
                    EXCEPT SELECT keyspace_id FROM drover.slot_range WHERE shard_id <> 0
                    EXCEPT SELECT keyspace_id FROM drover.transit)""", keyspaceId);
    }

    static void requireNone(List<String> findings) {
        if (!findings.isEmpty()) {
            throw SqlError.refusal(
                    "move slots off the home shard yet: these would stop working",
                    String.join("\n", findings).indent(2).stripTrailing(),
                    "Mend each and try again. Nothing has moved."
                            + (findings.stream().anyMatch(line -> line.startsWith("direct client"))
                                    ? " " + DirectClients.WAY_OUT
                                    : ""));
        }
    }

    static List<String> findings(AdminSession home, Schema schema, int keyspaceId, boolean cutOffClients) {
        List<String> findings = new ArrayList<>(cutOffClients ? List.of() : DirectClients.using(home, keyspaceId));
        for (Keyspace keyspace : schema.keyspaces()) {
            if (keyspace.id() == keyspaceId) {
                findings.addAll(Breakage.of(schema, keyspace, analysis -> QueryPlanner.plan(analysis, true)));
            }
        }
        findings.addAll(home.column(
                "SELECT format('table %s: %s: %s %s', table_name, problem, detail, hint) FROM drover.unenforceable(?)",
                keyspaceId));
        findings.addAll(home.column("""
                SELECT format('table %s: Its key %I is null in some rows. Give them a key.', relation, key_column)
                FROM drover.placed_table JOIN pg_class c ON c.oid = relation
                JOIN pg_attribute ON (attrelid, attname) = (c.oid, key_column)
                WHERE CASE WHEN keyspace_id = ? AND relkind = 'r' AND NOT attnotnull
                    THEN drover.has_rows(relation, format('%I IS NULL', key_column)) END""", keyspaceId));
        return findings;
    }

    private static void enforceConstraints(
            AdminSession home, Sessions sessions, int keyspaceId, Consumer<String> progress) {
        List<String> steps = home.column(
                "SELECT json_build_object('shardId', shard_id, 'statement', statement) FROM drover.steps_to_spread(?)",
                keyspaceId);
        if (!steps.isEmpty()) {
            progress.accept("Building global indexes");
        }
        steps.stream()
                .map(json -> JsonSource.MAPPER.readValue(json, Step.class))
                .forEach(step -> sessions.on(step.shardId()).script(step.statement()));
    }
}
