package dev.drover.acceptance.observe;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.acceptance.commands.Cli;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.acceptance.harness.TestServer;
import dev.drover.operations.JobRunner;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** postgres_fdw both ways. In the database "outside", schema drover_side is the cluster and plain_side the oracle. */
class ForeignTablesTest {
    private static final String[] TABLES = {
        "CREATE TABLE customers (id bigint PRIMARY KEY, name text, region int)",
        "CREATE TABLE orders (customer_id bigint, id int, total numeric, PRIMARY KEY (customer_id, id))",
        "CREATE TABLE regions (id int PRIMARY KEY, name text)",
        "SELECT create_distributed_table('customers', 'id')",
        "SELECT create_distributed_table('orders', 'customer_id', colocate_with => 'customers')",
        "SELECT create_reference_table('regions')",
        "INSERT INTO regions SELECT n, 'region ' || n FROM generate_series(0, 3) n",
        "INSERT INTO customers SELECT n, 'customer ' || n, n % 4 FROM generate_series(1, 150) n",
        "INSERT INTO orders SELECT n % 150 + 1, n, n * 1.5 FROM generate_series(1, 600) n",
        "ANALYZE customers, orders, regions"
    };

    private static TestCluster cluster;
    private static TestServer third;
    private static Endpoint outside;

    @BeforeAll
    static void start() throws Exception {
        cluster = TestCluster.start(2);
        cluster.onBoth(TABLES);
        third = TestServer.lease();
        outside = third.createDatabase("outside");
        allowForeignServers(third.superuser("outside"));
        allowForeignServers(cluster.server(0).superuser("app"));
        allowForeignServers(cluster.server(1).superuser("app"));
        link(outside, "drover_side", cluster.router(), "customers, orders, regions");
        outside.execute("ALTER SERVER drover_side OPTIONS (use_remote_estimate 'true')");
        link(outside, "plain_side", cluster.oracle(), "customers, orders, regions");
        outside.execute(
                "CREATE TABLE ratings (customer_id bigint, stars int)",
                "INSERT INTO ratings SELECT n, n % 5 FROM generate_series(1, 150, 7) n",
                "CREATE TABLE audit (note text COLLATE \"C\" NOT NULL DEFAULT 'it''s', twice text GENERATED ALWAYS AS (note || note) STORED)");
        link(cluster.router(), "far", outside, "ratings, audit");
        link(cluster.oracle(), "far", outside, "ratings, audit");
    }

    private static void allowForeignServers(Endpoint superuser) throws SQLException {
        superuser.execute("CREATE EXTENSION postgres_fdw", "GRANT USAGE ON FOREIGN DATA WRAPPER postgres_fdw TO admin");
    }

    private static void link(Endpoint from, String name, Endpoint to, String tables) throws SQLException {
        if (from.equals(cluster.oracle())) {
            allowForeignServers(from.as(TestServer.SUPERUSER, TestServer.PASSWORD));
        }
        from.execute(
                "CREATE SERVER %s FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '%s', port '%d', dbname '%s')"
                        .formatted(name, to.host(), to.port(), to.database()),
                "CREATE USER MAPPING FOR CURRENT_USER SERVER %s OPTIONS (user '%s', password '%s')"
                        .formatted(name, to.user(), to.password()),
                "CREATE SCHEMA " + name,
                "IMPORT FOREIGN SCHEMA public LIMIT TO (%s) FROM SERVER %s INTO %s OPTIONS (import_default 'true')"
                        .formatted(tables, name, name));
    }

    @AfterAll
    static void stop() throws Exception {
        cluster.close();
        third.close();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT * FROM @.orders WHERE customer_id = 7 ORDER BY id",
                "SELECT id, total FROM @.orders WHERE total > 100 ORDER BY id",
                "SELECT count(*), sum(total), avg(total) FROM @.orders",
                "SELECT region, count(*) FROM @.customers GROUP BY region HAVING count(*) > 37 ORDER BY region",
                "SELECT c.name, o.total FROM @.customers c JOIN @.orders o ON o.customer_id = c.id WHERE o.id < 9 ORDER BY o.id",
                "SELECT sum(total), max(r.id) FROM @.orders o JOIN @.customers c ON o.id = c.id JOIN @.regions r ON r.id = region",
                "SELECT id FROM @.orders ORDER BY total DESC LIMIT 3 OFFSET 2"
            })
    void aQueryIsPushedToDroverWhole(String query) throws SQLException {
        String through = query.replace("@", "drover_side");
        try (Connection connection = outside.connect()) {
            // Where to join is otherwise a close call between costs, which versions make differently.
            Sql.execute(connection, "SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_nestloop = off");
            assertThat(Sql.rows(connection, through))
                    .isNotEmpty()
                    .isEqualTo(outside.rows(query.replace("@", "plain_side")));
            assertThat(Sql.column(connection, "EXPLAIN (COSTS OFF) " + through))
                    .filteredOn(line -> line.contains("Foreign Scan"))
                    .hasSize(1);
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "INSERT INTO @.orders SELECT n, 1000 + n, n FROM generate_series(1, 30) n",
                "INSERT INTO @.orders VALUES (2, 1, 0), (3, 2000, 0) ON CONFLICT DO NOTHING",
                "UPDATE @.orders SET total = total + 1 WHERE id % 3 = 0",
                "UPDATE @.orders o SET total = 0 FROM @.customers c WHERE c.id = o.customer_id AND region = 1",
                "DELETE FROM @.orders WHERE total < 50",
                "DELETE FROM @.orders WHERE customer_id = 4 AND id < 200 + floor(random()) RETURNING *",
                "UPDATE @.customers SET name = current_user WHERE id = 1; UPDATE @.customers SET name = user WHERE id = 2",
                "UPDATE @.regions SET name = current_user",
                "UPDATE @.orders SET total = 3 + floor(random()) WHERE customer_id = 9",
                "SAVEPOINT a; DELETE FROM @.orders; ROLLBACK TO a; DELETE FROM @.orders WHERE id = 5",
                "TRUNCATE @.orders",
                "ANALYZE @.orders",
                "ALTER SERVER @ OPTIONS (batch_size '10');"
                        + " INSERT INTO @.orders SELECT id, 3000, 1 FROM @.customers WHERE region = 2"
            })
    void aWriteThroughAForeignTableIsAsOnOneServer(String write) throws SQLException {
        assertThat(ordersAfter(write, "drover_side")).isEqualTo(ordersAfter(write, "plain_side"));
    }

    @Test
    void estimatesCoverAllShards() throws SQLException {
        cluster.router().execute("ANALYZE orders");
        for (String order : List.of("", "ORDER BY total")) {
            assertThat(outside.column("EXPLAIN SELECT * FROM drover_side.orders " + order)
                            .getFirst())
                    .contains("rows=600 ");
        }
    }

    @Test
    void aWriteByCtidToSeveralKeysIsRefused() {
        assertThatThrownBy(() -> ordersAfter("DELETE FROM @.orders WHERE id < 40 + floor(random())", "drover_side"))
                .hasFieldOrPropertyWithValue("SQLState", "0A000")
                .hasMessageContaining("ctid");
    }

    private static List<List<String>> ordersAfter(String write, String side) throws SQLException {
        try (Connection connection = outside.connect()) {
            Sql.execute(connection, "BEGIN", write.replace("@", side));
            return Sql.rows(connection, """
                    SELECT * FROM @.customers c JOIN @.regions r ON r.id = region LEFT JOIN @.orders o ON customer_id = c.id
                    ORDER BY c.id, o.id""".replace("@", side));
        }
    }

    @Test
    void aCommitOutsideCommitsOnEveryShard() throws SQLException {
        String insert = "INSERT INTO @.customers SELECT n, 'new', 9 FROM generate_series(1001, 1020) n";
        outside.execute(insert.replace("@", "drover_side"));
        assertThat(cluster.router().column("DELETE FROM customers WHERE region = 9 RETURNING id"))
                .hasSize(20);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT * FROM far.ratings ORDER BY 1",
                "SELECT name, stars FROM customers c JOIN far.ratings r ON r.customer_id = c.id ORDER BY id",
                "SELECT stars, sum(total) FROM orders LEFT JOIN far.ratings USING (customer_id) GROUP BY 1 ORDER BY 1",
                "SELECT count(*) FROM orders WHERE customer_id IN (SELECT customer_id FROM far.ratings WHERE stars > 2)",
                "SELECT name, stars FROM customers JOIN far.ratings ON customer_id = id WHERE id = 8",
                "SELECT name, stars FROM customers JOIN far.ratings ON customer_id = id WHERE id = 15",
                "SELECT count(*) FROM regions, far.ratings WHERE id = stars"
            })
    void aForeignTableOnTheHomeShardIsQueriedAndJoined(String query) throws SQLException {
        assertThat(cluster.router().rows(query))
                .isNotEmpty()
                .isEqualTo(cluster.oracle().rows(query));
    }

    @Test
    void readingAForeignTableGoesWithWritingEveryShard() throws SQLException {
        String update = "UPDATE customers SET name = name || '*' WHERE id IN (SELECT customer_id FROM far.ratings)";
        cluster.onBoth(update);
        String names = "SELECT name FROM customers ORDER BY id";
        assertThat(cluster.router().column(names)).isEqualTo(cluster.oracle().column(names));
    }

    @Test
    void writingAForeignTableAndAnotherShardIsRefused() throws SQLException {
        String away = cluster.shard(1).value("SELECT min(id) FROM customers");
        String atHome = cluster.shard(0).value("SELECT min(id) FROM customers");
        cluster.router()
                .execute(
                        "CREATE FUNCTION note() RETURNS void LANGUAGE sql AS $$ INSERT INTO far.audit VALUES ('no') $$");
        for (String transaction : List.of(
                "BEGIN; INSERT INTO far.audit VALUES ('no'); UPDATE customers SET region = 77 WHERE id = %s; COMMIT",
                "BEGIN; UPDATE customers SET region = 77 WHERE id = %s; SELECT note(); COMMIT",
                "WITH gone AS (UPDATE customers SET region = 77 WHERE id = %s RETURNING name) INSERT INTO far.audit TABLE gone")) {
            assertThatThrownBy(() -> cluster.router().execute(transaction.formatted(away)))
                    .hasFieldOrPropertyWithValue("SQLState", "0A000")
                    .hasMessageContaining("foreign table");
        }
        assertThat(cluster.router().value("SELECT count(*) FROM customers WHERE region = 77"))
                .isEqualTo("0");
        cluster.router()
                .execute(
                        "BEGIN",
                        "UPDATE customers SET region = region WHERE id = " + atHome,
                        "INSERT INTO far.audit SELECT count(*) FROM customers WHERE id <= 150",
                        "COMMIT");
        assertThat(outside.column("TABLE audit")).containsExactly("150");
    }

    @Test
    void aShardCanBeAdded() throws Exception {
        try (TestServer server = TestServer.lease();
                JobRunner jobs = Cli.runJobs(cluster.shard(0))) {
            Endpoint added = server.createDatabase("app");
            allowForeignServers(server.superuser("app"));
            Cli cli = new Cli(cluster.router());
            cli.run("shard add s3", added.url()).orFail();
            assertThat(definitions(added, "--schema-only", "--schema=far")).contains("FOREIGN TABLE far.ratings");
            cli.run("shard remove s3").orFail();
        }
    }

    @Test
    void everyShardHasTheSameDefinitionsAndOnlyHomeAnalyzes() throws Exception {
        String[] farSchema = {"--schema-only", "--schema=far"};
        assertThat(definitions(cluster.shard(1), farSchema))
                .contains("COLLATE", "DEFAULT 'it''s'", "GENERATED ALWAYS", "column_name 'note'")
                .isEqualTo(definitions(cluster.shard(0), farSchema));
        cluster.router().execute("ANALYZE far.ratings");
        assertThat(cluster.router().value("SELECT reltuples FROM pg_class WHERE relname = 'ratings'"))
                .isEqualTo("22");
    }

    private static String definitions(Endpoint shard, String... options) throws Exception {
        return shard.client("pg_dump").with(options).run().orFail().out().replaceAll("\\\\(un)?restrict .*", "");
    }

    @Test
    void aForeignTableStaysOnTheHomeShard() {
        for (String call : List.of(
                "create_distributed_table('far.ratings', 'customer_id')", "create_reference_table('far.ratings')")) {
            assertThatThrownBy(() -> cluster.router().execute("SELECT " + call))
                    .hasMessageContaining("ratings")
                    .extracting("SQLState")
                    .isIn("0A000", "42809");
        }
    }
}
