package dev.drover.acceptance.session;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.ShortWait;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.WireClient;
import dev.drover.acceptance.harness.WireMessage;
import dev.drover.router.memory.MemoryEndpoint;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;

/** Bad input, full pools and lost shards get a clear error, and a bystander notices nothing. */
class LimitsTest extends OnShop {
    private static final String KEYED = "SELECT customer_id FROM customers WHERE customer_id = ";

    private Connection bystander;

    @BeforeEach
    void beginBystander() throws SQLException {
        bystander = cluster.router().connect();
        bystander.setAutoCommit(false);
        Sql.execute(bystander, "UPDATE customers SET tier = 1 WHERE customer_id = " + Twins.ON_S3);
    }

    @AfterEach
    void bystanderCommits() throws SQLException {
        assertThat(Sql.value(bystander, KEYED + Twins.ON_S3)).isEqualTo("" + Twins.ON_S3);
        bystander.commit();
        bystander.close();
    }

    private WireMessage lastWords(byte[] bytes) throws IOException {
        try (WireClient client = WireClient.connect(cluster.router())) {
            List<WireMessage> answer = client.raw(bytes).readUntil("");
            assertThat(answer).hasSize(1);
            return answer.getFirst();
        }
    }

    private static byte[] header(char type, int length) {
        return ByteBuffer.allocate(5).put((byte) type).putInt(length).array();
    }

    @Test
    void aMessagePastTheLimitIsRefusedByItsHeader() throws IOException {
        WireMessage error = lastWords(header('Q', 300 << 20));
        assertThat(error).hasToString("Error FATAL 54000");
        assertThat(error.field('M')).contains("a message of " + (300 << 20) + " bytes is past Drover's limit");
    }

    @Test
    void aClientThatIsStillSendingLearnsWhyItIsCutOff() throws Exception {
        try (Extra small = startRouter(config -> config.withClientLimits(99, 1 << 20));
                WireClient client = WireClient.connect(small.endpoint())) {
            assertThat(client.query("SELECT '" + "x".repeat(30 << 20) + "'").transcript())
                    .containsExactly("Error FATAL 54000");
        }
    }

    @Test
    void aMalformedFrameEndsOnlyItsConnection() throws IOException {
        assertThat(lastWords(header('Q', 3))).hasToString("Error FATAL 08P01");
        assertThat(lastWords(header('Q', -1))).hasToString("Error FATAL 08P01");
        assertThat(lastWords(header('?', 4))).hasToString("Error FATAL 08P01");
    }

    @Test
    void deepNestingAndBrokenTextAreErrorsOfTheStatement() throws IOException {
        try (WireClient client = WireClient.connect(cluster.router())) {
            assertThat(client.query("SELECT " + "(".repeat(10_000) + "1" + ")".repeat(10_000))
                            .transcript())
                    .containsExactly("Error ERROR 54001", "Ready I");
            assertThat(client.message('Q', new byte[] {'\'', (byte) 0xff, '\'', 0})
                            .transcript())
                    .containsExactly("Error ERROR 22021", "Ready I");
            assertThat(client.message('Q', new byte[] {'1'}).transcript())
                    .containsExactly("Error ERROR 08P01", "Ready I");
            assertThat(client.query(KEYED + 2).transcript()).contains("DataRow ['2']");
        }
    }

    @Test
    void aLargeValuePassesBothWays() throws IOException {
        String value = "x".repeat(40 << 20);
        try (WireClient client = WireClient.connect(cluster.router())) {
            client.parse("", "SELECT $1::text FROM customers WHERE customer_id = 2")
                    .bind("", "", value);
            assertThat(client.execute("").sync().readUntil("Z").get(2).values().getFirst().length)
                    .isEqualTo(value.length());
        }
    }

    /** Headers alone take the room, and the stalled clients' own router would wait long before it cut them off. */
    @Test
    void aMessageThatFindsNoRoomIsRefusedAndAStalledSenderIsCutOff() throws Exception {
        int largest = 1 << 30;
        String large = "SELECT '" + "x".repeat(1 << 20) + "' = ''";
        List<WireClient> stalled = new ArrayList<>();
        try (Extra patient = startRouter(
                        config -> config.withPool(2, Duration.ofHours(1)).withClientLimits(99, largest));
                Extra hasty = startRouter(config -> config.withPool(2, Duration.ofMillis(500)));
                WireClient client = WireClient.connect(hasty.endpoint());
                WireClient halfway = WireClient.connect(hasty.endpoint())) {
            halfway.raw(header('Q', 20_000)).send();
            for (int bytes = largest; bytes >= 1 << 19; bytes /= 2) {
                for (int i = 0; i < (bytes == largest ? 3 : 1); i++) {
                    stalled.add(WireClient.connect(patient.endpoint()));
                    stalled.getLast().raw(header('Q', bytes)).send();
                }
            }
            Await.until(() -> client.query(large).transcript(), List.of("Error ERROR 53200", "Ready I"));
            // So short a wait can also end before a connection to the shard is open.
            Await.until(() -> client.query(KEYED + 2).transcript().contains("DataRow ['2']"), true);
            assertThat(halfway.readUntil("")).singleElement().hasToString("Error FATAL 53200");

            for (WireClient other : stalled) {
                other.close();
            }
            Await.until(() -> client.query(large).transcript().contains("DataRow ['f']"), true);
        }
    }

    @Test
    void aProcessIdCancelsOnlyAClientOfTheSameRole() throws Exception {
        cluster.router().execute("CREATE ROLE stranger LOGIN PASSWORD 'test-only-secret'");
        String cancel = "SELECT pg_cancel_backend("
                + bystander.unwrap(PGConnection.class).getBackendPID() + ")";
        assertThatThrownBy(() ->
                        cluster.router().as("stranger", "test-only-secret").value(cancel))
                .hasFieldOrPropertyWithValue("SQLState", "42501");
        assertThat(cluster.router().value(cancel)).isEqualTo("t");
        assertThat(cluster.router().value("SELECT pg_cancel_backend(2000000000)"))
                .isEqualTo("f");
    }

    @Test
    void aFullPoolAndTooManyClientsAreRefusedWithTheNumbers() throws Exception {
        try (Extra small = startRouter(
                        config -> config.withPool(1, Duration.ofMinutes(1)).withClientLimits(2, 1 << 20));
                Connection holder = small.endpoint().connect();
                Connection waiter = small.endpoint().connect()) {
            holder.setAutoCommit(false);
            Sql.value(holder, KEYED + Twins.ON_S2);
            ShortWait.during(
                    small.router(),
                    () -> assertThatThrownBy(() -> Sql.value(waiter, KEYED + Twins.ON_S2))
                            .hasFieldOrPropertyWithValue("SQLState", "53300")
                            .hasMessageContainingAll("shard \"s2\"", "1 connections in use of 1"));
            assertThat(Sql.value(waiter, KEYED + Twins.ON_S1)).isEqualTo("" + Twins.ON_S1);
            assertThatThrownBy(small.endpoint()::connect).hasFieldOrPropertyWithValue("SQLState", "53300");

            // Each now holds the connection that the other needs next.
            waiter.setAutoCommit(false);
            Sql.value(waiter, KEYED + Twins.ON_S1);
            assertThat(Sql.value(holder, KEYED + Twins.ON_S1)).isEqualTo("" + Twins.ON_S1);
            assertThat(Sql.value(waiter, KEYED + Twins.ON_S2)).isEqualTo("" + Twins.ON_S2);
        }
    }

    @Test
    void aShardThatIsDownFailsOnlyItsOwnKeys() throws Exception {
        try (Connection client = cluster.router().connect();
                Connection halfway = cluster.router().connect()) {
            halfway.setAutoCommit(false);
            Sql.execute(halfway, "UPDATE customers SET name = 'half' WHERE customer_id IN (2, 42)", "SAVEPOINT a");
            cluster.server(1).kill();
            try {
                assertThatThrownBy(() -> Sql.value(client, KEYED + Twins.ON_S2)).hasMessageContaining("shard \"s2\"");
                assertThatThrownBy(() -> Sql.value(client, "SELECT count(*) FROM customers"))
                        .hasMessageContaining("shard \"s2\"");
                assertThat(Sql.value(client, KEYED + Twins.ON_S1)).isEqualTo("" + Twins.ON_S1);
                assertThatThrownBy(halfway::commit).hasMessageContaining("s2");
            } finally {
                cluster.server(1).start();
            }
            assertThat(Sql.value(client, "SELECT count(*) FROM customers WHERE name = 'half'"))
                    .isEqualTo("0");
        }
    }

    @Test
    void withTheHomeShardDownTheOthersAreStillServed() throws Exception {
        cluster.server(0).kill();
        try (Connection late = cluster.router().connect()) {
            Sql.execute(
                    late, "SET timezone = 'UTC'", "UPDATE customers SET tier = 2 WHERE customer_id = " + Twins.ON_S2);
            assertThat(Sql.value(late, "SELECT count(*) FROM products")).isEqualTo("50");
            assertThatThrownBy(() -> Sql.value(late, KEYED + Twins.ON_S1)).hasMessageContaining("shard \"s1\"");
        } finally {
            cluster.server(0).start();
        }
    }

    @Test
    void aClientInMemoryGetsTheSameRouter() throws Exception {
        try (Extra extra = startRouter(config -> config);
                MemoryEndpoint memory = new MemoryEndpoint(extra.router()::connectInMemory)) {
            Endpoint tcp = extra.endpoint();
            try (Connection inMemory = memory.open(tcp.database(), tcp.user(), tcp.password(), new Properties())) {
                for (String sql : List.of(
                        KEYED + 2,
                        "SELECT status, sum(total) FROM orders GROUP BY 1 ORDER BY 1",
                        "SELECT order_id, repeat(status, 500) FROM orders ORDER BY 1")) {
                    assertThat(Sql.rows(inMemory, sql))
                            .isEqualTo(tcp.rows(sql))
                            .isEqualTo(cluster.oracle().rows(sql));
                }
            }
            assertThatThrownBy(() -> memory.open(tcp.database(), tcp.user(), "wrong", new Properties()))
                    .hasFieldOrPropertyWithValue("SQLState", "28P01");
        }
    }

    @Test
    void noticesWaitOnTheShardForAClientThatStopsReading() throws Exception {
        String loop = "FOR i IN 1..20000 LOOP RAISE NOTICE '%', repeat('x', 10000); END LOOP";
        try (WireClient deaf = WireClient.connect(cluster.router())) {
            deaf.query("DO $$ BEGIN " + loop + "; PERFORM pg_sleep(600); END $$")
                    .send();
            awaitBackends(0, "wait_event = 'ClientWrite' AND query_start < now() - interval '3 s'", 1);
        }
    }
}
