package dev.drover.acceptance.observe;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.acceptance.commands.Cli;
import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Command;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.acceptance.harness.TestServer;
import dev.drover.operations.Shadowing;
import dev.drover.router.Router;
import dev.drover.router.RouterConfig;
import dev.drover.router.login.DatabaseUrl;
import java.io.StringReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;

/** The real cluster has one shard, and its shadow rehearses two. */
class ShadowTest {
    private static final String ROWS = "SELECT * FROM accounts ORDER BY id";

    private static TestCluster real;
    private static TestCluster second;
    private static Router router;
    private static Shadowing shadowing;
    private static Endpoint admin;
    private static Endpoint app;
    private static Cli cli;

    @BeforeAll
    static void start() throws Exception {
        real = TestCluster.start(1, 0);
        second = TestCluster.start(2);
        DatabaseUrl catalog = DatabaseUrl.parse(real.shard(0).url());
        router = Router.start(RouterConfig.of(catalog));
        shadowing = new Shadowing(catalog, router);
        admin = new Endpoint(router.listen("127.0.0.1", 0).getPort(), "app", TestServer.ADMIN, TestServer.PASSWORD);
        app = admin.as("app", "app's secret");
        cli = new Cli(admin);
        admin.execute("CREATE ROLE app LOGIN PASSWORD 'app''s secret'");
        String verifier =
                real.server(0).superuser("app").value("SELECT rolpassword FROM pg_authid WHERE rolname = 'app'");
        second.router().execute("CREATE ROLE app LOGIN PASSWORD '" + verifier + "'");
        for (Endpoint each : List.of(admin, second.router())) {
            each.execute(
                    "CREATE TABLE accounts (id int PRIMARY KEY, balance int CHECK (balance >= 0), note text)",
                    "SELECT create_distributed_table('accounts', 'id')",
                    "GRANT ALL ON accounts TO app");
        }
    }

    @BeforeEach
    void fill() throws SQLException {
        for (Endpoint each : List.of(admin, second.router())) {
            each.execute("DELETE FROM accounts", "INSERT INTO accounts SELECT n, 100 FROM generate_series(1, 20) n");
        }
    }

    @AfterEach
    void stopMirroring() {
        cli.run("shadow stop").orFail();
    }

    @AfterAll
    static void stop() throws Exception {
        shadowing.close();
        router.close();
        real.close();
        second.close();
    }

    private static void mirror(String url, String options) {
        cli.run("shadow start " + options, url).orFail();
    }

    private static void awaitSummary(String columns, String expected) throws Exception {
        Await.until(() -> real.shard(0).value("SELECT concat_ws(' ', " + columns + ") FROM drover.shadow"), expected);
    }

    @Test
    void reportsOtherResultsAndRefusalsWithoutTheirValuesAndWritesNothing() throws Exception {
        second.router()
                .execute("UPDATE accounts SET note = 'private' WHERE id = 2", "DELETE FROM accounts WHERE id = 3");
        mirror(second.router().url(), "--share 1");
        try (Connection connection = app.connect();
                PreparedStatement byId = connection.prepareStatement("SELECT balance FROM accounts WHERE id = ?")) {
            for (int id = 11; id <= 20; id++) {
                byId.setInt(1, id);
                byId.executeQuery().close();
            }
            Sql.execute(
                    connection,
                    "SELECT id FROM accounts WHERE id > 3",
                    "SELECT note FROM accounts WHERE id = 2",
                    "SELECT id FROM accounts WHERE id < 5",
                    "SELECT max(ctid) FROM accounts",
                    "SELECT random()",
                    "BEGIN; UPDATE accounts SET balance = 0 WHERE id = 1; SELECT balance FROM accounts WHERE id = 1; COMMIT",
                    "SET drover.shadow = off",
                    "SELECT 'left out'");
        }
        awaitSummary("statements, different, failed, dropped_reads", "14 2 1 0");

        Command.Result report = cli.run("shadow report");
        assertThat(report.status()).isOne();
        assertThat(report.out())
                .containsPattern("other values +app +SELECT note FROM accounts WHERE id = \\?")
                .contains("rows: 4 here, 3 in the shadow", "error 0A000: Drover can't tell rows apart by ctid")
                .containsPattern("10 +0 +0 +\\d+\\.\\d+ +\\d+\\.\\d+ +app +SELECT balance")
                .doesNotContain("private", TestServer.PASSWORD);
        assertThat(second.router().value("SELECT balance FROM accounts WHERE id = 1"))
                .isEqualTo("100");
    }

    @Test
    void withWritesRandomTransactionsLeaveBothClustersEqual() throws Exception {
        mirror(second.router().url(), "--share 1 --writes");
        Random random = new Random(8);
        try (Connection connection = app.connect()) {
            for (int i = 0; i < 250; i++) {
                int id = 1 + random.nextInt(20);
                List<String> choices = List.of(
                        "BEGIN",
                        "COMMIT",
                        "COMMIT",
                        "ROLLBACK",
                        "SAVEPOINT a",
                        "ROLLBACK TO a",
                        "RELEASE a",
                        "SET LOCAL drover.key = '" + id + "'",
                        "SET TimeZone = " + random.nextInt(5),
                        "UPDATE accounts SET note = '2020-01-01 00:00Z'::timestamptz::text WHERE id = " + id,
                        "UPDATE accounts SET balance = balance * 3 % 101 WHERE id = " + id,
                        "UPDATE accounts SET balance = balance - 30 WHERE id = " + id,
                        "UPDATE accounts SET balance = balance + 7 WHERE id < " + id,
                        "SELECT sum(balance) FROM accounts",
                        ROWS);
                try {
                    Sql.execute(connection, choices.get(random.nextInt(choices.size())));
                } catch (SQLException e) {
                    assertThat(e.getSQLState()).isIn("25P01", "25P02", "3B001", "23514");
                }
            }
            Sql.execute(connection, "ROLLBACK", "INSERT INTO accounts VALUES (99, 0)");
        }
        Await.until(() -> second.router().rows(ROWS), real.shard(0).rows(ROWS));
        Await.until(
                () -> real.shard(0).value("SELECT count(*) FROM drover.shadow_statements WHERE query ~ '^INSERT'"),
                "1");
        awaitSummary("statements > 30, different, failed, dropped_writes", "t 0 0 0");
        assertThat(cli.run("shadow report").status()).isZero();
    }

    @Test
    void aWriteThatIsItsOwnTransactionIsWaitedForUntilItHasCommittedOrFailedTo() throws Exception {
        second.router().execute("""
                CREATE FUNCTION slow_check() RETURNS trigger LANGUAGE plpgsql AS $$
                BEGIN
                    PERFORM pg_sleep(0.2);
                    ASSERT NEW.balance <> 13;
                    RETURN NULL;
                END $$""", """
                CREATE CONSTRAINT TRIGGER slow_check AFTER UPDATE ON accounts INITIALLY DEFERRED
                FOR EACH ROW WHEN (NEW.id = 1) EXECUTE FUNCTION slow_check()""");
        try {
            mirror(second.router().url(), "--share 1 --writes");
            app.execute("UPDATE accounts SET balance = 7", ROWS, "UPDATE accounts SET balance = 13");
            awaitSummary("statements, different, failed, dropped_writes", "3 0 1 0");
            assertThat(second.router().column("SELECT DISTINCT balance FROM accounts"))
                    .containsExactly("7");
        } finally {
            second.router().execute("DROP FUNCTION slow_check CASCADE");
        }
    }

    @Test
    void aShareOfTheReadsIsMirroredAndAWriteThatCannotBeIsCounted() throws Exception {
        mirror(second.router().url(), "--share 0.5 --writes");
        try (Connection connection = app.connect()) {
            for (int i = 0; i < 200; i++) {
                Sql.execute(connection, "SELECT 1");
            }
            Sql.execute(connection, "BEGIN", "DELETE FROM accounts");
            connection
                    .unwrap(PGConnection.class)
                    .getCopyAPI()
                    .copyIn("COPY accounts (id) FROM STDIN", new StringReader("50\n"));
            Sql.execute(connection, "COMMIT", "INSERT INTO accounts VALUES (99, 0)");
        }
        Await.until(
                () -> real.shard(0).value("SELECT count(*) FROM drover.shadow_statements WHERE query ~ '^INSERT'"),
                "1");
        awaitSummary("statements BETWEEN 50 AND 150, dropped_writes", "t 1");
        assertThat(second.router().value("SELECT count(*) FROM accounts")).isEqualTo("21");
    }

    @Test
    void aShadowThatNeverAnswersHoldsNobodyUpAndItsQueueIsBounded() throws Exception {
        try (ServerSocket silent = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
                Connection connection = app.connect();
                PreparedStatement large = connection.prepareStatement("SELECT length(?::bytea)")) {
            mirror("postgresql://127.0.0.1:" + silent.getLocalPort() + "/app", "--share 1 --writes");
            Sql.execute(connection, "UPDATE accounts SET balance = 1");
            large.setBytes(1, new byte[4 << 20]);
            for (int i = 0; i < 20; i++) {
                large.executeQuery().close();
            }
            assertThat(Sql.value(connection, "SELECT sum(balance) FROM accounts"))
                    .isEqualTo("20");
            awaitSummary("dropped_reads >= 4, statements", "t 0");
        }
    }

    @Test
    void theRealClusterIsNeverItsOwnShadow() throws Exception {
        for (Endpoint wrong : List.of(admin, real.shard(0))) {
            mirror(wrong.url(), "--share 0 --writes");
            app.execute("UPDATE accounts SET balance = balance + 1 WHERE id = 1");
            awaitSummary("dropped_writes, problem ~ 'the URL leads to'", "1 t");
            stopMirroring();
        }
        assertThat(app.value("SELECT balance FROM accounts WHERE id = 1")).isEqualTo("102");
    }

    @Test
    void aCopyOfTheCatalogThatWasNotRestoredGetsNoTraffic() throws Exception {
        String id = "'" + router.catalog().routerId() + "'";
        second.shard(0)
                .execute("INSERT INTO drover.router (id, term, pid, seen_at) VALUES (" + id
                        + ", 0, 0, now() - interval '1 hour')");
        try {
            mirror(second.router().url(), "--share 0 --writes");
            app.execute("UPDATE accounts SET balance = 0 WHERE id = 1");
            awaitSummary("dropped_writes, problem ~ 'not set apart'", "1 t");
        } finally {
            second.shard(0).execute("DELETE FROM drover.router WHERE id = " + id);
        }
    }

    @Test
    void noLoginIsKeptAndOnlyTheAdminStartsIt() throws Exception {
        for (String url : List.of(
                "postgresql://a:b@h/d", "postgresql://h/d?password=b", "postgresql://h/d?sslmode=allow&user=a")) {
            assertThatThrownBy(() -> admin.execute("SELECT drover.start_shadow('" + url + "')"))
                    .hasMessageContaining("with no login");
        }
        assertThat(cli.run("shadow start --share 25", second.router().url()).err())
                .contains("from 0 to 1");
        for (String sql : List.of("SELECT drover.start_shadow('postgresql://h/d')", "TABLE drover.shadow_statements")) {
            assertThatThrownBy(() -> app.execute(sql)).hasMessageContaining("permission denied");
        }
        mirror(second.router().url(), "--share 1");
        assertThat(real.shard(0).value("SELECT url FROM drover.shadow_run")).doesNotContain("@");
        assertThat(cli.run("shadow start", second.router().url()).err()).contains("already");
    }
}
