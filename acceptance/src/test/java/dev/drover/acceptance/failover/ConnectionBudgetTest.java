package dev.drover.acceptance.failover;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestCluster;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ConnectionBudgetTest {
    private static final int BUDGET = 8;
    private static final int CLIENTS = 18;
    private static final int ROUNDS = 5;

    @Test
    void sharesNeverAddUpToMoreThanTheBudgetAndSettleAtWhatIsFair() throws Exception {
        try (TestCluster cluster = TestCluster.start(1, 0);
                Connection shard = cluster.shard(0).connect()) {
            Random random = new Random(8);
            int budget = 40;
            int[] shares = new int[4];
            for (int change = 0; change < 10; change++) {
                int[] wishes = random.ints(shares.length, 2, 30).toArray();
                for (int turn = 0; turn < 5 * shares.length; turn++) {
                    int router = turn % shares.length;
                    shares[router] = Integer.parseInt(String.valueOf(Sql.value(
                            shard,
                            "SELECT drover.claim_connections('%s', %d, %d, %d)"
                                    .formatted(new UUID(0, router), budget, wishes[router], shares[router]))));
                    assertThat(IntStream.of(shares).sum()).isLessThanOrEqualTo(budget);
                }
                for (int router = 0; router < shares.length; router++) {
                    assertThat(shares[router])
                            .as("%s of %s", Arrays.toString(shares), Arrays.toString(wishes))
                            .isGreaterThanOrEqualTo(Math.min(wishes[router], budget / shares.length));
                }
            }
        }
    }

    @Test
    void routersAndRolesShareOneBudgetAndAllGetTheirTurn() throws Exception {
        try (Notes notes = new Notes();
                Connection shard = notes.cluster.shard(1).connect();
                ExecutorService clients = Executors.newCachedThreadPool()) {
            assertThat(notes.cli.run("shard set s2 --connection-budget 3").err())
                    .contains("at least 4");
            notes.cli.run("shard set s2 --connection-budget " + BUDGET).orFail();
            Await.until(
                    () -> Sql.value(shard, "SELECT count(*) = 2 AND min(claimed) >= 2 FROM drover.connection_claim"),
                    "t");
            List<Endpoint> ways = List.of(notes.clerk, notes.admin, notes.cluster.router());
            String slowRead = "SELECT pg_sleep(0.1) AS budgeted FROM note WHERE id = " + notes.keys[1];
            List<Future<?>> running = new ArrayList<>();
            for (int i = 0; i < CLIENTS; i++) {
                Endpoint way = ways.get(i % ways.size());
                running.add(clients.submit(() -> {
                    way.execute(Collections.nCopies(ROUNDS, slowRead).toArray(String[]::new));
                    return way;
                }));
            }
            int most = 0;
            while (!running.stream().allMatch(Future::isDone)) {
                most = Math.max(
                        most,
                        Sql.column(shard, "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
                                .size());
                Thread.sleep(10);
            }
            for (Future<?> client : running) {
                client.get();
            }
            assertThat(most).isBetween(2, BUDGET);

            notes.cli.run("shard set s2 --connection-budget 0").orFail();
            List<Connection> open = new ArrayList<>();
            try {
                while (open.size() <= BUDGET) {
                    open.add(notes.clerk.connect());
                    Sql.execute(open.getLast(), "BEGIN", notes.read(1));
                }
            } finally {
                for (Connection connection : open) {
                    connection.close();
                }
            }
        }
    }
}
