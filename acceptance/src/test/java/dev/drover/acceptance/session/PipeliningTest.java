package dev.drover.acceptance.session;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.WireClient;
import java.io.IOException;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Many clients' short reads share a connection, and none of them can harm another by it. */
class PipeliningTest extends OnShop {
    private static final String CUSTOMER = "SELECT customer_id FROM customers WHERE customer_id = $1";
    private static final String ORDERS = "SELECT count(*) FROM orders WHERE customer_id = $1";
    private static final String KEY = "" + Twins.ON_S2;
    private static final int SHARD = 1;

    private Extra router;

    @BeforeAll
    void startOneLoopRouter() {
        router = startRouter(config -> config);
    }

    @AfterAll
    void stopRouter() {
        router.close();
    }

    private WireClient client() throws IOException {
        return WireClient.connect(router.endpoint());
    }

    private static WireClient read(WireClient client, String sql, String... values) throws IOException {
        return client.parse("", sql).bind("", "", values).execute("").sync().send();
    }

    private void runUntilPipelined(WireClient client, String sql, String... values) throws IOException {
        for (int run = 0; run < 20_000; run++) {
            long before = router.router().pipelinedReads();
            assertThat(read(client, sql, values).transcript()).noneMatch(line -> line.startsWith("Error"));
            if (router.router().pipelinedReads() > before) {
                return;
            }
        }
        throw new AssertionError("never pipelined: " + sql);
    }

    @Test
    void aReadThatCallsAStableFunctionIsPipelined() throws Exception {
        cluster.router()
                .execute(
                        "CREATE FUNCTION twice(bigint) RETURNS bigint STABLE LANGUAGE plpgsql AS 'BEGIN RETURN 2 * $1; END'");
        try (WireClient client = client()) {
            runUntilPipelined(client, "SELECT twice(customer_id) FROM customers WHERE customer_id = $1", KEY);
        }
    }

    @Test
    void eachClientGetsItsOwnAnswerUnderItsOwnSettings() throws IOException {
        String sql =
                "SELECT customer_id, timestamptz '2026-01-01 12:00+00'::text FROM customers WHERE customer_id = $1";
        List<WireClient> clients = new ArrayList<>();
        for (int i = 0; i < 40; i++) {
            clients.add(WireClient.connect(router.endpoint(), Map.of("TimeZone", i % 2 == 0 ? "UTC" : "Asia/Tokyo")));
        }
        runUntilPipelined(clients.getFirst(), sql, KEY);
        for (int round = 0; round < 50; round++) {
            for (int i = 0; i < clients.size(); i++) {
                read(clients.get(i), sql, i == round ? "not a number" : "" + (1 + i + round));
            }
            for (int i = 0; i < clients.size(); i++) {
                String time = i % 2 == 0 ? "12:00:00+00" : "21:00:00+09";
                assertThat(clients.get(i).transcript())
                        .contains(
                                i == round
                                        ? "Error ERROR 22P02"
                                        : "DataRow ['" + (1 + i + round) + "', '2026-01-01 " + time + "']");
            }
        }
        for (WireClient client : clients) {
            client.close();
        }
    }

    @Test
    void aBlockedReadAndItsCancelHoldNobodyElseUp() throws Exception {
        try (WireClient blocked = client();
                WireClient patient = client();
                WireClient other = client();
                Connection locker = cluster.shard(SHARD).connect()) {
            runUntilPipelined(other, CUSTOMER, KEY);
            runUntilPipelined(blocked, ORDERS, KEY);
            locker.setAutoCommit(false);
            Sql.execute(locker, "LOCK orders");
            read(blocked, ORDERS, KEY);
            read(patient, ORDERS, KEY);
            for (int i = 0; i < 100; i++) {
                assertThat(read(other, CUSTOMER, KEY).transcript()).contains("DataRow ['" + KEY + "']");
            }
            awaitBackends(SHARD, "wait_event_type = 'Lock'", 2);
            read(other, CUSTOMER, KEY);
            blocked.cancel();
            assertThat(blocked.transcript()).endsWith("Error ERROR 57014", "Ready I");
            assertThat(other.transcript()).contains("DataRow ['" + KEY + "']");
            locker.rollback();
            String count = cluster.oracle().value("SELECT count(*) FROM orders WHERE customer_id = " + KEY);
            assertThat(patient.transcript()).containsOnlyOnce("DataRow ['" + count + "']");
        }
    }

    @Test
    void aClientThatStopsReadingHoldsNobodyElseUp() throws Exception {
        String sql = "SELECT repeat(name, $2) FROM customers WHERE customer_id = $1";
        try (WireClient deaf = client();
                WireClient other = client()) {
            runUntilPipelined(deaf, sql, KEY, "1");
            runUntilPipelined(other, CUSTOMER, KEY);
            int reads = 600;
            for (int i = 0; i < reads; i++) {
                deaf.parse("", sql).bind("", "", KEY, "7000").execute("").sync();
            }
            read(deaf, sql, KEY, "3000000");
            for (int i = 0; i < 2000; i++) {
                assertThat(read(other, CUSTOMER, KEY).transcript()).contains("DataRow ['" + KEY + "']");
            }
            Set<Integer> sizes = new HashSet<>();
            for (int i = 0; i <= reads; i++) {
                sizes.add(deaf.readUntil("Z").get(2).values().getFirst().length);
            }
            int name = cluster.oracle()
                    .value("SELECT name FROM customers WHERE customer_id = " + KEY)
                    .getBytes(UTF_8)
                    .length;
            assertThat(sizes).containsExactlyInAnyOrder(7000 * name, 3_000_000 * name);
        }
    }

    @Test
    void aPipelinedReadSeesItsClientsLastWrite() throws IOException {
        String tier = "SELECT tier FROM customers WHERE customer_id = $1";
        try (WireClient client = client()) {
            runUntilPipelined(client, tier, KEY);
            for (int i = 0; i < 200; i++) {
                client.query("UPDATE customers SET tier = " + i + " WHERE customer_id = " + KEY);
                read(client, tier, KEY).transcript();
                assertThat(client.transcript()).contains("DataRow ['" + i + "']");
            }
        }
    }

    @Test
    void aSimpleQueryKeepsItsAnswerAndItsErrorsOncePipelined() throws IOException {
        try (Twins twins = new Twins(router.endpoint(), cluster.oracle(), Map.of())) {
            long before = router.router().pipelinedReads();
            for (int i = 0; router.router().pipelinedReads() < before + 200; i++) {
                twins.query("SELECT name, 10 / (customer_id - 77), 'x' FROM customers WHERE customer_id = " + i % 100
                        + " AND joined > '2024-02-" + (i % 61 == 0 ? "31" : "01") + "'");
                assertThat(i).isLessThan(50_000);
            }
        }
    }
}
