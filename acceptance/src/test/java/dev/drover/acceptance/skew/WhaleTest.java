package dev.drover.acceptance.skew;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.commands.Cli;
import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.operations.JobRunner;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import tools.jackson.databind.JsonNode;

/** Each statement sleeps, so that a key's time follows from its number of statements even on a busy machine. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class WhaleTest {
    private static final int CLIENTS = 24;
    private static final int WHALE_ORDERS = 84_000;
    private static final int CUSTOMERS = 300;

    private TestCluster cluster;
    private JobRunner jobs;
    private Cli cli;
    private Endpoint home;

    @BeforeAll
    void start() throws Exception {
        cluster = TestCluster.start(3, 2);
        home = cluster.shard(0);
        jobs = Cli.runJobs(home);
        cli = new Cli(cluster.router());
        cluster.router()
                .execute(
                        "CREATE TABLE orders (customer_id int, order_id int, views int, PRIMARY KEY (customer_id, order_id))",
                        "SELECT create_distributed_table('orders', 'customer_id')",
                        "INSERT INTO orders SELECT 1, g, 0 FROM generate_series(1, " + WHALE_ORDERS + ") g",
                        "INSERT INTO orders SELECT c, g, 0 FROM generate_series(2, " + (CUSTOMERS + 1)
                                + ") c, generate_series(1, 120) g");
    }

    @AfterAll
    void stop() throws Exception {
        jobs.close();
        cluster.close();
    }

    @Test
    @Tag("soak")
    void topNamesTheHottestKeysAndItsAdviceEvensOutTheShards() throws Exception {
        List<Integer> deck = new ArrayList<>();
        // A Zipf tail, in which the tenth key of all has half as many statements again as the eleventh.
        IntStream.rangeClosed(1, 30)
                .forEach(rank -> deck.addAll(Collections.nCopies((rank < 10 ? 108 : 60) / rank, rank + 1)));
        deck.addAll(Collections.nCopies(deck.size() * 7 / 3, 1));

        under(deck, () -> {
            awaitStatements(2 * deck.size());
            JsonNode top = cli.json("top --seconds 600");
            assertThat(top.get("keys").findValuesAsString("key"))
                    .containsExactlyInAnyOrder("1", "2", "3", "4", "5", "6", "7", "8", "9", "10");
            assertThat(top.at("/keys/0/remedy").asString()).contains("drover tenant split");
            assertThat(cli.json("rebalance --by load --dry-run").get("message").asString())
                    .contains("move can help", "Key 1 of orders alone");

            cli.run("tenant split --table orders --key 1 --by order_id --rollback-window 0")
                    .orFail();
            awaitStatements(2 * deck.size());
            cli.run("rebalance --by load --rollback-window 0").orFail();
            awaitStatements(deck.size());

            assertThat(peak()).isLessThanOrEqualTo(1.25);
            return null;
        });
    }

    @Test
    void aRebalanceByLoadPartsTwoHotKeysOfOneSlot() throws Exception {
        List<Integer> twins = home.column("""
                        SELECT unnest(keys[:2]) FROM (
                            SELECT array_agg(c) AS keys FROM generate_series(40, %d) c
                            GROUP BY (drover.locate('orders', c)).slot HAVING count(*) > 1 ORDER BY 1 LIMIT 1) shared""".formatted(CUSTOMERS)).stream()
                .map(Integer::valueOf)
                .toList();

        under(twins, () -> {
            awaitStatements(200);
            JsonNode done = cli.json("rebalance --by load --rollback-window 0");

            assertThat(done.get("moves").findValuesAsString("key"))
                    .containsAnyElementsOf(twins.stream().map(String::valueOf).toList());
            assertThat(home.column(
                            "SELECT DISTINCT (drover.locate('orders', c)).shard FROM unnest(ARRAY" + twins + ") c"))
                    .hasSize(2);
            return null;
        });
        Await.until(() -> home.value("SELECT count(*) FROM drover.open_move"), "0");
    }

    @Test
    void aShardsShareFollowsItsWeight() throws Exception {
        cli.run("shard set s3 --weight 100").orFail();
        try {
            List<Long> bytes = cli.json("rebalance --dry-run").get("shards").findValues("bytes_after").stream()
                    .map(JsonNode::asLong)
                    .toList();

            assertThat(bytes.getLast()).isGreaterThan(10 * (bytes.get(0) + bytes.get(1)));
        } finally {
            cli.run("shard set s3 --weight 1").orFail();
        }
    }

    /** Forgets the load so far, and waits for enough that is new to plan from. */
    private void awaitStatements(int count) throws Exception {
        Await.until(
                () -> home.value(
                        "SELECT now() > coalesce(max(cut_over_at), '-infinity') + interval '2.1 s' FROM drover.move"),
                "t");
        home.execute("SELECT drover.reset_load()");
        Await.until(
                () -> home.value("SELECT bool_and(t > 7.5) AND sum(requests * t) >= " + count
                        + " FROM drover.shard_load_over('10 min'), drover.seconds_reported('10 min') t"),
                "t");
    }

    private double peak() throws Exception {
        return Double.parseDouble(home.value("SELECT max(busy) / avg(busy) FROM drover.shard_load_over('10 min')"));
    }

    /** Clients on both routers go through the keys in a seeded order, and any error of theirs fails the test. */
    private void under(List<Integer> keys, Callable<Void> work) throws Exception {
        List<Integer> deck = new ArrayList<>(keys);
        Collections.shuffle(deck, new Random(7));
        AtomicInteger turn = new AtomicInteger();
        AtomicBoolean over = new AtomicBoolean();
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            List<Future<Void>> clients = IntStream.range(0, CLIENTS)
                    .mapToObj(client -> threads.submit(() -> visit(cluster.router(client % 2), deck, turn, over)))
                    .toList();
            try {
                work.call();
            } finally {
                over.set(true);
            }
            for (Future<Void> client : clients) {
                client.get();
            }
        }
    }

    private static Void visit(Endpoint router, List<Integer> deck, AtomicInteger turn, AtomicBoolean over)
            throws Exception {
        String row = " WHERE customer_id = ? AND order_id = ?";
        try (Connection connection = router.connect();
                PreparedStatement read = connection.prepareStatement("SELECT pg_sleep(0.06) FROM orders" + row);
                PreparedStatement write = connection.prepareStatement("UPDATE orders SET views = views + 1" + row)) {
            while (!over.get()) {
                int number = turn.getAndIncrement();
                int key = deck.get(number % deck.size());
                for (PreparedStatement statement : List.of(read, write)) {
                    statement.setInt(1, key);
                    statement.setInt(2, 1 + number % (key == 1 ? WHALE_ORDERS : 120));
                }
                try (ResultSet found = read.executeQuery()) {
                    assertThat(found.next()).isTrue();
                }
                if (number % 16 == 0) {
                    assertThat(write.executeUpdate()).isOne();
                }
            }
        }
        return null;
    }
}
