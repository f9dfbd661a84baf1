package dev.drover.acceptance.ownership;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.HandMove;
import dev.drover.acceptance.harness.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import org.junit.jupiter.api.Test;

/** Clients of two routers transfer, read by key and scan while slots go back and forth. -Ddrover.cutovers says how often. */
class BusyCutoverTest extends Accounts {
    private static final int CUTOVERS = Integer.getInteger("drover.cutovers", 6);
    private static final int KEYS = 100;

    private final AtomicBoolean stopped = new AtomicBoolean();
    private final AtomicInteger rounds = new AtomicInteger();
    private final AtomicIntegerArray gains = new AtomicIntegerArray(KEYS + 1);
    private final List<Future<?>> clients = new ArrayList<>();

    private interface Round {
        void run(Connection connection, Random random) throws SQLException;
    }

    @Test
    void noClientFailsAndNoRowIsLostOrDoubled() throws Exception {
        for (int index = 0; index < 2; index++) {
            client(index, this::transfer);
            client(index, this::transferInOneStatement);
            client(index, (connection, random) -> {
                assertThat(Sql.column(connection, balance(1 + random.nextInt(KEYS))))
                        .hasSize(1);
                assertThat(Sql.rows(connection, "SELECT count(*), sum(balance) FROM accounts"))
                        .containsExactly(List.of("100", "10000"));
            });
        }
        client(0, (connection, random) -> {
            Sql.execute(connection, "BEGIN ISOLATION LEVEL REPEATABLE READ");
            List<String> balances = Sql.column(connection, "SELECT balance FROM accounts ORDER BY k");
            assertThat(balances.stream().mapToInt(Integer::parseInt).sum()).isEqualTo(10_000);
            int key = 1 + random.nextInt(KEYS);
            assertThat(Sql.value(connection, balance(key))).isEqualTo(balances.get(key - 1));
            Sql.execute(connection, "COMMIT");
        });
        try {
            List<HandMove> moves = List.of(
                    HandMove.start(cluster, "accounts", "{[0,1366)}", 0, 1),
                    HandMove.start(cluster, "accounts", "{[2731,3500)}", 2, 0));
            for (int turn = 0; turn < CUTOVERS; turn++) {
                HandMove move = moves.get(turn % 2).arm();
                letClientsWork();
                Await.until(() -> closes(move), true);
                move.handOver();
                move.open();
                letClientsWork();
                move.settle();
            }
            for (HandMove move : moves) {
                move.end();
            }
        } finally {
            stopped.set(true);
            for (Future<?> client : clients) {
                client.get();
            }
        }
        for (List<String> row : router.rows("SELECT k, balance - 100 FROM accounts")) {
            assertThat(row.get(1))
                    .as("key %s", row.getFirst())
                    .isEqualTo(String.valueOf(gains.get(Integer.parseInt(row.getFirst()))));
        }
    }

    private static boolean closes(HandMove move) throws Exception {
        try {
            move.close(100);
            return true;
        } catch (SQLException e) {
            assertThat(e.getSQLState()).isEqualTo("55P03");
            return false;
        }
    }

    private void letClientsWork() throws Exception {
        int goal = rounds.get() + 30;
        Await.until(() -> rounds.get() >= goal || clients.stream().anyMatch(Future::isDone), true);
    }

    private void client(int routerIndex, Round round) {
        Random random = new Random(clients.size());
        clients.add(meanwhile(() -> {
            try (Connection connection = cluster.router(routerIndex).connect()) {
                while (!stopped.get()) {
                    round.run(connection, random);
                    rounds.incrementAndGet();
                }
            }
            return true;
        }));
    }

    /** Writers take keys in one order, and the two kinds take different keys, so that none can deadlock. */
    private void transfer(Connection connection, Random random) throws SQLException {
        int from = 1 + random.nextInt(25);
        int to = 26 + random.nextInt(25);
        Sql.execute(
                connection,
                "BEGIN",
                "UPDATE accounts SET balance = balance - 1 WHERE k = " + from,
                credit(to),
                "COMMIT");
        gains.decrementAndGet(from);
        gains.incrementAndGet(to);
    }

    private void transferInOneStatement(Connection connection, Random random) throws SQLException {
        int from = 51 + random.nextInt(25);
        int to = from + 25;
        Sql.execute(
                connection,
                "UPDATE accounts SET balance = balance + CASE k WHEN %1$s THEN -1 ELSE 1 END WHERE k IN (%1$s, %2$s)"
                        .formatted(from, to));
        gains.decrementAndGet(from);
        gains.incrementAndGet(to);
    }
}
