package dev.drover.acceptance.skew;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.ShortWait;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.router.Router;
import dev.drover.router.RouterConfig;
import dev.drover.router.login.DatabaseUrl;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class KeyLoadTest {
    private TestCluster cluster;
    private Connection home;

    @BeforeAll
    void start() throws Exception {
        cluster = TestCluster.start(2, 2);
        home = cluster.shard(0).connect();
        cluster.router()
                .execute(
                        "CREATE TABLE accounts (account_id bigint PRIMARY KEY, balance int)",
                        "SELECT create_distributed_table('accounts', 'account_id')",
                        "INSERT INTO accounts SELECT g, 0 FROM generate_series(1, 100) g");
    }

    @AfterAll
    void stop() throws Exception {
        home.close();
        cluster.close();
    }

    @Test
    void aKeysRequestsWritesAndRowsAreMergedOverRoutersAndProtocols() throws Exception {
        try (Connection first = cluster.router(0).connect();
                Connection second = cluster.router(1).connect();
                PreparedStatement update =
                        second.prepareStatement("UPDATE accounts SET balance = 1 WHERE account_id = ?")) {
            for (int i = 0; i < 30; i++) {
                Sql.rows(first, "SELECT * FROM accounts, generate_series(1, 2) WHERE account_id = '007'");
            }
            for (int i = 0; i < 10; i++) {
                update.setLong(1, 7);
                update.addBatch();
            }
            update.executeBatch();
        }

        Await.until(() -> Sql.rows(home, """
                SELECT round(requests * t), round(writes * t), round(rows * t), bytes > 0,
                       slot = (drover.locate('accounts', 7)).slot,
                       (SELECT round(requests * t) >= 40 FROM drover.slot_load s WHERE s.slot = k.slot),
                       (SELECT round(requests * t) >= 40 AND p99_ms > 0 FROM drover.shard_load
                        WHERE shard = (drover.locate('accounts', 7)).shard)
                FROM drover.key_load k, drover.seconds_reported('1 minute') t WHERE key = '7'
                """), List.of(List.of("40", "10", "70", "t", "t", "t", "t")));
    }

    @Test
    void aWaitForARowIsPutDownToItsKeyAndTable() throws Exception {
        String update = "UPDATE accounts SET balance = balance + 1 WHERE account_id = 9";
        try (Connection holder = cluster.router(0).connect()) {
            Sql.execute(holder, "BEGIN", update);
            FutureTask<Boolean> waiter = new FutureTask<>(() -> {
                cluster.router(1).execute(update);
                return true;
            });
            Thread.startVirtualThread(waiter);

            Await.until(
                    () -> Sql.rows(home, "SELECT key, locked_table FROM drover.key_load WHERE lock_waits > 0"),
                    List.of(List.of("9", "accounts")));
            Await.until(() -> verdict("9", "salted counter"), List.of("contended row"));

            Sql.execute(holder, "COMMIT");
            waiter.get();
        }
    }

    @Test
    void aKeyWithMostOfTheBytesIsLargeAndIsToBeSplit() throws Exception {
        String key = Sql.value(home, "SELECT min(g) FROM generate_series(500, 600) g WHERE drover.slot_of(g) < 2048");
        cluster.router()
                .execute(
                        "CREATE TABLE files (folder int, body text)",
                        "SELECT create_distributed_table('files', 'folder')");
        Sql.execute(
                home,
                "INSERT INTO files SELECT " + key + ", repeat('x', 1000) FROM generate_series(1, 2000)",
                "SELECT drover.claim_size_surveys()",
                "SELECT drover.record_size_survey(0, drover.survey_sizes()::jsonb, 0)");

        assertThat(verdict(key, "tenant split")).containsExactly("large");
    }

    private List<String> verdict(String key, String remedy) throws SQLException {
        return Sql.column(
                home, "SELECT kind FROM drover.hot_keys WHERE key = '%s' AND remedy ~ '%s'".formatted(key, remedy));
    }

    @Test
    void anOrdinaryRoleSeesNoKeysAndSetsNoLimits() throws Exception {
        cluster.router().execute("CREATE ROLE clerk LOGIN PASSWORD 'clerk-secret'");
        Endpoint clerk = cluster.shard(0).as("clerk", "clerk-secret");

        assertThat(clerk.column("SELECT shard FROM drover.shard_load")).containsExactly("s1", "s2");
        for (String sql : List.of(
                "SELECT * FROM drover.key_load",
                "SELECT * FROM drover.key_load_over('1 hour')",
                "SELECT drover.limit_key('accounts', '1', 1)")) {
            assertThatThrownBy(() -> clerk.execute(sql)).hasMessageContaining("permission denied");
        }
    }

    @Test
    void oneKeyLeavesOthersAPartOfThePool() throws Exception {
        String neighbour = Sql.value(home, """
                SELECT min(g) FROM generate_series(21, 100) g
                WHERE (drover.locate('accounts', g)).shard = (drover.locate('accounts', 20)).shard""");
        List<Connection> flood = new ArrayList<>();
        try (Router router = smallRouter()) {
            Endpoint way = wayInto(router);
            for (int i = 0; i < 3; i++) {
                flood.add(way.connect());
                Sql.execute(flood.getLast(), "BEGIN", "SELECT * FROM accounts WHERE account_id = 20");
            }

            assertOver("share of the pool", router, way, "UPDATE accounts SET balance = 0 WHERE account_id = 20");
            way.execute("UPDATE accounts SET balance = 0 WHERE account_id = " + neighbour);

            Sql.execute(flood.getFirst(), "COMMIT");
            way.execute("UPDATE accounts SET balance = 0 WHERE account_id = 20");
        } finally {
            for (Connection connection : flood) {
                connection.close();
            }
        }
    }

    @Test
    void limitsHoldBackTheirKeyAloneUntilTheyAreLifted() throws Exception {
        cluster.router()
                .execute(
                        "SELECT drover.limit_key('accounts', '011', concurrency => 1)",
                        "SELECT drover.limit_key('accounts', '12', per_second => 0.01)");
        try (Router router = smallRouter()) {
            Endpoint way = wayInto(router);
            try (Connection inside = way.connect()) {
                Sql.execute(inside, "BEGIN", "SELECT * FROM accounts WHERE account_id = 11");
                assertOver("limit", router, way, "SELECT * FROM accounts WHERE account_id = 11");
                way.execute("SELECT * FROM accounts WHERE account_id = 13");
                Sql.execute(inside, "SELECT * FROM accounts WHERE account_id = 11", "COMMIT");
            }
            way.execute("SELECT * FROM accounts WHERE account_id = 11");

            String rated = "SELECT * FROM accounts WHERE account_id = 12";
            way.execute(rated);
            assertOver("limit", router, way, rated);
            way.execute("SELECT drover.limit_key('accounts', '12')");
            Await.until(() -> catchThrowableOfType(SQLException.class, () -> way.execute(rated, rated)), null);
        }
    }

    private Router smallRouter() {
        return Router.start(RouterConfig.of(DatabaseUrl.parse(cluster.shard(0).url()))
                .withThreads(1)
                .withPool(4, Duration.ofSeconds(30)));
    }

    private Endpoint wayInto(Router router) {
        Endpoint like = cluster.router();
        return new Endpoint(router.listen(like.host(), 0).getPort(), like.database(), like.user(), like.password());
    }

    private static void assertOver(String what, Router router, Endpoint way, String sql) throws SQLException {
        try (Connection client = way.connect()) {
            ShortWait.during(
                    router,
                    () -> assertThatThrownBy(() -> Sql.execute(client, sql))
                            .hasFieldOrPropertyWithValue("SQLState", "53300")
                            .hasMessageContaining("is over its " + what));
        }
    }
}
