package dev.drover.acceptance.placement;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import java.io.StringReader;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.OffsetDateTime;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;

/** The commands, with real moves. One plain PostgreSQL gets the same statements. */
class PlacementTest extends PlacementFixture {
    private static final String SINGLE = "SET drover.single_shard_only = on";

    @Test
    void aKeyMovesWithoutItsNeighboursAndComesBack() throws Exception {
        cluster.onBoth(
                "CREATE TABLE notes (owner int, id int UNIQUE, body text, PRIMARY KEY (owner, id))",
                "SELECT create_distributed_table('notes', 'owner')",
                "INSERT INTO notes SELECT i, i, 'old' FROM generate_series(1, 2000) i");
        List<String> pair = cluster.shard(0).rows("""
                SELECT min(i), max(i) FROM generate_series(1, 2000) i WHERE drover.slot_of(i) < 1000
                GROUP BY drover.slot_of(i) HAVING count(*) > 1 ORDER BY 1 LIMIT 1""").getFirst();
        String key = pair.getFirst();
        String both = "notes WHERE owner IN (" + String.join(", ", pair) + ")";

        assertThat(cli.run("move --table notes --to s3 --dry-run --key " + key)
                        .orFail()
                        .out())
                .contains("Nothing was changed");
        assertThat(cluster.router().column("SELECT key FROM drover.placed_keys WHERE keyspace = 'notes'"))
                .isEmpty();
        try (Connection old = cluster.router().connect()) {
            Sql.execute(old, "BEGIN ISOLATION LEVEL REPEATABLE READ", "SELECT count(*) FROM notes");
            cli.run("move --table notes --to s3 --key " + key).orFail();
            cluster.onBoth("UPDATE notes SET body = 'new' WHERE id = " + key);
            assertThat(Sql.column(old, "SELECT body FROM " + both)).containsExactly("old", "old");
            assertThat(Sql.value(old, "SELECT count(*) FROM notes")).isEqualTo("2000");
            assertThatExceptionOfType(SQLException.class)
                    .isThrownBy(() -> Sql.execute(old, "INSERT INTO notes VALUES (" + key + ", 0, '')"))
                    .matches(e -> e.getSQLState().equals("40001"));
        }
        assertThat(cluster.shard(2).column("SELECT owner FROM " + both)).containsExactly(key);
        assertSame("SELECT * FROM notes ORDER BY id", "SELECT body FROM notes WHERE id = " + key);
        assertFails(cluster.shard(0), "DELETE FROM notes WHERE owner = " + key, "DR001", "whose owner is shard s3");

        cli.run("tenant rejoin --table notes --key " + key).orFail();
        assertThat(cluster.router().column("SELECT key FROM drover.placed_keys WHERE keyspace = 'notes'"))
                .isEmpty();
        assertThat(rowsByShard(both)).containsExactly(2, 0, 0);
        assertSame("SELECT * FROM notes ORDER BY id");
    }

    @Test
    void aSplitKeyIsSpreadWhileItIsWrittenAndJoinedAgain() throws Exception {
        cluster.onBoth("""
                CREATE TABLE customers (customer_id bigint PRIMARY KEY, name text);
                CREATE TABLE orders (customer_id bigint NOT NULL REFERENCES customers,
                    order_id bigint PRIMARY KEY, code text UNIQUE, total int);
                CREATE TABLE lines (customer_id bigint, order_id bigint REFERENCES orders, n int, PRIMARY KEY (customer_id, order_id, n));
                CREATE TABLE visits (page text, order_id bigint NOT NULL DEFAULT 3, customer_id bigint NOT NULL DEFAULT 7);
                SELECT create_distributed_table('customers', 'customer_id');
                SELECT create_distributed_table('orders', 'customer_id');
                SELECT create_distributed_table('lines', 'customer_id');
                SELECT create_distributed_table('visits', 'customer_id')""", """
                INSERT INTO customers SELECT i, 'c' || i FROM generate_series(1, 20) i;
                INSERT INTO orders SELECT CASE WHEN i <= 300 THEN 7 ELSE i % 20 + 1 END, i, 'o' || i, i FROM generate_series(1, 400) i;
                INSERT INTO lines SELECT customer_id, order_id, n FROM orders, generate_series(1, 2) n WHERE order_id > 20""");
        String split = "tenant split --table orders --key 7 --by order_id --rollback-window 0";

        assertThat(cli.run(split).err()).contains("orders_customer_id_fkey");
        cluster.onBoth(
                "ALTER TABLE orders DROP CONSTRAINT orders_customer_id_fkey",
                "CREATE UNIQUE INDEX one_total ON orders (customer_id, total)");
        assertThat(cli.run(split).err()).contains("one_total");
        cluster.onBoth("DROP INDEX one_total", """
                CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS $$
                BEGIN UPDATE customers SET name = name WHERE customer_id = NEW.customer_id; RETURN NEW; END $$;
                CREATE TRIGGER touching AFTER INSERT ON lines FOR EACH ROW EXECUTE FUNCTION touch()""");
        assertThat(cli.run(split).err()).contains("trigger touching");
        cluster.onBoth("""
                CREATE OR REPLACE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS $$
                BEGIN UPDATE orders SET total = total + 1 WHERE customer_id = NEW.customer_id AND order_id = NEW.order_id; RETURN NEW; END $$""");
        whileWriting("UPDATE orders SET total = total + 1 WHERE customer_id = 7 AND order_id = %d", split);

        awaitCleanUp();
        assertThat(rowsByShard("orders WHERE customer_id = 7")).allMatch(rows -> rows > 60 && rows < 150);
        cluster.onBoth(
                "INSERT INTO orders VALUES (7, 1001, 'a', 1), (7, 1000 + 2, 'b', 2), (8, 1003, 'c', 3), (7, 1004, 'd', 4)",
                "INSERT INTO lines SELECT customer_id, order_id, 9 FROM orders WHERE order_id > 1000",
                "INSERT INTO visits (page) VALUES ('default'), ('twice')",
                "INSERT INTO visits (page) SELECT name FROM customers",
                "UPDATE visits SET order_id = length(page) * 11 WHERE customer_id = 7",
                "UPDATE orders o SET total = total + length(name) FROM customers c WHERE c.customer_id = o.customer_id",
                "INSERT INTO orders VALUES (7, 1005, 'o30', 0) ON CONFLICT (code) DO UPDATE SET total = -1",
                """
                MERGE INTO visits v USING generate_series(70, 80) i ON v.customer_id = 7 AND v.order_id = i
                WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES ('merged', i, 7)""");
        copyToBoth("COPY visits FROM STDIN (FORMAT csv)", "a,1,7\nb,\t2,7\nc,3,\t7\nd,4,8\n");
        copyToBoth("COPY visits (page) FROM STDIN (HEADER match)", "page\ne\nf\n");
        copyToBoth("COPY visits (page, customer_id) FROM STDIN", "g\t7\nh\t9\n");
        String[] queries = {
            "SELECT * FROM orders ORDER BY order_id",
            "SELECT * FROM visits ORDER BY 1, 2, 3",
            "SELECT customer_id, count(*), sum(total) FROM orders GROUP BY 1 ORDER BY 1",
            "SELECT name, count(*) FROM customers JOIN orders USING (customer_id) GROUP BY 1 ORDER BY 1",
            "SELECT count(DISTINCT customer_id) FROM orders",
            "SELECT count(*) FROM orders JOIN lines USING (customer_id, order_id)",
            "SELECT count(*) FROM orders a JOIN orders b USING (customer_id) WHERE customer_id = 7",
            "SELECT name FROM orders LEFT JOIN customers USING (customer_id) WHERE order_id IN (31, 32, 33, 34)",
            "SELECT name FROM orders LEFT JOIN customers USING (customer_id) WHERE order_id = 35",
            "SELECT total FROM orders WHERE code = 'o36'"
        };
        assertSame(queries);
        assertFails(
                cluster.router(),
                "INSERT INTO orders VALUES (7, 3000, 'o40', 0), (7, 3001, 'o41', 0)",
                "23505",
                "code");
        assertFails(
                cluster.router(),
                "ALTER TABLE orders ADD FOREIGN KEY (customer_id) REFERENCES customers NOT VALID",
                "0A000",
                "split key");
        assertFails(cluster.router(), "CREATE UNIQUE INDEX ON orders (customer_id, code)", "0A000", "split key");
        try (Connection client = cluster.router().connect()) {
            Sql.execute(
                    client,
                    "BEGIN ISOLATION LEVEL REPEATABLE READ",
                    "SET LOCAL drover.keyspace = orders",
                    "SET LOCAL drover.key = 7");
            assertThat(Sql.value(client, "SELECT name FROM customers")).isEqualTo("c7");
            assertThat(Sql.value(client, "SELECT count(*) FROM orders"))
                    .isEqualTo(cluster.oracle().value("SELECT count(*) FROM orders WHERE customer_id = 7"));
            Sql.execute(client, "COMMIT", SINGLE, "SELECT * FROM customers WHERE customer_id = 7");
            Sql.execute(
                    client,
                    "SELECT * FROM orders JOIN lines USING (customer_id, order_id) WHERE customer_id = 7 AND order_id = 50");
            Sql.execute(client, "SELECT * FROM orders JOIN customers USING (customer_id) WHERE customer_id = 8");
        }

        whileWriting("INSERT INTO visits VALUES ('later', %d, 7)", "tenant rejoin --table orders --key 7");
        assertThat(rowsByShard("orders WHERE customer_id = 7"))
                .containsOnlyOnce(308)
                .contains(0, 0);
        cluster.onBoth(
                "ALTER TABLE orders ADD FOREIGN KEY (customer_id) REFERENCES customers",
                "ALTER TABLE visits DROP order_id");
        queries[1] = "SELECT * FROM visits ORDER BY 1, 2";
        assertSame(queries);
    }

    @Test
    void rangesPruneAndAreSplitMovedAndMerged() throws Exception {
        cluster.onBoth("CREATE TABLE events (at timestamptz NOT NULL, id int PRIMARY KEY)");
        assertFails(cluster.router(), "SELECT create_distributed_table('events', 'at')", "0A000", "range keyspace");
        cluster.router()
                .execute(
                        "SELECT create_distributed_table('events', 'at', 'range', split_at => '{2030-03-01 00:00+00, 2030-02-01 00:00+00}')");
        cluster.onBoth(
                "INSERT INTO events SELECT timestamptz '2030-01-01 00:00+00' + i * interval '24 h', i FROM generate_series(0, 119) i");
        assertThat(rowsByShard("events")).containsExactly(31, 28, 61);
        cluster.onBoth(
                "SET DateStyle = 'ISO, DMY'; INSERT INTO events VALUES ('05/02/2030', 200), ('infinity', 201), ('0044-03-15 12:00+00 BC', 202)");
        copyToBoth("COPY events FROM STDIN", "2030-02-01 00:59+01\t203\nFeb 10 2030\t204\n");
        assertThat(rowsByShard("events")).containsExactly(33, 30, 62);

        try (Connection client = cluster.router().connect();
                PreparedStatement between = client.prepareStatement("SELECT * FROM events WHERE at >= ? AND ? > at")) {
            Sql.execute(client, SINGLE, "SELECT * FROM events WHERE at BETWEEN '2030-02-10' AND '2030-02-15'");
            between.setObject(1, OffsetDateTime.parse("2030-02-01T00:00Z"));
            between.setObject(2, OffsetDateTime.parse("2030-03-01T00:00Z"));
            between.execute();
        }
        whileWriting(
                "INSERT INTO events VALUES ('2030-04-02 00:00+00', 1000 + %d)",
                "range split --table events --key 2030-04-01T00:00Z --to s1");
        assertSame(
                "SELECT * FROM events ORDER BY id",
                "SELECT id FROM events WHERE at <= '2030-04-01 00:00+00' ORDER BY 1",
                "SELECT at FROM events WHERE id = 100");
        cli.run("range merge --table events --key 2030-03-01T00:00Z").orFail();
        assertThat(cli.json("range list").get("ranges").values())
                .filteredOn(range -> range.get("keyspace").asString().equals("events"))
                .extracting(range -> range.get("shard").asString())
                .containsExactly("s1", "s2", "s1");
        assertThat(cli.run("range merge --table events --key 2030-03-01T00:00Z").err())
                .contains("no range starts at");
        assertSame("SELECT * FROM events ORDER BY id");
    }

    @Test
    void topWarnsWhenTheNewestRangeTakesAllWrites() throws Exception {
        cluster.router()
                .execute(
                        "CREATE TABLE ticks (at timestamp NOT NULL DEFAULT now())",
                        "SELECT create_distributed_table('ticks', 'at', 'range', split_at => '{2001-01-01, 3001-01-01}')");
        try (Connection client = cluster.router().connect()) {
            Await.until(
                    () -> {
                        for (int i = 0; i < 10; i++) {
                            Sql.execute(client, "INSERT INTO ticks DEFAULT VALUES");
                        }
                        return cli.run("top --once").out().contains("Slot 1 of ticks, on s2: It is the newest range");
                    },
                    true);
        }
    }

    /** Runs a command while a client repeats a write, with a rising number in it. */
    private void whileWriting(String write, String command) throws Exception {
        AtomicBoolean done = new AtomicBoolean();
        FutureTask<Void> writer = new FutureTask<>(() -> {
            try (Connection router = cluster.router().connect();
                    Connection oracle = cluster.oracle().connect()) {
                for (int i = 1; !done.get(); i++) {
                    Sql.execute(router, write.formatted(i));
                    Sql.execute(oracle, write.formatted(i), "SELECT pg_sleep(0.02)");
                }
            }
            return null;
        });
        Thread.startVirtualThread(writer);
        try {
            cli.run(command).orFail();
        } finally {
            done.set(true);
        }
        writer.get();
    }

    private void awaitCleanUp() throws Exception {
        Await.until(
                () -> cluster.shard(0).value("SELECT count(*) FROM drover.open_move WHERE keyspace = 'customers'"),
                "0");
    }

    private void copyToBoth(String copy, String data) throws Exception {
        for (Endpoint side : List.of(cluster.router(), cluster.oracle())) {
            try (Connection connection = side.connect()) {
                connection.unwrap(PGConnection.class).getCopyAPI().copyIn(copy, new StringReader(data));
            }
        }
    }
}
