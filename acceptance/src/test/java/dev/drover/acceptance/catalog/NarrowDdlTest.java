package dev.drover.acceptance.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Sql;
import dev.drover.planner.placement.Shard;
import dev.drover.router.catalog.Catalog;
import dev.drover.router.catalog.ClusterState;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** After DDL on a few relations only those are checked and read again, with the same result as if all were. */
class NarrowDdlTest extends OnThreeShards {
    private static final List<String> MIGRATION = List.of(
            "CREATE TABLE kinds (id serial PRIMARY KEY, name text)",
            "CREATE TABLE orders (id bigserial PRIMARY KEY, tenant int NOT NULL, code text, kind int)",
            "CREATE TABLE lines (id int GENERATED ALWAYS AS IDENTITY, tenant int NOT NULL, order_id bigint)",
            "CREATE TABLE notes (tenant int NOT NULL, order_id bigint REFERENCES orders)",
            "SELECT create_reference_table('kinds')",
            "SELECT create_distributed_table('orders', 'tenant')",
            "SELECT create_distributed_table('lines', 'tenant')",
            "SELECT create_distributed_table('notes', 'tenant')",
            "ALTER TABLE lines ADD FOREIGN KEY (order_id) REFERENCES orders ON DELETE CASCADE",
            "ALTER TABLE orders ADD FOREIGN KEY (kind) REFERENCES kinds",
            "CREATE UNIQUE INDEX by_code ON orders (code)",
            "CREATE UNIQUE INDEX by_id ON lines (id)",
            "SELECT drover.trust_unique('by_id')",
            "ALTER TABLE lines ALTER id TYPE bigint",
            "CREATE TABLE events (tenant int, day int, what text) PARTITION BY RANGE (day)",
            "SELECT create_distributed_table('events', 'tenant'), drover.trust_unique('by_id', false)",
            "CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (10)",
            "CREATE TABLE late (LIKE events)",
            "ALTER TABLE events ATTACH PARTITION late FOR VALUES FROM (10) TO (20)",
            "ALTER TABLE events ADD UNIQUE (what, day)",
            "CREATE TABLE later (LIKE events) PARTITION BY RANGE (day)",
            "CREATE TABLE latest PARTITION OF later FOR VALUES FROM (20) TO (30)",
            "ALTER TABLE events ATTACH PARTITION later FOR VALUES FROM (20) TO (30)",
            "CREATE TABLE visits (tenant int, day int) PARTITION BY RANGE (day)",
            "CREATE TABLE old_visits PARTITION OF visits DEFAULT PARTITION BY HASH (tenant)",
            "CREATE TABLE all_visits PARTITION OF old_visits FOR VALUES WITH (MODULUS 1, REMAINDER 0)",
            "SELECT create_distributed_table('visits', 'tenant')",
            "CREATE VIEW coded AS SELECT code, tenant FROM orders",
            "CREATE POLICY own ON notes USING (tenant = 1)",
            "ALTER TABLE notes ENABLE ROW LEVEL SECURITY",
            "GRANT SELECT ON notes TO PUBLIC",
            "COMMENT ON COLUMN notes.tenant IS 'whose'",
            "ALTER TABLE orders RENAME tenant TO customer",
            "ALTER INDEX by_code RENAME TO by_its_code",
            "ALTER TABLE orders RENAME TO purchases",
            "ALTER TABLE events DETACH PARTITION early",
            "DROP TABLE early",
            "CREATE TABLE early (other text)",
            "DROP INDEX by_its_code");

    /** What guards the tables of a schema, and enforces their constraints. */
    private static final String SAFEGUARDS = """
            SELECT string_agg(line, E'\\n' ORDER BY line) FROM (
                SELECT regexp_replace(relname || ' ' || what, '\\d+', '', 'g') FROM pg_class c, LATERAL (
                    SELECT tgname::text FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal
                    UNION ALL SELECT conname FROM pg_constraint WHERE conrelid = c.oid
                    UNION ALL SELECT (seqmin > 1 OR seqmax < 2e9)::text FROM pg_sequence WHERE seqrelid = c.oid
                    UNION ALL SELECT relkind::text) parts (what)
                WHERE relnamespace = '%s'::regnamespace) lines (line)""";

    private static final String OIDS = """
            SELECT oid FROM (
                SELECT oid, 'r' || relname FROM pg_class WHERE relnamespace = '%1$s'::regnamespace AND relkind NOT IN ('i', 'I')
                UNION ALL SELECT oid, 't' || typname FROM pg_type WHERE typnamespace = '%1$s'::regnamespace) objects (oid, name)
            ORDER BY name""";

    @Test
    void oneTransactionEndsAsSeparateStatementsDoAndRoutersMissNothing() throws SQLException {
        router.execute("CREATE SCHEMA apart", "CREATE SCHEMA together");
        try (Catalog follower =
                        Catalog.open(cluster.catalog(), (epoch, held) -> CompletableFuture.completedFuture(null));
                Connection client = router.connect()) {
            Sql.execute(client, "SET search_path = apart, public");
            List<String> readInFull = new ArrayList<>();
            for (String statement : MIGRATION) {
                long before = follower.current().epoch();
                Sql.execute(client, statement);
                requireCurrent(follower, "apart", statement);
                if (cluster.shard(0).value("SELECT drover.changed_since(" + before + ", '{}')") == null) {
                    readInFull.add(statement);
                }
            }
            assertThat(readInFull).containsExactly("SELECT drover.trust_unique('by_id')");

            Sql.execute(client, "SET search_path = together, public", "BEGIN");
            Sql.execute(client, MIGRATION.toArray(String[]::new));
            Sql.execute(client, "COMMIT");
            requireCurrent(follower, "together", "COMMIT");
            assertThat(onEachShard(SAFEGUARDS.formatted("together")))
                    .isEqualTo(onEachShard(SAFEGUARDS.formatted("apart")));

            for (String statement : List.of("CREATE TABLE _lines (a int)", "DROP TABLE purchases CASCADE")) {
                Sql.execute(client, statement);
                requireCurrent(follower, "together", statement);
            }
        }
    }

    private void requireCurrent(Catalog follower, String schema, String after) throws SQLException {
        ClusterState state = follower.current();
        assertThat(follower.refresh().schema()).as(after).isSameAs(state.schema());
        Shard last = state.map().shards().getLast();
        assertThat(cluster.shard(SHARDS - 1).column(OIDS.formatted(schema)))
                .as(after)
                .map(oid -> "" + state.oids(last).toHome(Integer.parseInt(oid)))
                .isEqualTo(cluster.shard(0).column(OIDS.formatted(schema)));
    }

    @Test
    void onlyItsOwnRoleCanSayWhatAnAnnouncedTransactionChanged() throws SQLException {
        router.execute("CREATE ROLE other LOGIN PASSWORD 'test-only-secret'");
        String announced = cluster.shard(0).value("SELECT drover.announce(pg_current_xact_id(), '{}')");
        cluster.shard(0)
                .as("other", "test-only-secret")
                .execute("SELECT drover.publish_change('{}', '{" + announced + "}')");
        assertThat(cluster.shard(0).value("SELECT drover.changed_since(%1$s, '{%1$s}')".formatted(announced)))
                .isNull();
    }
}
