package dev.drover.acceptance.session;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.acceptance.commands.Drover;
import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestServer;
import dev.drover.acceptance.harness.WireClient;
import java.io.StringReader;
import java.sql.Connection;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyManager;

/** The limits that don't follow the heap: all works at each, and one more is refused. */
class LargestCountsTest extends OnSmallHeap {
    LargestCountsTest() {
        super(256);
    }

    /** A client's statements may also take only a quarter of the heap. */
    @Test
    void preparedStatements() throws Exception {
        String select = "SELECT v FROM t WHERE k = ";
        try (Drover large = startRouter(1536);
                WireClient many = WireClient.connect(large.endpoint(TestServer.PASSWORD))) {
            for (int i = 0; i < 100_000; i++) {
                many.parse("s" + i, select + i);
                if (i % 500 == 499) {
                    assertThat(outcome(many.bind("", "s" + i).execute("").sync()))
                            .isEqualTo(DONE);
                }
            }
            assertThat(outcome(many.parse("more", select + 0).sync())).isEqualTo(TOO_LARGE);
            assertThat(outcome(many.query("PREPARE more AS " + select + 0))).isEqualTo(TOO_LARGE);
            assertThat(many.query("SELECT count(*) FROM pg_prepared_statements").transcript())
                    .contains("DataRow ['100000']");
            assertThat(outcome(many.parse("", "DEALLOCATE s0").sync())).isEqualTo(DONE);
            assertThat(outcome(many.bind("", "")
                            .execute("")
                            .parse("more", select + 0)
                            .sync()))
                    .isEqualTo(DONE);
        }
    }

    @Test
    void messagesTokensAndRowsOnAHeapThatAllowsTheMost() throws Exception {
        try (Drover large = startRouter(3072);
                Connection client = large.endpoint(TestServer.PASSWORD).connect()) {
            String list = "SELECT count(*) FROM t WHERE k = 1 AND 0 IN (0%s)";
            assertThatThrownBy(() -> Sql.value(client, list.formatted(",1".repeat(2_500_000))))
                    .hasFieldOrPropertyWithValue("SQLState", TOO_LARGE);
            assertThat(Sql.value(client, list.formatted(",1".repeat(2_499_990))))
                    .isEqualTo("0");

            CopyManager copy = client.unwrap(PGConnection.class).getCopyAPI();
            assertThatThrownBy(() -> copy.copyIn("COPY t FROM STDIN", new StringReader("1\t" + "x".repeat(129 * MB))))
                    .hasFieldOrPropertyWithValue("SQLState", TOO_LARGE);
            assertThat(copy.copyIn("COPY t FROM STDIN", new StringReader("1\t" + "x".repeat(127 * MB))))
                    .isEqualTo(1);

            String length = "SELECT length('%s') FROM t WHERE k = 1";
            assertThat(Sql.value(client, length.formatted("x".repeat(255 * MB))))
                    .isEqualTo("" + 255 * MB);
            assertThatThrownBy(() -> Sql.value(client, length.formatted("x".repeat(256 * MB))))
                    .hasFieldOrPropertyWithValue("SQLState", TOO_LARGE);
        }
    }

    @Test
    void partitionsOfOneCall() throws Exception {
        router().execute(
                        "CREATE TABLE daily (k int, day date) PARTITION BY RANGE (day)",
                        "SELECT create_distributed_table('daily', 'k')");
        String create = "SELECT create_time_partitions('daily', '1 day', date '2020-01-01' + %d, '2020-01-01')";
        assertThat(outcome(client.query(create.formatted(1001)))).isEqualTo(TOO_LARGE);
        router().execute(
                        create.formatted(1000),
                        "INSERT INTO daily SELECT n, date '2020-01-01' + n FROM generate_series(0, 999) n");
        assertThat(router().value("SELECT count(DISTINCT day) FROM daily")).isEqualTo("1000");
        router().execute("DROP TABLE daily");
    }

    @Test
    void bytesOfAPlacedKeyAndOfABound() throws Exception {
        String distribute =
                "CREATE TABLE named (k text COLLATE \"C\"); SELECT create_distributed_table('named', 'k', 'range',"
                        + " split_at => ARRAY[repeat('x', %d)])";
        assertThat(outcome(client.query(distribute.formatted(1001)))).isEqualTo(TOO_LARGE);
        assertThat(outcome(client.query(distribute.formatted(1000)))).isEqualTo(DONE);
        String move = "SELECT drover.move_key('named', repeat('a', %d), 's2', rollback_window => '0')";
        assertThat(finish(move.formatted(1000))).isEqualTo(DONE);
        assertThat(finish(move.formatted(1001))).isEqualTo("22023");
    }

    @Test
    void keysWithLimits() throws Exception {
        String limit = "SELECT drover.limit_key('t', k::text, %s) FROM generate_series(%d, %d) k";
        assertThat(outcome(client.query(limit.formatted("1000", 1, 10_000)))).isEqualTo(DONE);
        assertThat(outcome(client.query(limit.formatted("1000", 0, 0)))).isEqualTo(TOO_LARGE);
        assertThat(outcome(client.query(limit.formatted("NULL, 1", 10_000, 10_000))))
                .isEqualTo(DONE);

        // A router has the limits once it has started.
        try (Drover late = startRouter(128);
                Connection first = late.endpoint(TestServer.PASSWORD).connect();
                Connection second = late.endpoint(TestServer.PASSWORD).connect()) {
            Sql.execute(first, "BEGIN", "INSERT INTO t VALUES (10000)");
            Sql.execute(second, "INSERT INTO t VALUES (9999)", "SET statement_timeout = '1s'");
            assertThatThrownBy(() -> Sql.execute(second, "SELECT v FROM t WHERE k = 10000"))
                    .hasFieldOrPropertyWithValue("SQLState", "57014");
        }
        assertThat(outcome(client.query(limit.formatted("NULL", 1, 10_000)))).isEqualTo(DONE);
    }

    @Test
    void slotsOfAKeyspaceAndPartsOfAKey() throws Exception {
        router().execute(
                        "CREATE TABLE e (k int, n int, PRIMARY KEY (k, n))",
                        "SELECT create_distributed_table('e', 'k', colocate_with => 'none')",
                        "INSERT INTO e SELECT 0, generate_series(1, 5000) UNION ALL SELECT generate_series(1, 5000), 0");
        // One by one they would take a transaction each. This leaves 257 of the 100,000 slots.
        int placed = 100_000 - 4096 - 257;
        cluster.shard(0).execute("""
                DO $$
                DECLARE
                    space int := (drover.keyspace_of_table('e')).id;
                    same record;
                BEGIN
                    FOR same IN
                        SELECT array_agg(k) AS keys, range_agg(int4range(slot, slot + 1)) AS slots
                        FROM generate_series(2, %d + 1) k, drover.slot_of(k::bigint) slot GROUP BY drover.owner_of(space, slot)
                    LOOP
                        INSERT INTO drover.placed_key SELECT space, k, first + place - 1, 1, k
                        FROM drover.renumber(space, same.slots, cardinality(same.keys), '{}') first,
                            unnest(same.keys) WITH ORDINALITY keys (k, place);
                    END LOOP;
                    PERFORM drover.publish();
                END $$""".formatted(placed));

        String split = "SELECT drover.split_key('e', '0', ARRAY['n'], parts => %d, rollback_window => '0')";
        assertThat(outcome(client.query(split.formatted(257)))).isEqualTo("22023");
        assertThat(finish(split.formatted(256))).isEqualTo(DONE);
        String move = "SELECT drover.move_key('e', '%1$d', name, rollback_window => '0') FROM drover.shards"
                + " WHERE name <> (drover.locate('e', %1$d)).shard";
        assertThat(finish(move.formatted(1))).isEqualTo(DONE);
        assertThat(router().value("SELECT max(slot) FROM drover.placed_keys")).isEqualTo("99999");
        assertThat(finish(move.formatted(-1))).isEqualTo(TOO_LARGE);

        router().execute(
                        "INSERT INTO e SELECT 0, generate_series(5001, 6000)",
                        "UPDATE e SET n = 1 WHERE k BETWEEN 1 AND 50");
        assertThat(router().rows(
                                "SELECT count(*) FILTER (WHERE k = 0), count(*) FILTER (WHERE n = 1), count(*) FROM e"))
                .containsExactly(List.of("6000", "51", "11000"));
        assertThat(router().value("SELECT count(*) FROM e WHERE k = 0")).isEqualTo("6000");
        assertThat(cluster.shard(1).value("SELECT count(*) BETWEEN 2500 AND 3500 FROM e WHERE k = 0"))
                .isEqualTo("t");
        router().execute("DROP TABLE e");
    }

    /** Waits for the job that the query starts, and for its moves. Returns the SQLSTATE of one that failed. */
    private String finish(String request) throws Exception {
        String since = " FROM drover.jobs WHERE id >= " + router().value(request);
        Await.until(() -> router().value("SELECT count(*) - count(finished_at)" + since), "0");
        return router().value("SELECT coalesce(max(error_code), '')" + since);
    }

    @Test
    void changedRowsOfReferenceTables() throws Exception {
        router().execute("CREATE TABLE r (k int PRIMARY KEY, v text)", "SELECT create_reference_table('r')");
        String insert = "INSERT INTO r SELECT n, repeat('x', " + MB + ") FROM generate_series(1, %d) n";
        assertThatThrownBy(() -> router().execute(insert.formatted(256)))
                .hasFieldOrPropertyWithValue("SQLState", TOO_LARGE);
        router().execute(insert.formatted(255));
        assertThatThrownBy(() -> router().execute("UPDATE r SET v = v WHERE k <= 128"))
                .hasFieldOrPropertyWithValue("SQLState", TOO_LARGE);
        assertThat(cluster.shard(1).value("SELECT count(*) FROM r")).isEqualTo("255");
    }
}
