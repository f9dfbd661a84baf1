package dev.drover.acceptance.commands;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestCluster;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The calls that change a table's distribution while it holds rows. */
class UndistributeTest {
    private static TestCluster cluster;
    private static Endpoint router;
    private static Endpoint home;
    private static Endpoint other;

    @BeforeAll
    static void start() throws Exception {
        cluster = TestCluster.start(2);
        home = cluster.shard(0);
        other = cluster.shard(1);
        cluster.router().execute("CREATE ROLE app LOGIN PASSWORD 'secret'", "GRANT CREATE ON SCHEMA public TO app");
        router = cluster.router().as("app", "secret");
    }

    @AfterAll
    static void stop() throws Exception {
        cluster.close();
    }

    @Test
    void tablesThatForeignKeysTieComeHomeTogether() throws Exception {
        router.execute("""
                CREATE TABLE kinds (kind int PRIMARY KEY);
                CREATE TABLE teams (team serial PRIMARY KEY, captain int, score float8, edits int DEFAULT 0,
                    kind int REFERENCES kinds ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED);
                CREATE TABLE players (team int REFERENCES teams ON DELETE CASCADE, player int, PRIMARY KEY (team, player))
                    PARTITION BY HASH (player);
                CREATE TABLE players_0 PARTITION OF players FOR VALUES WITH (MODULUS 2, REMAINDER 0);
                CREATE TABLE players_1 PARTITION OF players FOR VALUES WITH (MODULUS 2, REMAINDER 1);
                ALTER TABLE teams ADD CONSTRAINT led FOREIGN KEY (team, captain) REFERENCES players;
                COMMENT ON CONSTRAINT led ON teams IS 'a cycle';
                CREATE FUNCTION count_edit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.edits := NEW.edits + 1; RETURN NEW; END';
                CREATE TRIGGER edits BEFORE INSERT ON teams FOR EACH ROW EXECUTE FUNCTION count_edit()""");
        String schema = dump("teams|players*|kinds|teams_team_seq");
        router.execute(
                "SELECT create_reference_table('kinds'), create_distributed_table('teams', 'team'),"
                        + " create_distributed_table('players', 'team')",
                "INSERT INTO kinds VALUES (1)",
                "INSERT INTO teams (kind, score) SELECT 1, 1.0::float8 / n FROM generate_series(1, 40) n",
                "INSERT INTO players SELECT team, n FROM teams, generate_series(1, 3) n",
                "UPDATE teams SET captain = 2");
        String query = "SELECT * FROM teams JOIN players USING (team) ORDER BY team, player";
        List<List<String>> rows = router.rows(query);
        assertThat(other.value("SELECT count(*) FROM teams")).isNotEqualTo("0");

        fails(router, "0A000", "SELECT undistribute_table('kinds')");
        fails(router, "0A000", "SELECT undistribute_table('players')");
        fails(router, "0A000", "SELECT undistribute_table('players_0')");
        router.execute("BEGIN", "SELECT undistribute_table('kinds', true)", "ROLLBACK");
        assertThat(router.rows(query)).isEqualTo(rows);

        router.execute(
                "SET extra_float_digits = -5", "SELECT undistribute_table('kinds', cascade_via_foreign_keys => true)");
        assertThat(home.rows(query)).isEqualTo(rows);
        assertThat(other.value(
                        "SELECT (SELECT count(*) FROM kinds) + (SELECT count(*) FROM teams) + count(*) FROM players"))
                .isEqualTo("0");
        assertThat(dump("teams|players*|kinds|teams_team_seq")).isEqualTo(schema);
        fails(other, "DR001", "INSERT INTO kinds VALUES (2)");
        home.execute("INSERT INTO kinds VALUES (2)", "INSERT INTO teams (kind) VALUES (2)");
        assertThat(router.value("SELECT kind FROM teams ORDER BY team DESC LIMIT 1"))
                .isEqualTo("2");
        fails(router, "22023", "SELECT undistribute_table('teams')");
    }

    @Test
    void aWrongKeyCanBeChanged() throws Exception {
        router.execute(
                "CREATE TABLE events (id bigint, account text, note text)",
                "CREATE TABLE accounts (name text PRIMARY KEY)",
                "SELECT create_distributed_table('events', 'id'), create_distributed_table('accounts', 'name')",
                "INSERT INTO events SELECT n, 'a' || n % 20, NULL FROM generate_series(1, 200) n",
                "INSERT INTO accounts SELECT 'a' || n FROM generate_series(0, 19) n");
        fails(router, "23502", "SELECT alter_distributed_table('events', distribution_column => 'note')");
        fails(router, "42703", "SELECT alter_distributed_table('events', distribution_column => 'nope')");
        fails(
                router,
                "0A000",
                "BEGIN ISOLATION LEVEL REPEATABLE READ",
                "SELECT alter_distributed_table('events', 'account')");
        cluster.router().execute("CREATE ROLE stranger LOGIN PASSWORD 'secret'");
        fails(router.as("stranger", "secret"), "42501", "SELECT alter_distributed_table('events', 'account')");

        String keyspaces =
                "SELECT count(DISTINCT keyspace_id) FROM drover.tables WHERE table_name::text IN ('events', 'accounts')";
        router.execute("SELECT alter_distributed_table('events', distribution_column => 'account')");
        assertThat(router.value(keyspaces)).isEqualTo("2");
        assertThat(other.value("SELECT count(*) FROM events")).isNotIn("0", "200");
        router.execute("SELECT alter_distributed_table('events', colocate_with => 'accounts')");
        assertThat(router.value(keyspaces)).isEqualTo("1");
        assertThat(other.column("SELECT DISTINCT account FROM events ORDER BY 1"))
                .isEqualTo(other.column("SELECT name FROM accounts ORDER BY 1"));
        assertThat(router.value("SELECT sum(id) FROM events")).isEqualTo("20100");
        assertThat(router.value("SELECT count(*) FROM events WHERE account = 'a7'"))
                .isEqualTo("10");
    }

    @Test
    void anOlderMaterializedViewKeepsItsRowsAndGoesOnRefreshing() throws Exception {
        router.execute("""
                CREATE TABLE tills (till int PRIMARY KEY); SELECT create_distributed_table('tills', 'till');
                CREATE TABLE sales (till int, amount int);
                INSERT INTO sales SELECT n, n FROM generate_series(1, 10) n;
                CREATE MATERIALIZED VIEW takings (parity, "Total") AS SELECT till % 2, sum(amount) FROM sales GROUP BY 1;
                CREATE UNIQUE INDEX by_parity ON takings (parity);
                COMMENT ON COLUMN takings.parity IS 'odd or even'; GRANT SELECT ON takings TO PUBLIC;
                CREATE VIEW overall AS SELECT sum("Total") FROM takings;
                CREATE MATERIALIZED VIEW best AS SELECT max("Total") FROM takings;
                INSERT INTO sales SELECT n, 1 FROM generate_series(1, 10) n""");
        router.execute("SELECT create_distributed_table('sales', 'till')");
        assertThat(router.value("TABLE overall")).isEqualTo("55");
        router.execute("REFRESH MATERIALIZED VIEW CONCURRENTLY takings", "REFRESH MATERIALIZED VIEW best");
        assertThat(router.value("TABLE overall")).isEqualTo("65");
        assertThat(router.value("TABLE best")).isEqualTo("35");
        assertThat(dump("takings")).contains("by_parity", "odd or even", "GRANT SELECT");
    }

    @Test
    void distributingATableInUseHoldsNobodyUp() throws Exception {
        router.execute("CREATE TABLE visits (visitor int, n int)", "INSERT INTO visits VALUES (0, 0)");
        String file = home.value("SELECT pg_relation_filenode('visits')");
        FutureTask<Object> distributing =
                new FutureTask<>(() -> router.value("SELECT create_distributed_table('visits', 'visitor')"));
        try (Connection reader = home.connect();
                Connection writer = home.connect();
                Traffic traffic = new Traffic(router, 1, n -> "INSERT INTO visits VALUES (" + n + ", 0)")) {
            Sql.execute(reader, "BEGIN", "SELECT FROM visits");
            Sql.execute(writer, "BEGIN", "INSERT INTO visits VALUES (0, 1)");
            fails(router, "55P03", "SET lock_timeout = '1ms'", "SELECT create_distributed_table('visits', 'visitor')");
            Thread.startVirtualThread(distributing);
            Await.until(() -> home.value("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"), "1");
            traffic.awaitProgress();
            assertThat(distributing).isNotDone();
            Sql.execute(writer, "COMMIT");
            distributing.get();
        }
        assertThat(home.value("SELECT pg_relation_filenode('visits')")).isEqualTo(file);
    }

    private static String dump(String tables) throws Exception {
        return home.client("pg_dump")
                .with("--schema-only", "--restrict-key=k", "--table=(" + tables + ")")
                .run()
                .orFail()
                .out();
    }

    private static void fails(Endpoint where, String state, String... statements) {
        assertThatThrownBy(() -> where.execute(statements))
                .isInstanceOfSatisfying(
                        SQLException.class,
                        e -> assertThat(e.getSQLState()).as(e.getMessage()).isEqualTo(state));
    }
}
