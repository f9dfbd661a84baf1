package dev.drover.acceptance.jdbc;

import static dev.drover.acceptance.jdbc.Application.column;
import static dev.drover.acceptance.jdbc.Application.execute;
import static dev.drover.acceptance.jdbc.Application.fails;
import static dev.drover.acceptance.jdbc.Application.succeeds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.zaxxer.hikari.HikariDataSource;
import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.login.Certificate;
import dev.drover.jdbc.DroverDataSource;
import java.io.StringReader;
import java.net.SocketTimeoutException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.postgresql.PGConnection;
import org.postgresql.PGNotification;

class InProcessTest extends WithoutProxy {
    @Test
    void anOwnerMigratesAndWritesAcrossShards() throws Exception {
        assertThat(column(source, "SELECT table_name || ' ' || kind FROM drover.tables ORDER BY 1"))
                .contains("accounts distributed", "currencies reference", "entries distributed");
        assertThat(transferAndSum()).isEqualTo("4000");

        execute(source, "INSERT INTO currencies VALUES ('NOK')", "CREATE INDEX CONCURRENTLY ON accounts (note)");
        assertThat(bank.onShard(1).rows("TABLE currencies ORDER BY 1"))
                .hasSize(2)
                .isEqualTo(bank.onShard(0).rows("TABLE currencies ORDER BY 1"));
        fails(
                "DR001",
                () -> bank.onShard(0)
                        .execute("INSERT INTO accounts VALUES (" + bank.keyOn("accounts", "s2", 100) + ", 'EUR', 0)"));
        Await.until(() -> value("SELECT count(*) > 0 FROM drover.statements WHERE multi_shard_calls > 0"), "t");
    }

    @Test
    void aUniqueValueStaysUniqueOverAllShards() throws Exception {
        String claim = "UPDATE accounts SET email = 'ann@example.com' WHERE id = ";
        execute(source, claim + atHome, "GRANT SELECT (id), UPDATE (email) ON accounts TO other");
        try (DroverDataSource clerk = other.dataSource()) {
            fails("23505", () -> execute(clerk, claim + away));
            execute(clerk, "UPDATE accounts SET email = NULL WHERE id = " + atHome, claim + away);
        }
        assertThat(value("SELECT id FROM accounts WHERE email = 'ann@example.com'"))
                .isEqualTo(Long.toString(away));
    }

    @Test
    void aDroppedKeyspaceLeavesNoGuardBehind() throws Exception {
        String guards = "SELECT count(*) FROM drover.guarded_keyspace";
        String before = bank.onShard(1).value(guards);
        String create = "CREATE TABLE brief (k uuid); SELECT create_distributed_table('brief', 'k')";
        execute(source, "BEGIN", create, "ROLLBACK", create);
        assertThat(bank.onShard(1).value(guards)).isNotEqualTo(before);
        execute(source, "DROP TABLE brief");
        assertThat(bank.onShard(1).value(guards)).isEqualTo(before);
    }

    @Test
    void aRoleThatCannotReadAReferenceTableCanStillWriteIt() throws Exception {
        execute(
                source,
                "CREATE TABLE votes (choice text)",
                "SELECT create_reference_table('votes')",
                "GRANT INSERT ON votes TO other");
        try (DroverDataSource voter = other.dataSource()) {
            execute(voter, "INSERT INTO votes VALUES ('yes')");
        }
        assertThat(bank.onShard(1).column("TABLE votes")).containsExactly("yes");
    }

    @Test
    void aConnectionIsPgjdbcsOwn() throws Exception {
        String url = bank.url() + "?ApplicationName=till&options=-c%20work_mem=5MB&reWriteBatchedInserts=true";
        try (Connection connection = DriverManager.getConnection(url, bank.role(), bank.password());
                Statement sleeper = connection.createStatement()) {
            assertThat(Sql.rows(
                            connection,
                            "SELECT current_user, current_setting('application_name'), current_setting('work_mem')"))
                    .containsExactly(List.of("bank", "till", "5MB"));
            PGConnection driver = connection.unwrap(PGConnection.class);
            assertThat(driver.getCopyAPI()
                            .copyIn(
                                    "COPY entries (account) FROM STDIN",
                                    new StringReader((atHome + "\n" + away + "\n").repeat(500))))
                    .isEqualTo(1000);

            Sql.execute(connection, "LISTEN news");
            execute(source, "NOTIFY news, 'hello'");
            assertThat(driver.getNotifications(60_000))
                    .extracting(PGNotification::getParameter)
                    .containsExactly("hello");

            sleeper.setQueryTimeout(1);
            fails("57014", () -> sleeper.execute("SELECT pg_sleep(600)"));
            Thread.currentThread().interrupt();
            assertThat(Sql.value(connection, "SELECT 1 FROM pg_sleep(0.01)")).isEqualTo("1");
            assertThat(Thread.interrupted()).isTrue();
        }
    }

    @Test
    void aSocketTimeoutEndsTheWait() throws Exception {
        try (DroverDataSource impatient =
                new DroverDataSource(bank.url() + "?socketTimeout=1", bank.role(), bank.password())) {
            // The second also limits the login, which a busy machine may miss.
            Await.until(
                    () -> catchThrowable(() -> execute(impatient, "SELECT pg_sleep(30)")) instanceof SQLException e
                            && "08006".equals(e.getSQLState())
                            && e.getCause() instanceof SocketTimeoutException,
                    true);
        }
    }

    @Test
    void aDeadlockAcrossShardsIsFound() throws Exception {
        try (Connection one = source.getConnection();
                Connection two = source.getConnection();
                ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            Sql.execute(one, "BEGIN", add(atHome, 0));
            Sql.execute(two, "BEGIN", add(away, 0));
            List<Future<String>> ends = threads.invokeAll(List.of(finish(one, away), finish(two, atHome)));
            assertThat(List.of(ends.get(0).get(), ends.get(1).get())).containsExactlyInAnyOrder("done", "40P01");
        }
    }

    private static Callable<String> finish(Connection connection, long account) {
        return () -> {
            try {
                Sql.execute(connection, add(account, 0));
                return "done";
            } catch (SQLException e) {
                return e.getSQLState();
            } finally {
                Sql.execute(connection, "ROLLBACK");
            }
        };
    }

    @Test
    void connectionsShareOneRouterThatEndsWithTheLast() throws Exception {
        String routers = "SELECT count(*) FROM drover.router WHERE role = 'other'";
        Await.until(() -> value(routers), "0");
        Set<Thread> before = loops();
        try (HikariDataSource pool = other.pool(other.url(), 3);
                Connection plain = DriverManager.getConnection(other.url(), other.role(), other.password())) {
            assertThat(column(pool, routers)).containsExactly("1");
            assertThat(Sql.value(plain, routers)).isEqualTo("1");
            assertThat(loops()).anyMatch(loop -> !before.contains(loop));
            fails("28P01", () -> DriverManager.getConnection(other.url(), other.role(), "wrong"));
            source.getConnection().abort(Runnable::run);
        }
        Await.until(() -> before.containsAll(loops()), true);
        Await.until(() -> value(routers), "0");
        for (Endpoint shard : List.of(cluster.shard(0), cluster.shard(1))) {
            Await.until(() -> shard.value("SELECT count(*) FROM pg_stat_activity WHERE usename = 'other'"), "0");
        }
    }

    private static Set<Thread> loops() {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().startsWith("drover"))
                .collect(Collectors.toSet());
    }

    @Test
    void aConnectionOutlivesRestartsOfAShardAndOfTheCatalog() throws Exception {
        try (Connection connection = source.getConnection()) {
            String read = "SELECT id FROM accounts WHERE id = ";
            cluster.server(1).stop();
            assertThat(Sql.value(connection, read + atHome)).isEqualTo(Long.toString(atHome));
            assertThatThrownBy(() -> Sql.value(connection, read + away)).isInstanceOf(SQLException.class);
            cluster.server(1).start();
            Await.until(() -> succeeds(source, read + away), true);

            cluster.server(0).stop();
            assertThat(Sql.value(connection, read + away)).isEqualTo(Long.toString(away));
            assertThat(value(read + away)).isEqualTo(Long.toString(away));
            cluster.server(0).start();
            Await.until(() -> succeeds(source, "ALTER TABLE accounts ADD IF NOT EXISTS since date"), true);
            assertThat(Sql.value(connection, "SELECT count(since) FROM accounts"))
                    .isEqualTo("0");
            assertThat(transferAndSum()).isEqualTo("4000");
        }
    }

    @Test
    void theUrlsTlsSettingsHoldForEveryShard(@TempDir Path folder) throws Exception {
        Certificate certificate = Certificate.create(folder, "shard");
        String url = bank.url() + "?sslmode=verify-full&sslrootcert=" + certificate.file();
        String encrypted = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
        assertThatThrownBy(() -> DriverManager.getConnection(url, bank.role(), bank.password()))
                .hasMessageContaining("SSL");

        offerTls(0, certificate);
        try (DroverDataSource strict = new DroverDataSource(url, bank.role(), bank.password())) {
            assertThat(column(strict, encrypted)).containsExactly("t");
            assertThatThrownBy(() -> execute(strict, add(away, 0))).hasMessageContaining("s2");
            offerTls(1, certificate);
            Await.until(() -> succeeds(strict, add(away, 0)), true);
        }
    }

    private void offerTls(int shard, Certificate certificate) throws Exception {
        Path data = cluster.server(shard).log().resolveSibling("data");
        for (Path file : List.of(certificate.file(), certificate.key())) {
            Path copy = Files.copy(file, data.resolve(file.getFileName()), StandardCopyOption.REPLACE_EXISTING);
            Files.setOwner(copy, Files.getOwner(data));
        }
        cluster.server(shard)
                .restartWith(Map.of("ssl", "on", "ssl_cert_file", "shard.crt", "ssl_key_file", "shard.key"));
        Await.until(() -> succeeds(source, "SELECT count(*) FROM accounts"), true);
    }
}
