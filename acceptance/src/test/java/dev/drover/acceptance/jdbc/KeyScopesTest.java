package dev.drover.acceptance.jdbc;

import static dev.drover.acceptance.jdbc.Application.column;
import static dev.drover.acceptance.jdbc.Application.execute;
import static dev.drover.acceptance.jdbc.Application.fails;
import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.jdbc.ContainerScopes;
import dev.drover.jdbc.DroverDataSource;
import dev.drover.jdbc.KeyScope;
import dev.drover.jdbc.ProxyDriver;
import dev.drover.jdbc.Shards;
import java.io.StringWriter;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.postgresql.PGConnection;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class KeyScopesTest {
    private static final String CUSTOMERS = "SELECT DISTINCT customer FROM orders ORDER BY 1";
    private static final List<String> ALL =
            IntStream.rangeClosed(1, 9).mapToObj(Integer::toString).toList();

    private final List<Named<DataSource>> sources = new ArrayList<>();
    private TestCluster cluster;
    private Application app;
    private Shards shards;

    @BeforeAll
    void start() throws Exception {
        cluster = TestCluster.start(2);
        Endpoint admin = cluster.router();
        app = Application.create(
                cluster,
                new DroverDataSource(Application.url("postgresql", admin), admin.user(), admin.password()),
                "shop");
        app.throughProxy()
                .execute(
                        "CREATE TABLE orders (customer bigint, id int, note text, PRIMARY KEY (customer, id))",
                        "SELECT create_distributed_table('orders', 'customer')",
                        "INSERT INTO orders SELECT c, 1 FROM generate_series(1, 9) c",
                        "CREATE TABLE tags (name text PRIMARY KEY)",
                        "SELECT create_distributed_table('tags', 'name')",
                        "INSERT INTO tags VALUES ('it''s \\ é😀'), ('plain')");
        sources.add(Named.of("in-process", app.dataSource()));
        sources.add(Named.of("in-process, pooled", app.pool(app.url(), 1)));
        sources.add(Named.of(
                "proxy, simple queries",
                new DroverDataSource(app.proxyUrl() + "?preferQueryMode=simple", app.role(), app.password())));
        sources.add(Named.of("proxy, pooled", proxyPool(app.proxyUrl())));
        shards = Shards.on(sources.getFirst().getPayload()).keyspace("orders");
    }

    @AfterAll
    void stop() throws Exception {
        for (Named<DataSource> source : sources) {
            ((AutoCloseable) source.getPayload()).close();
        }
        cluster.close();
    }

    List<Named<DataSource>> sources() {
        return sources;
    }

    @ParameterizedTest(autoCloseArguments = false)
    @MethodSource("sources")
    void aScopeEndsWithItsWorkHoweverThatEnds(DataSource source) throws Exception {
        assertThat(shards.forKey(3L, () -> column(source, CUSTOMERS))).containsExactly("3");
        assertThat(column(source, CUSTOMERS)).isEqualTo(ALL);

        fails("42501", () -> shards.forKey(4, () -> execute(source, "INSERT INTO orders VALUES (5, 2)")));
        assertThat(KeyScope.current()).isEmpty();
        assertThat(column(source, CUSTOMERS)).isEqualTo(ALL);
        assertThat(shards.keyspace("tags").forKey("it's \\ é😀", () -> column(source, "TABLE tags")))
                .containsExactly("it's \\ é😀");
    }

    @ParameterizedTest(autoCloseArguments = false)
    @MethodSource("sources")
    void aWriteThatIsItsOwnTransactionIsCommitted(DataSource source) throws Exception {
        for (String write : List.of("UPDATE orders SET note = '%s'", "/* tagged */ UPDATE orders SET note = '%s'")) {
            String note = UUID.randomUUID().toString();
            shards.forKey(6, () -> execute(source, write.formatted(note)));
            assertThat(column(source, "SELECT customer FROM orders WHERE note = '" + note + "'"))
                    .containsExactly("6");
        }
        execute(source, "UPDATE orders SET note = NULL WHERE customer = 6");
        try (Connection listener = cluster.shard(0).connect()) {
            Sql.execute(listener, "LISTEN scoped");
            shards.forKey(6, () -> execute(source, "NOTIFY scoped"));
            assertThat(listener.unwrap(PGConnection.class).getNotifications(30_000))
                    .hasSize(1);
        }
    }

    @ParameterizedTest(autoCloseArguments = false)
    @MethodSource("sources")
    void itAppliesToWhatWasOpenedBeforeIt(DataSource source) throws Exception {
        try (Connection connection = source.getConnection();
                PreparedStatement byId = connection.prepareStatement("SELECT sum(customer) FROM orders WHERE id = ?")) {
            PGConnection driver = connection.unwrap(PGConnection.class);
            byId.setInt(1, 1);
            for (int key = 1; key <= 9; key++) {
                assertThat(shards.forKey(key, () -> number(byId))).isEqualTo(key);
                assertThat(number(byId)).isEqualTo(45);
            }
            assertThat(shards.forKey(5, () -> Sql.value(connection, "SELECT current_setting('drover.key')")))
                    .isEqualTo("5");
            assertThat(shards.forKey(5, () -> Sql.value(connection, "SHOW drover.key")))
                    .isEqualTo("5");
            assertThat(Sql.value(connection, "SELECT coalesce(current_setting('drover.key', true), '')"))
                    .isEmpty();
            shards.forKey(5, () -> Sql.execute(connection, "VACUUM tags"));
            StringWriter copied = new StringWriter();
            shards.forKey(7, () -> driver.getCopyAPI().copyOut("COPY (" + CUSTOMERS + ") TO STDOUT", copied));
            driver.getCopyAPI().copyOut("COPY (SELECT count(*) FROM orders WHERE id = 1) TO STDOUT", copied);
            assertThat(copied).hasToString("7\n9\n");
        }
    }

    @ParameterizedTest(autoCloseArguments = false)
    @MethodSource("sources")
    void aTransactionKeepsToOneScope(DataSource source) throws Exception {
        try (Connection connection = source.getConnection()) {
            connection.setAutoCommit(false);
            shards.forKey(1, () -> Sql.execute(connection, "UPDATE orders SET note = 'lost'"));
            fails("25001", () -> shards.forKey(2, () -> Sql.column(connection, CUSTOMERS)));
            connection.rollback();

            shards.forKey(1, () -> Sql.column(connection, CUSTOMERS));
            fails("25001", () -> Sql.column(connection, CUSTOMERS));
            connection.rollback();

            Sql.column(connection, CUSTOMERS);
            fails("25001", () -> shards.forKey(1, () -> Sql.column(connection, CUSTOMERS)));
            connection.rollback();

            shards.forKey(2, () -> {
                Sql.execute(connection, "SAVEPOINT s", "DELETE FROM orders", "ROLLBACK TO s", "RESET ALL");
                Sql.execute(connection, "UPDATE orders SET note = 'kept'");
            });
            connection.commit();
            assertThat(Sql.column(connection, "SELECT DISTINCT customer || note FROM orders WHERE note IS NOT NULL"))
                    .containsExactly("2kept");
        }
    }

    @ParameterizedTest(autoCloseArguments = false)
    @MethodSource("sources")
    void aBatchIsScopedThroughout(DataSource source) throws Exception {
        try (Connection connection = source.getConnection();
                PreparedStatement touch = connection.prepareStatement("UPDATE orders SET id = id WHERE id = ?")) {
            for (int i = 0; i < 600; i++) {
                touch.setInt(1, 1);
                touch.addBatch();
            }
            assertThat(shards.forKey(6, () -> touch.executeBatch())).containsOnly(1);
        }
    }

    @ParameterizedTest(autoCloseArguments = false)
    @MethodSource("sources")
    void onlyAWrappedTaskTakesItToAnotherThread(DataSource source) throws Exception {
        Callable<List<String>> read = () -> column(source, CUSTOMERS);
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            assertThat(shards.forKey(8, () -> threads.submit(read).get())).isEqualTo(ALL);
            List<Future<List<String>>> reads = ALL.stream()
                    .map(key -> threads.submit(shards.scope(key).wrap(read)))
                    .toList();
            for (int i = 0; i < ALL.size(); i++) {
                assertThat(reads.get(i).get()).containsExactly(ALL.get(i));
            }
        }
    }

    @Test
    void severalKeyspacesNeedAName() {
        DataSource source = sources.getFirst().getPayload();
        fails("22023", () -> Shards.on(source).forKey(1, () -> column(source, CUSTOMERS)));
        fails("22023", () -> shards.keyspace("nothing").forKey(1, () -> column(source, CUSTOMERS)));
        fails("22P02", () -> shards.forKey("one", () -> column(source, CUSTOMERS)));
    }

    @ParameterizedTest(autoCloseArguments = false)
    @MethodSource("sources")
    void aSourceThatFollowsScopesIsAccepted(DataSource source) throws Exception {
        assertThat(Shards.on(source).keyspace("orders").forKey(2, () -> column(source, CUSTOMERS)))
                .containsExactly("2");
    }

    @Test
    void aPoolThatWouldIgnoreScopesIsRefused() throws Exception {
        try (HikariDataSource plain = app.pool(app.proxyUrl(), 1)) {
            fails("0A000", () -> Shards.on(plain));
            // That teaches one connection, and not the pool's next.
            ContainerScopes.follow(plain.getConnection()).close();
            fails("0A000", () -> Shards.on(plain));
        }
    }

    @Test
    void aServerThatWouldIgnoreScopesIsRefused() {
        String shard = Application.url("postgresql", cluster.shard(0));
        try (DroverDataSource direct = new DroverDataSource(shard, app.role(), app.password())) {
            fails("0A000", direct::getConnection);
        }
        try (HikariDataSource pool = proxyPool(shard)) {
            fails("0A000", () -> Shards.on(pool));
        }
    }

    @Test
    void aScopeCannotBeMadeWithoutASourceThatWasChecked() {
        assertThat(KeyScope.class.getConstructors()).isEmpty();
        assertThat(Shards.class.getConstructors()).isEmpty();
    }

    private HikariDataSource proxyPool(String url) {
        HikariConfig config = app.poolConfig(url, 1);
        config.setDriverClassName(ProxyDriver.class.getName());
        return new HikariDataSource(config);
    }

    private static int number(PreparedStatement query) throws SQLException {
        try (ResultSet rows = query.executeQuery()) {
            assertThat(rows.next()).isTrue();
            return rows.getInt(1);
        }
    }
}
