package dev.drover.acceptance.session;

import static dev.drover.acceptance.session.Twins.ON_S1;
import static dev.drover.acceptance.session.Twins.ON_S2;
import static dev.drover.acceptance.session.Twins.ON_S3;
import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.WireClient;
import dev.drover.acceptance.harness.WireMessage;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Sequences of protocol messages, answered as PostgreSQL answers them. */
@Tag("versions")
class ProtocolTest extends OnShop {
    private static final String NAME = "SELECT name FROM customers WHERE customer_id = $1";
    private static final String SET_TIER = "UPDATE customers SET tier = $2 WHERE customer_id = $1";
    private static final String TIERS =
            "SELECT tier FROM customers WHERE customer_id IN (1, 2, 42) ORDER BY customer_id";

    private Twins twins;

    @BeforeEach
    void connect() throws IOException {
        twins = new Twins(cluster);
    }

    @AfterEach
    void disconnect() throws IOException {
        twins.close();
    }

    @Test
    void emptyStatements() throws IOException {
        twins.query("", " ; ;", "-- nothing");
        twins.send(
                c -> c.parse("", "").bind("", "").describePortal("").execute("").sync());
        twins.send(c -> c.parse("e", " ").describeStatement("e").sync());
        twins.send(WireClient::sync);
    }

    @Test
    void severalStatementsInOneMessageAreOneTransaction() throws IOException {
        twins.query(
                "UPDATE customers SET tier = 8 WHERE customer_id = 1; UPDATE customers SET tier = 8"
                        + " WHERE customer_id = 2; SELECT 1 / 0; SELECT 'not reached'",
                TIERS,
                "SELECT 1; SELECT name FROM customers WHERE customer_id = 2; SELECT count(*) FROM orders",
                "UPDATE customers SET tier = 9 WHERE customer_id = 1; COMMIT; SELECT nothing",
                "UPDATE customers SET tier = 7 WHERE customer_id = 2; BEGIN; UPDATE customers SET tier = 7"
                        + " WHERE customer_id = 42",
                "ROLLBACK",
                "UPDATE customers SET tier = 6 WHERE customer_id = 2; COMMIT; SELEC 1",
                "UPDATE customers SET tier = 5 WHERE customer_id = 2; COMMIT; CREATE TABEL t ()",
                "SELECT 1; VACUUM",
                "SELECT 1; SAVEPOINT a",
                TIERS);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT 'é';  SELECT nothing FROM customers WHERE customer_id = 2",
                "\n  SELECT count(nothing) FROM customers",
                "SELECT 1; SELECT FROM WHERE",
                "SELECT 'never closed"
            })
    void anErrorHasPostgresWordsAndPosition(String sql) throws IOException {
        try (WireClient postgres = WireClient.connect(cluster.oracle())) {
            WireMessage expected = postgres.query(sql).readUntil("E").getLast();
            WireMessage actual = twins.drover().query(sql).readUntil("E").getLast();
            assertThat(actual.field('M') + actual.field('P')).isEqualTo(expected.field('M') + expected.field('P'));
        }
    }

    @Test
    void messagesUpToSyncAreOneTransactionOverShards() throws IOException {
        twins.send(c -> c.parse("s", SET_TIER).sync());
        twins.send(c -> {
            for (int key : List.of(ON_S2, ON_S2, ON_S2, ON_S1, ON_S3, ON_S3)) {
                c.bind("", "s", "" + key, "11").execute("");
            }
            c.bind("", "s", "" + ON_S3, "eleven").execute("");
            c.bind("", "s", "" + ON_S3, "12")
                    .execute("")
                    .query("SELECT 'skipped'")
                    .sync();
        });
        twins.query(TIERS);
        twins.send(c -> {
            for (int i = 0; i < 3000; i++) {
                c.bind("", "s", "" + (i < 2000 ? ON_S2 : i % 50), "" + i).execute("", 1);
            }
            c.sync();
        });
        twins.query(TIERS);
    }

    @Test
    void eachSyncOfAPipelineStandsAlone() throws IOException {
        twins.send(c -> c.parse("", NAME)
                .bind("", "", "1")
                .execute("")
                .sync()
                .parse("", "SELECT 1 / $1::int")
                .bind("", "", "0")
                .execute("")
                .sync()
                .parse("", NAME)
                .bind("", "", "2")
                .describePortal("")
                .execute("")
                .sync());
        assertThat(twins.send(c -> {})).contains("Error ERROR 22012");
        assertThat(twins.send(c -> {})).contains("CommandComplete SELECT 1");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT order_id FROM orders WHERE customer_id = 1 AND order_id < $1 ORDER BY 1",
                "SELECT order_id FROM orders WHERE order_id < $1 / 4 ORDER BY 1",
                "SELECT 1 FROM orders WHERE order_id < $1 / 4",
                "SELECT product_id FROM products WHERE product_id < $1 / 4 ORDER BY 1"
            })
    void portalsAreFetchedInPartsBesideOtherWork(String sql) throws IOException {
        twins.send(c -> c.parse("", sql).flush(), "1");
        twins.send(c -> c.describeStatement("").flush(), "T");
        twins.send(c -> c.bind("", "", "41").flush(), "2");
        twins.send(c -> c.describePortal("").execute("", 3).flush(), "s");
        twins.send(c -> c.execute("", 100).sync());
        twins.send(c -> c.execute("").sync());

        twins.query("BEGIN");
        twins.send(c -> c.parse("q", sql)
                .bind("a", "q", "41")
                .execute("a", 2)
                .bind("b", "q", "41")
                .sync());
        twins.query("DELETE FROM order_items WHERE order_id < 50", "DELETE FROM orders WHERE order_id < 50");
        twins.send(c -> c.execute("b", 4).execute("a", 2).closePortal("b").sync());
        twins.send(c -> c.execute("a").execute("a").sync());
        twins.send(c -> c.bind("a", "q", "41").sync());
        twins.query("ROLLBACK");
        twins.send(c -> c.bind("", "q", "41").execute("", 1).sync());
    }

    @Test
    void binaryKeysAndResults() throws IOException {
        for (long key : List.of(ON_S1, ON_S2, ON_S3)) {
            List<byte[]> value = List.of(ByteBuffer.allocate(8).putLong(key).array());
            List<Integer> binary = List.of(WireClient.BINARY);
            twins.send(c -> c.parse("", "SELECT * FROM customers WHERE customer_id = $1")
                    .bind("", "", binary, value, binary)
                    .describePortal("")
                    .execute("")
                    .sync());
        }
    }

    @Test
    void misuseGetsPostgresErrors() throws IOException {
        twins.send(c -> c.bind("", "unknown").execute("").sync());
        twins.send(c -> c.bind("", "").sync());
        twins.send(c -> c.describeStatement("unknown").sync());
        twins.send(c -> c.describePortal("unknown").sync());
        twins.send(c -> c.closeStatement("unknown").closePortal("unknown").sync());
        twins.send(c -> c.parse("twice", NAME).sync());
        twins.send(c -> c.parse("twice", NAME).sync());
        twins.send(c -> c.bind("", "twice").execute("").sync());
        twins.send(c -> c.bind("", "twice", "one").sync());
        twins.send(c -> c.parse("", "SELECT 1; SELECT 2").sync());
        twins.send(c -> c.parse("bad", "SELECT * FROM nowhere").sync());
        twins.send(c -> c.bind("", "bad").sync());
        twins.send(c -> c.parse("", "SELECT count(*), 2 FROM orders")
                .bind("", "", List.of(), List.of(), List.of(0, 1, 0))
                .execute("")
                .sync());
        twins.send(c -> c.message('B', "", "twice", (short) 0, (short) 1, 99).sync());
        twins.send(c -> c.copyData("stray").copyDone().sync());
        twins.query("SELECT $1", "SELECT count(*) FROM orders WHERE total = $1");
    }

    @Test
    void aFailedTransactionTakesOnlyItsEnd() throws IOException {
        twins.send(c -> c.parse("n", NAME).parse("end", "ROLLBACK").sync());
        twins.query("BEGIN", "SELECT 1 / 0", "SELECT 1", "SHOW timezone", "SET timezone = 'UTC'");
        twins.send(c -> c.parse("", NAME).sync());
        twins.send(c -> c.bind("", "n", "1").execute("").sync());
        twins.send(c ->
                c.bind("", "end").execute("").bind("", "n", "1").execute("").sync());
    }

    @ParameterizedTest
    @ValueSource(strings = {"plain", "spread"})
    void copyInEitherProtocol(String table) throws Exception {
        twins.query("CREATE TABLE " + table + " (k int PRIMARY KEY, v text)");
        if (table.equals("spread")) {
            cluster.onBoth("SELECT create_distributed_table('spread', 'k')");
        }
        String copy = "COPY " + table + " FROM STDIN";
        twins.query(copy);
        twins.send(
                c -> c.copyData("1\tone\n2\tt").flush().sync().copyData("wo\n").copyDone());
        twins.send(c ->
                c.parse("", copy).bind("", "").describePortal("").execute("").sync());
        twins.send(c -> c.copyData("42\tmore\n").copyDone().sync());
        twins.query(copy);
        twins.send(c -> c.copyData("7\tlost\n").copyFail("changed my mind"));
        twins.send(c -> c.parse("", copy).bind("", "").execute("").sync());
        twins.send(c -> c.copyData("8\tlost\n1\tagain\n").copyDone().sync());
        twins.query(copy + "; SELECT count(*) FROM " + table);
        twins.send(c -> c.copyData("9\tnine\n").copyDone());
        twins.query("COPY (SELECT * FROM " + table + " ORDER BY k) TO STDOUT", "DROP TABLE " + table);
    }

    @Test
    void aPreparedStatementFollowsTheSchemaOrSaysThatItCannot() throws Exception {
        cluster.onBoth("CREATE TABLE grows (k int, v int)", "SELECT create_distributed_table('grows', 'k')");
        twins.query("INSERT INTO grows VALUES (1, 1), (2, 2)", "PREPARE in_sql AS SELECT * FROM grows ORDER BY k");
        twins.send(c -> c.parse("all", "SELECT * FROM grows WHERE k = $1")
                .parse("one", "SELECT v FROM grows WHERE k = $1")
                .bind("", "all", "1")
                .execute("")
                .sync());
        cluster.onBoth("ALTER TABLE grows ADD w int DEFAULT 3");
        twins.send(c -> c.bind("", "one", "2").execute("").sync());
        assertThat(twins.send(c -> c.bind("", "all", "2").execute("").sync())).contains("Error ERROR 0A000");
        twins.query("EXECUTE in_sql", "EXECUTE one(1 + 1)");
        twins.send(c -> c.parse("again", "SELECT * FROM grows WHERE k = $1")
                .bind("", "again", "1")
                .execute("")
                .sync());
        cluster.onBoth("DROP TABLE grows");
        twins.send(c -> c.bind("", "one", "2").execute("").sync());
    }

    @Test
    void noticesReachTheClientOnce() throws IOException {
        twins.query(
                "DO $$ BEGIN RAISE NOTICE 'hello'; END $$",
                "DROP TABLE IF EXISTS nowhere",
                "COMMIT",
                "SET LOCAL timezone = 'Asia/Tokyo'",
                "BEGIN",
                "BEGIN",
                "COMMIT AND CHAIN",
                "ROLLBACK");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT pg_sleep(60) FROM customers WHERE customer_id = 2",
                "SELECT count(*) FROM customers WHERE pg_sleep(60 + customer_id) IS NULL",
                "UPDATE customers SET tier = 99 WHERE pg_sleep(60 + customer_id) IS NULL"
            })
    void cancelAndTimeoutStopEveryShard(String sql) throws Exception {
        WireClient client = twins.drover();
        client.query(sql).send();
        awaitBackends(sql.endsWith("= 2") ? 1 : 0, "wait_event = 'PgSleep'", 1);
        client.cancel();
        assertThat(client.transcript()).endsWith("Error ERROR 57014", "Ready I");
        twins.query("SET statement_timeout = '200ms'");
        assertThat(client.query(sql).transcript()).endsWith("Error ERROR 57014", "Ready I");
        for (int shard = 0; shard < 3; shard++) {
            awaitBackends(shard, "wait_event = 'PgSleep'", 0);
        }
        // The timeout holds for RESET too, which may have to wait for a new connection.
        Await.until(() -> client.query("RESET statement_timeout").transcript().contains("Error ERROR 57014"), false);
        twins.query("RESET statement_timeout", TIERS);
    }
}
