package dev.drover.acceptance.commands;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Command;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.acceptance.harness.TestServer;
import dev.drover.operations.JobRunner;
import dev.drover.router.catalog.Installer;
import dev.drover.router.login.DatabaseUrl;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class ShardAddTest {
    private TestCluster cluster;
    private TestServer spare;
    private JobRunner serving;
    private Endpoint router;

    @BeforeEach
    void start() throws Exception {
        cluster = TestCluster.start(1);
        spare = TestServer.lease();
        serving = Cli.runJobs(cluster.shard(0));
        router = cluster.router();
    }

    @AfterEach
    void stop() throws Exception {
        serving.close();
        spare.close();
        cluster.close();
    }

    @Test
    void bringsRolesSchemaAndReferenceTables() throws Exception {
        router.execute(
                "CREATE ROLE readers",
                "CREATE ROLE app LOGIN PASSWORD 'app secret' IN ROLE readers",
                "GRANT app TO admin",
                "ALTER ROLE app SET search_path = \"Sales, EU\", public",
                "CREATE SCHEMA \"Sales, EU\"",
                "GRANT USAGE, CREATE ON SCHEMA \"Sales, EU\" TO app",
                "CREATE EXTENSION citext",
                "CREATE TYPE mood AS ENUM ('sad', 'ok')",
                "CREATE TABLE regions (id serial PRIMARY KEY, parent int REFERENCES regions, name citext, feel mood,"
                        + " twice int GENERATED ALWAYS AS (id * 2) STORED)",
                "INSERT INTO regions VALUES (2, 1, E'a\\tb', 'ok'), (1, NULL, 'Éire', NULL)",
                "SELECT create_reference_table('regions')",
                "GRANT SELECT ON regions TO readers",
                "CREATE TABLE \"Sales, EU\".sales (id int PRIMARY KEY, region int REFERENCES regions)",
                "ALTER TABLE \"Sales, EU\".sales OWNER TO app",
                "CREATE FUNCTION half(n int) RETURNS int LANGUAGE sql BEGIN ATOMIC SELECT n / 2; END",
                "GRANT CREATE ON SCHEMA public TO app",
                "CREATE TABLE local_notes AS SELECT 1 AS n");
        Endpoint added = spare.createDatabase("other name");
        try (Connection direct = cluster.shard(0).connect(Map.of("ApplicationName", "cron"))) {
            Sql.execute(direct, "SELECT");
            assertThat(add("east", added).err()).contains("reference tables", "role admin from 127.0.0.1 (cron)");
            new Cli(router)
                    .run("shard add east --dry-run --cut-off-clients", added.url())
                    .orFail();
        }
        router.execute("ALTER FUNCTION half OWNER TO app", "ALTER TABLE regions ADD CHECK (half(id) >= 0)");
        String trust = "GRANT EXECUTE ON FUNCTION drover.trusted TO app";
        assertThat(add("east", added).err()).contains("function public.half(integer)", trust);
        router.execute(trust);
        assertThat(added.value("SELECT concat(to_regclass('regions'), to_regrole('app'), to_regnamespace('drover'))"))
                .isEmpty();

        try (Connection early = router.connect()) {
            Sql.execute(early, "BEGIN ISOLATION LEVEL REPEATABLE READ", "SELECT n FROM local_notes");
            assertThat(add("east", added).orFail().out()).startsWith("Added shard east");
            assertThatThrownBy(() -> Sql.execute(early, "UPDATE regions SET name = 'stale'", "COMMIT"))
                    .isInstanceOfSatisfying(
                            SQLException.class, e -> assertThat(e.getSQLState()).isEqualTo("40001"));
        }

        assertThat(added.column("SELECT drover.untrusted_code('regions')")).isEmpty();
        router.execute("UPDATE regions SET feel = 'sad' WHERE id = 1");
        assertThat(added.rows("SELECT * FROM regions ORDER BY id"))
                .hasSize(2)
                .isEqualTo(cluster.shard(0).rows("SELECT * FROM regions ORDER BY id"));
        assertThat(added.as("app", "app secret").value("SHOW search_path")).isEqualTo("\"Sales, EU\", public");
        assertThatThrownBy(() -> added.execute("INSERT INTO local_notes VALUES (2)"))
                .hasMessageContaining("does not own");
        assertThatThrownBy(() -> added.execute("DELETE FROM regions")).hasMessageContaining("only a copy");

        Endpoint app = router.as("app", "app secret");
        app.execute(
                "SELECT create_distributed_table('sales', 'id')",
                "INSERT INTO sales SELECT n, 1 + n % 2 FROM generate_series(1, 40) n");
        assertThat(app.value("SELECT sum(half(twice)) FROM sales JOIN regions r ON r.id = region"))
                .isEqualTo("60");
        assertThat(added.column("SELECT id FROM \"Sales, EU\".sales")).isNotEmpty();
    }

    @Test
    @Tag("soak")
    void joinsWhileTheApplicationWritesAndMigrates() throws Exception {
        router.execute("""
                CREATE TABLE prices (id int PRIMARY KEY, price float8, twice float8 GENERATED ALWAYS AS (price * 2) STORED);
                CREATE TABLE tags (tag text, body json);
                INSERT INTO prices SELECT n, 1.0::float8 / n FROM generate_series(1, 5000) n;
                CREATE TABLE orders (id serial, customer int, PRIMARY KEY (customer, id));
                SELECT create_reference_table('prices'), create_reference_table('tags'),
                    create_distributed_table('orders', 'customer')""");
        Endpoint second = spare.createDatabase("app");
        try (TestServer another = TestServer.lease();
                Traffic prices = new Traffic(router, 1, n -> switch (n % 3) {
                    case 0 -> "DELETE FROM prices WHERE id = " + n;
                    case 1 -> "UPDATE prices SET price = random() WHERE id IN (1, " + n + ")";
                    default -> "INSERT INTO prices VALUES (" + -n + ", random())";
                });
                Traffic tags = new Traffic(
                        router,
                        1,
                        n -> n % 40 == 0
                                ? "TRUNCATE tags"
                                : "INSERT INTO tags VALUES ('a', '1'), ('a', '1'), ('" + n
                                        + "', NULL); DELETE FROM tags WHERE tag = '" + (n - 3) + "'");
                Traffic orders = new Traffic(router, 1, n -> "INSERT INTO orders (customer) VALUES (" + n + ")")) {
            add("s2", second).orFail();
            router.execute(
                    "CREATE TABLE carts (id serial, cart int)", "SELECT create_distributed_table('carts', 'cart')");
            Endpoint third = another.createDatabase("app");
            try (Connection migration = router.connect()) {
                FutureTask<Command.Result> adding = new FutureTask<>(() -> add("s3", third));
                // This keeps the job from copying the rows, after it has copied the schema.
                try (Connection blocker = cluster.shard(0).connect()) {
                    Sql.execute(blocker, "BEGIN", "LOCK prices IN ROW EXCLUSIVE MODE");
                    Thread.startVirtualThread(adding);
                    Await.until(
                            () -> router.column("SELECT step FROM drover.jobs WHERE id = 2"),
                            List.of("Copying reference tables"));
                    Sql.execute(migration, "ALTER TABLE carts ADD late int");
                    prices.awaitProgress();
                }
                assertThat(adding.get().orFail().err()).contains("Copying");
            }
            for (Traffic traffic : List.of(prices, tags, orders)) {
                traffic.awaitProgress();
                traffic.close();
            }
            for (String table : List.of("prices", "tags")) {
                String rows = "SELECT t::text FROM " + table + " t ORDER BY 1";
                assertThat(List.of(second.column(rows), third.column(rows)))
                        .containsOnly(cluster.shard(0).column(rows));
            }
            assertThat(third.rows("SELECT late FROM carts")).isEmpty();
            assertThatThrownBy(() -> third.execute("INSERT INTO carts (cart) VALUES (1)"))
                    .hasMessageContaining("does not own");
            assertThat(Long.parseLong(third.value("SELECT nextval('carts_id_seq')")))
                    .isGreaterThan(Long.parseLong(
                            second.value("SELECT max_value FROM pg_sequences WHERE sequencename = 'carts_id_seq'")));

            Cli cli = new Cli(router);
            assertThat(cli.run("shard remove s2").err()).contains("still owns");
            assertThat(cli.run("shard remove s1").err()).contains("It is the home shard");
            try (Traffic more = new Traffic(router, 0, n -> "UPDATE prices SET price = random() WHERE id = 1")) {
                cli.run("shard remove s3").orFail();
                assertThat(third.rows("SELECT to_regnamespace('drover'), count(*) FROM prices"))
                        .containsExactly(Arrays.asList(null, "0"));
                add("s3", third).orFail();
                more.awaitProgress();
            }
            assertThat(third.rows("SELECT * FROM prices ORDER BY id"))
                    .isEqualTo(router.rows("SELECT * FROM prices ORDER BY id"));
            cli.run("shard remove s3").orFail();
        }
    }

    @Test
    void refusesWhatDiffersAndAcceptsItOnceMended() throws Exception {
        String table = "CREATE TABLE t (n int CHECK (n > 0), note text DEFAULT '')";
        router.execute(table, "CREATE INDEX ON t (n)");
        Endpoint added = spare.createDatabase("app");
        added.execute(table.replace("> 0", "> 1"));
        assertThat(add("s2", added).err())
                .containsSubsequence(
                        "Only on the home shard:", "CREATE INDEX t_n_idx", "(n > 0)", "Only on s2:", "(n > 1)");
        assertThat(added.value("SELECT to_regnamespace('drover')")).isNull();

        added.execute("DROP TABLE t", table, "CREATE INDEX ON t (n)", "INSERT INTO t VALUES (1)");
        assertThat(add("s2", added).err()).contains("holds rows");
        assertThat(added.value("SELECT count(*) FROM t")).isEqualTo("1");

        added.execute("DELETE FROM t", "CREATE DATABASE bytewise TEMPLATE template0 LOCALE 'C'");
        assertThat(add("s2", spare.superuser("bytewise")).err()).contains("CREATE DATABASE", "ICU_LOCALE 'en-US'");

        add("s2", added).orFail();
        Command.Result again = add("s2", added);
        assertThat(again.status()).isEqualTo(1);
        assertThat(again.err()).contains("shard \"s2\" already exists");
    }

    @Test
    void takesUpAJobWhoseRunnerDied() throws Exception {
        Endpoint added = spare.createDatabase("app");
        // What a runner leaves when it dies after installing schema drover.
        Installer.install(DatabaseUrl.parse(added.url()), "s2");
        cluster.shard(0).execute("BEGIN", "SELECT drover.add_shard('s2', '" + address(added) + "')", """
                        UPDATE drover.job SET state = 'running', step = 'Copying roles', runner_pid = pg_backend_pid(),
                            claimed_at = now()""", "COMMIT");

        // Jobs run in order, so this one's answer shows the first one's result.
        assertThat(add("s2", added).err()).contains("already exists");
        assertThat(router.column("SELECT state FROM drover.jobs ORDER BY id")).containsExactly("done", "failed");
        assertThat(added.value("SELECT drover.is_home()")).isEqualTo("f");
    }

    private static String address(Endpoint database) {
        return DatabaseUrl.parse(database.url()).address().toString();
    }

    private Command.Result add(String name, Endpoint database) {
        return new Cli(router).run("shard add", name, database.url());
    }
}
