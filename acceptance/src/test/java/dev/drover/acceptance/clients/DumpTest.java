package dev.drover.acceptance.clients;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.HandMove;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestCluster;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;

@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class DumpTest extends OnClients {
    private static final List<String> RELATIONS = List.of(
            "kinds", "items", "users", "words", "orders", "events", "notes", "dear", "extra.totals", "extra.stamps");

    private Endpoint router;

    @BeforeAll
    void fill() throws Exception {
        router = cluster.router();
        for (Endpoint database : List.of(router, cluster.oracle())) {
            database.psql()
                    .input(Comparison.resource("items.sql") + Comparison.resource("dumped.sql"))
                    .run()
                    .orFail();
        }
        router.execute(
                "SELECT drover.trust_unique('orders_reference_key')",
                "CREATE SCHEMA extra",
                "CREATE TABLE extra.days (day date)",
                "SELECT create_distributed_table('extra.days', 'day', 'range', split_at => '{2024-01-01,2025-01-01}')",
                "CREATE MATERIALIZED VIEW extra.totals AS SELECT kind, sum(price) FROM items GROUP BY kind",
                "ALTER MATERIALIZED VIEW extra.totals RENAME sum TO total",
                "CREATE TABLE extra.stamps (id uuid PRIMARY KEY DEFAULT drover.uuidv7())",
                "SELECT create_distributed_table('extra.stamps', 'id')",
                "INSERT INTO extra.stamps DEFAULT VALUES");
    }

    @Test
    void theSchemaIsThatOfOnePostgresql() throws Exception {
        cluster.oracle()
                .execute("DROP FUNCTION create_distributed_table, create_reference_table, create_distributed_function");
        assertThat(schemaOf(router)).isEqualTo(schemaOf(cluster.oracle()));
    }

    @Test
    void aScriptRestoresIntoPlainPostgresql() throws Exception {
        Endpoint plain = cluster.server(1).createDatabase("restored");
        plain.psql().input(dump()).run().orFail();

        assertRestored(plain);
        assertThat(plain.value("INSERT INTO extra.stamps DEFAULT VALUES RETURNING substr(id::text, 15, 1)"))
                .isEqualTo("7");
    }

    @Test
    @Tag("soak")
    void archivesRestoreIntoAnotherClusterDistributedOrNot(@TempDir Path folder) throws Exception {
        String parallel = folder.resolve("parallel").toString();
        String custom = folder.resolve("custom").toString();
        dump("--format=directory", "--jobs=3", "--file", parallel);
        dump("--format=custom", "--file", custom);
        try (TestCluster other = TestCluster.start(2)) {
            Endpoint target = other.router();
            restore(target, parallel, "--section=pre-data");
            declare(target, "pre-data");
            restore(target, parallel, "--section=data", "--section=post-data", "--jobs=2");
            declare(target, "post-data");

            assertRestored(target);
            assertThat(target.rows("SELECT * FROM drover.declarations()"))
                    .hasSize(11)
                    .isEqualTo(router.rows("SELECT * FROM drover.declarations()"));
            assertThat(other.shard(1).value("SELECT count(*) FROM orders")).isNotEqualTo("0");

            restore(target, custom, "--clean", "--single-transaction");
            assertRestored(target);
        }
    }

    @Test
    void aSharedSnapshotHoldsOnEveryShardUntilTheSchemaChanges() throws Exception {
        String begin = "BEGIN ISOLATION LEVEL REPEATABLE READ";
        try (Connection leader = router.connect();
                Connection worker = router.connect()) {
            Sql.execute(leader, begin);
            String adopt = "SET TRANSACTION SNAPSHOT '" + Sql.value(leader, "SELECT pg_export_snapshot()") + "'";
            router.execute("UPDATE words SET uses = 2");
            Sql.execute(worker, begin, adopt);
            assertThat(Sql.value(worker, "SELECT sum(uses) FROM words")).isEqualTo("10");

            router.execute("CREATE TABLE extra.later ()");
            assertThatThrownBy(() -> Sql.execute(worker, "COMMIT", begin, adopt))
                    .hasFieldOrPropertyWithValue("SQLState", "40001");
        }
    }

    /** The moves never end. */
    @Test
    @Order(Integer.MAX_VALUE)
    void aDumpDuringMovesHasEachRowOnce() throws Exception {
        router.execute(
                "CREATE TABLE numbers (k bigint PRIMARY KEY)",
                "SELECT create_distributed_table('numbers', 'k', colocate_with => 'none')",
                "INSERT INTO numbers SELECT generate_series(1, 200)");
        HandMove.holdEveryPhase(cluster, "numbers");
        for (String form : List.of("no-comments", "inserts")) {
            Endpoint plain = cluster.server(1).createDatabase(form);
            plain.psql().input(dump("--table=numbers", "--" + form)).run().orFail();
            assertThat(plain.rows("SELECT count(*), sum(k) FROM numbers")).containsExactly(List.of("200", "20100"));
        }
    }

    @Test
    void aSettingShowsWhatDroverAdded() throws Exception {
        String twins = "SELECT count(*) FROM pg_constraint WHERE conname = 'orders_user_id_fkey_drover'";
        assertThat(router.psql("-Atq", "-c", twins, "-c", "SET drover.show_internals = true", "-c", twins)
                        .run()
                        .orFail()
                        .out()
                        .lines())
                .containsExactly("0", "1");
    }

    private void assertRestored(Endpoint copy) throws SQLException {
        for (String relation : RELATIONS) {
            String all = "SELECT * FROM " + relation;
            assertThat(copy.rows(all)).isNotEmpty().containsExactlyInAnyOrderElementsOf(router.rows(all));
        }
        for (String table : List.of("users", "orders")) {
            long highest = Long.parseLong(router.value("SELECT max(id) FROM " + table));
            assertThat(copy.column("WITH added AS (INSERT INTO " + table
                            + " (tenant) VALUES (1), (2), (42) RETURNING id) TABLE added"))
                    .allSatisfy(id -> assertThat(Long.parseLong(id)).isGreaterThan(highest));
        }
    }

    private String dump(String... options) throws IOException {
        return router.client("pg_dump")
                .env("PGAPPNAME", "nightly")
                .with(options)
                .run()
                .orFail()
                .out();
    }

    private void declare(Endpoint target, String section) throws SQLException {
        target.execute(router.column("SELECT statement FROM drover.declarations() WHERE section = '" + section + "'")
                .toArray(String[]::new));
    }

    private static void restore(Endpoint target, String archive, String... options) throws IOException {
        target.client("pg_restore")
                .with("--exit-on-error", "--dbname", target.database(), archive)
                .with(options)
                .run()
                .orFail();
    }

    private static List<String> schemaOf(Endpoint database) throws IOException {
        return database.client("pg_dump")
                .with("--schema-only", "--exclude-schema=extra")
                .run()
                .orFail()
                .out()
                .lines()
                .filter(line -> !line.matches("|--.*|\\\\(un)?restrict .*"))
                .toList();
    }
}
