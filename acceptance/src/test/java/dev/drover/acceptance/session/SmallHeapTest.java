package dev.drover.acceptance.session;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.WireClient;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.IntConsumer;
import java.util.function.IntFunction;
import org.junit.jupiter.api.Test;

/** The limits on what clients send and keep: the router does what is below each, and refuses what is above. */
class SmallHeapTest extends OnSmallHeap {
    private static final String UPSERT =
            "INSERT INTO t SELECT n, repeat('x', 100000) FROM generate_series(1, %d) n ON CONFLICT (k) DO UPDATE SET v = excluded.v";

    SmallHeapTest() {
        super(128);
    }

    /** Repeats a request until it fails, and returns the SQLSTATE. */
    private String firstFailure(int most, IntConsumer request) throws IOException {
        String outcome = DONE;
        for (int i = 0; i < most && outcome.equals(DONE); i++) {
            request.accept(i);
            outcome = outcome(client.sync());
        }
        return outcome;
    }

    @Test
    void tokens() throws IOException {
        assertThat(outcome(client.query("INSERT INTO t VALUES " + list(41_000, ",", k -> "(" + k + ",'v')"))))
                .isEqualTo(DONE);
        assertThat(outcome(client.query(
                        "SELECT count(*) FROM t WHERE k IN (" + list(124_000, ",", Integer::toString) + ")")))
                .isEqualTo(DONE);
        assertThat(outcome(client.query("SELECT count(*) FROM t WHERE k IN (" + "1,".repeat(2 * MB) + "1)")))
                .isEqualTo(TOO_LARGE);
        assertThat(outcome(client.query("END;".repeat(3 * MB)))).isEqualTo(TOO_LARGE);
    }

    @Test
    void largePlansAreKeptByNoIdleClientAndNoTransaction() throws IOException {
        String insert = "INSERT INTO numbered (k) VALUES " + list(25_000, ",", k -> "(" + k + ")");
        assertThat(
                        outcome(
                                client.query(
                                        "CREATE TABLE numbered (k int, id bigserial); SELECT create_distributed_table('numbered', 'k')")))
                .isEqualTo(DONE);
        List<WireClient> idle = new ArrayList<>();
        try {
            while (idle.size() < 10) {
                idle.add(WireClient.connect(router()));
                assertThat(outcome(idle.getLast().query("BEGIN"))).isEqualTo(DONE);
                assertThat(outcome(idle.getLast()
                                .parse("", insert)
                                .bind("", "")
                                .execute("")
                                .closePortal("")
                                .sync()))
                        .isEqualTo(DONE);
            }
            assertThat(outcome(idle.getLast().query("SELECT currval('numbered_id_seq')")))
                    .isEqualTo(DONE);
        } finally {
            for (WireClient other : idle) {
                other.close();
            }
        }
    }

    @Test
    void messagesJustBelowTheLimit() throws IOException {
        String value = "x".repeat(15 * MB);
        assertThat(outcome(client.query("INSERT INTO t VALUES (1, '" + value + "')")))
                .isEqualTo(DONE);
        assertThat(outcome(client.parse("", "UPDATE t SET v = $1")
                        .bind("", "", value)
                        .execute("")
                        .sync()))
                .isEqualTo(DONE);
        assertThat(outcome(client.query("SELECT count(*) FROM t WHERE v <> '" + value + "'")))
                .isEqualTo(DONE);
    }

    @Test
    void aRowOfCopyData() throws IOException {
        assertThat(copy(client, "1,\"", 14, "\"\n")).isEqualTo(DONE);
        assertThat(copy(client, "2,\"a quote that is never closed", 100, "\n")).isEqualTo(TOO_LARGE);
    }

    private static String copy(WireClient client, String start, int megabytes, String end) throws IOException {
        client.query("COPY t FROM STDIN (FORMAT csv)").readUntil("G");
        client.copyData(start);
        for (int i = 0; i < megabytes; i++) {
            client.copyData("x".repeat(MB)).send();
        }
        return outcome(client.copyData(end).copyDone());
    }

    @Test
    void rowsThatAWriteHolds() throws IOException {
        assertThat(outcome(client.query(UPSERT.formatted(70)))).isEqualTo(DONE);
        assertThat(outcome(client.query(UPSERT.formatted(1000)))).isEqualTo(TOO_LARGE);
    }

    @Test
    void preparedStatements() throws IOException {
        String padding = "x".repeat(MB);
        assertThat(firstFailure(200, i -> client.parse("s" + i, "SELECT '" + padding + i + "'")))
                .isEqualTo(TOO_LARGE);
        assertThat(outcome(client.query("DEALLOCATE ALL"))).isEqualTo(DONE);
        assertThat(firstFailure(
                        150,
                        i -> client.parse("s", "SELECT v FROM t WHERE k = 1 AND v = '" + padding + i + "'")
                                .bind("", "s")
                                .execute("")
                                .closeStatement("s")))
                .isEqualTo(DONE);
    }

    @Test
    void portals() throws IOException {
        String value = "x".repeat(MB);
        assertThat(outcome(client.query("BEGIN"))).isEqualTo(DONE);
        client.parse("s", "SELECT length($1::text)");
        assertThat(firstFailure(200, i -> client.bind("p" + i, "s", value))).isEqualTo(TOO_LARGE);
    }

    private interface Request {
        String outcome(WireClient client, int number) throws Exception;
    }

    /** All the clients stay connected until the last has its answer. */
    private List<String> atOnce(int clients, Request request) throws Exception {
        List<WireClient> crowd = new ArrayList<>();
        try (ExecutorService threads = Executors.newCachedThreadPool()) {
            List<Callable<String>> requests = new ArrayList<>();
            for (int i = 0; i < clients; i++) {
                int number = i;
                WireClient member = WireClient.connect(router());
                crowd.add(member);
                requests.add(() -> request.outcome(member, number));
            }
            List<String> outcomes = new ArrayList<>();
            for (Future<String> outcome : threads.invokeAll(requests)) {
                outcomes.add(outcome.get());
            }
            for (WireClient member : crowd) {
                assertThat(outcome(member.query("ROLLBACK; DEALLOCATE ALL"))).isEqualTo(DONE);
            }
            return outcomes;
        } finally {
            for (WireClient member : crowd) {
                member.close();
            }
        }
    }

    @Test
    void largeMessagesOfManyClientsTakeTurns() throws Exception {
        String value = "x".repeat(12 * MB);
        assertThat(atOnce(24, (member, k) -> switch (k % 3) {
                    case 0 -> outcome(member.query("INSERT INTO t VALUES (" + k + ", '" + value + "')"));
                    case 1 ->
                        outcome(member.query("SELECT count(*) FROM t WHERE k IN ("
                                + list(100_000 + k, ",", Integer::toString) + ")"));
                    default ->
                        outcome(member.query("BEGIN"))
                                + outcome(member.parse("", "INSERT INTO t VALUES ($1, $2)")
                                        .bind("", "", "" + k, value)
                                        .execute("")
                                        .sync());
                }))
                .as("on a slow machine the last ones' wait runs out")
                .contains(DONE)
                .isSubsetOf(DONE, NO_ROOM);
    }

    /** Each has a shape of its own, whose plan takes a hundred times its bytes, and all wait for one row. */
    @Test
    void smallMessagesOfVeryManyClientsTakeTurns() throws Exception {
        String update = "UPDATE t SET v = '' WHERE k = 1 AND k + 0 IN (1%s)";
        assertThat(outcome(client.query("INSERT INTO t VALUES (1); COMMIT; BEGIN; " + update.formatted(""))))
                .isEqualTo(DONE);
        int clients = 600;
        CountDownLatch sent = new CountDownLatch(clients - 1);
        assertThat(atOnce(clients, (member, k) -> {
                    if (k > 0) {
                        String sql = update.formatted(",1".repeat(7000 + k));
                        (k % 2 == 0
                                        ? member.query(sql)
                                        : member.parse("", sql)
                                                .bind("", "")
                                                .execute("")
                                                .sync())
                                .send();
                        sent.countDown();
                        return outcome(member);
                    }
                    sent.await();
                    assertThat(outcome(member.query("SELECT v FROM t WHERE k = 2")))
                            .as("a keyed statement needs no room")
                            .isEqualTo(DONE);
                    assertThat(outcome(client.query(update.formatted(",1".repeat(8000)) + "; COMMIT")))
                            .as("nor does the one that all wait for")
                            .isEqualTo(DONE);
                    return DONE;
                }))
                .isSubsetOf(DONE, NO_ROOM)
                .filteredOn(DONE::equals)
                .hasSizeGreaterThan(20);
    }

    @Test
    void pipelinesOfSmallMessagesWaitUnread() throws Exception {
        assertThat(outcome(client.query("INSERT INTO t VALUES (1); COMMIT; BEGIN; UPDATE t SET v = ''")))
                .isEqualTo(DONE);
        String value = "x".repeat(15_000);
        int clients = 40;
        CountDownLatch sent = new CountDownLatch(clients - 1);
        assertThat(atOnce(clients, (member, k) -> {
                    if (k == 0) {
                        // The sockets may not hold it all.
                        var unused = sent.await(5, TimeUnit.SECONDS);
                        return outcome(client.query("COMMIT"));
                    }
                    member.parse("s", "UPDATE t SET v = '' WHERE k = 1 AND v <> $1");
                    for (int i = 0; i < 500; i++) {
                        member.bind("", "s", value).execute("");
                    }
                    member.sync().send();
                    sent.countDown();
                    return outcome(member);
                }))
                .containsOnly(DONE);
    }

    @Test
    void pipelinesOfLargeMessagesDoNotWaitForEachOther() throws Exception {
        assertThat(atOnce(8, (member, number) -> {
                    member.parse("s", "INSERT INTO t VALUES ($1, $2)");
                    for (int k = 0; k < 40; k++) {
                        member.bind("", "s", "" + (100 * number + k), "x".repeat(k % 8 == 0 ? 4 * MB : 10_000 * k))
                                .execute("");
                    }
                    return outcome(member.sync());
                }))
                .containsOnly(DONE);
        assertThat(router().value("SELECT count(*) FROM t")).isEqualTo("320");
    }

    @Test
    void whatManyClientsKeepIsRefusedOnceItAddsUp() throws Exception {
        String padding = "x".repeat(6 * MB);
        for (String name : List.of("", "named")) {
            assertThat(atOnce(
                            30,
                            (member, k) -> outcome(member.parse(name, "SELECT '" + padding + k + "'")
                                    .sync())))
                    .containsOnly(DONE, NO_ROOM);
        }
        assertThat(atOnce(16, (member, k) -> copy(member, k + ",\"", 12, "\"\n")))
                .isSubsetOf(DONE, NO_ROOM);
        assertThat(atOnce(16, (member, k) -> outcome(member.query(UPSERT.formatted(70)))))
                .isSubsetOf(DONE, NO_ROOM, DEADLOCK);
        assertThat(copy(client, "100,\"", 14, "\"\n")).as("all room is back").isEqualTo(DONE);
    }

    @Test
    void manyLargeRowsInResults() throws Exception {
        assertThat(atOnce(12, (member, k) -> outcome(member.query("SELECT repeat('x', " + 20 * MB + ")"))))
                .isSubsetOf(DONE, NO_ROOM);
    }

    @Test
    void theLargestStatementsThatTheRouterReads() throws IOException {
        String both = "SELECT count(*) FROM t WHERE k IN (0" + ",1".repeat(60_000) + ") AND v <> '%s'";
        assertThat(outcome(client.query(both.formatted("x".repeat(8 * MB))))).isEqualTo(DONE);
        assertThat(outcome(client.query(both.formatted("x".repeat(15 * MB))))).isEqualTo(TOO_LARGE);
        String ctes = "WITH %s SELECT count(*) FROM c0";
        IntFunction<String> cte = n -> "c" + n + " AS (SELECT k FROM t)";
        assertThat(outcome(client.query(ctes.formatted(list(2000, ",", cte))))).isEqualTo(DONE);
        assertThat(outcome(client.query(ctes.formatted(list(2001, ",", cte))))).isEqualTo(TOO_COMPLEX);
        IntFunction<String> subquery = n -> "(SELECT max(k) + " + n + " FROM t)";
        String write = "UPDATE t SET v = '' WHERE k + 1 IN (%s)";
        assertThat(outcome(client.query(write.formatted(list(990, ",", subquery)))))
                .isEqualTo(DONE);
        assertThat(outcome(client.query(write.formatted(list(1001, ",", subquery)))))
                .isEqualTo(TOO_COMPLEX);
    }

    @Test
    void viewsThatNestAndMultiply() throws IOException {
        String chain =
                list(101, ";", n -> "CREATE VIEW v%d AS SELECT k FROM %s".formatted(n + 1, n == 0 ? "t" : "v" + n));
        String doubling = list(
                14,
                ";",
                n -> "CREATE VIEW w%d AS TABLE %2$s UNION ALL TABLE %2$s".formatted(n + 1, n == 0 ? "t" : "w" + n));
        assertThat(outcome(client.query("DO $$ BEGIN " + chain + ";" + doubling + "; END $$")))
                .isEqualTo(DONE);
        assertThat(outcome(client.query("TABLE v99"))).isEqualTo(DONE);
        assertThat(outcome(client.query("TABLE v101"))).isEqualTo(TOO_COMPLEX);
        assertThat(outcome(client.query("TABLE w10"))).isEqualTo(DONE);
        assertThat(outcome(client.query("TABLE w14"))).isEqualTo(TOO_COMPLEX);
    }

    @Test
    void rangesOfAKeyspace() throws IOException {
        String distribute = "CREATE TABLE ranged (k int); SELECT create_distributed_table('ranged', 'k', 'range',"
                + " split_at => ARRAY(SELECT generate_series(1, %d)::text))";
        assertThat(outcome(client.query(distribute.formatted(1024)))).isEqualTo(TOO_LARGE);
        assertThat(outcome(client.query(distribute.formatted(1023)))).isEqualTo(DONE);
        assertThat(outcome(client.query("INSERT INTO ranged SELECT generate_series(0, 1023)")))
                .isEqualTo(DONE);
    }

    @Test
    void resultsLargerThanTheHeapThatStepsAndCursorsKeep() throws IOException {
        assertThat(outcome(client.query("INSERT INTO t SELECT n, n FROM generate_series(1, 3000) n")))
                .isEqualTo(DONE);
        String wide = "SELECT k, repeat(md5(v), %d) FROM t ORDER BY 1";
        String held = "DECLARE c CURSOR WITH HOLD FOR " + wide + "; MOVE ALL c; CLOSE c";
        assertThat(outcome(client.query(held.formatted(1500)))).isEqualTo(DONE);
        assertThat(outcome(client.query(held.formatted(3000)))).isEqualTo(TOO_LARGE);
    }

    @Test
    void rowsOfAReferenceTableLargerThanTheHeap() throws IOException {
        assertThat(outcome(
                        client.query("CREATE TABLE r (k int PRIMARY KEY, v text); SELECT create_reference_table('r')")))
                .isEqualTo(DONE);
        assertThat(outcome(client.query("INSERT INTO r SELECT n, repeat('x', 100000) FROM generate_series(1, 1400) n")))
                .isEqualTo(DONE);
        assertThat(outcome(client.query("INSERT INTO r VALUES (0, repeat('x', " + 60 * MB + "))")))
                .isEqualTo(TOO_LARGE);
        assertThat(outcome(client.query(
                        "INSERT INTO t SELECT k, repeat('x', " + 40 * MB + ") FROM generate_series(1, 2) k")))
                .isEqualTo(TOO_LARGE);
    }

    @Test
    void aValueInAResult() throws IOException {
        assertThat(outcome(client.query("SELECT repeat('x', " + 30 * MB + ")"))).isEqualTo(DONE);
        assertThat(outcome(client.query("SELECT repeat('x', " + 150 * MB + ")")))
                .isEqualTo(NO_ROOM);
    }
}
