package dev.drover.acceptance.move;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Clients;
import dev.drover.acceptance.harness.Endpoint;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;

/** The clients of a {@link Tally}, who must see no error, except that they lose connections in an outage. */
final class Traffic implements AutoCloseable {
    private static final Duration THINK = Duration.ofMillis(15);

    private final Queue<Throwable> failures = new ConcurrentLinkedQueue<>();
    private final Clients clients = new Clients(0, THINK, this::failed);
    private final Moves moves;
    private final Tally tally;
    private volatile boolean outage;

    static void createTables(Endpoint router) throws SQLException {
        Tally.createTables(router);
    }

    /** @param probedKey one that is going to move */
    Traffic(Moves moves, List<Endpoint> routers, long probedKey) {
        this.moves = moves;
        List<Endpoint> shards =
                IntStream.range(0, Moves.SHARDS).mapToObj(moves.cluster::shard).toList();
        tally = new Tally(Clients.doors(routers), Clients.doors(shards), random -> probedKey, clients);
    }

    /** A server is about to go away, so clients may lose their connections until {@link #endOutage}. */
    void beginOutage() {
        outage = true;
    }

    void endOutage() throws Exception {
        awaitRounds();
        outage = false;
    }

    /** Returns when each client has done some more work without an error. */
    void awaitRounds() throws Exception {
        List<Long> earlier = clients.rounds();
        Await.until(() -> clients.haveEachDone(3, earlier) || !failures.isEmpty(), true);
    }

    @Override
    public void close() throws InterruptedException, SQLException {
        clients.finish();
        if (!failures.isEmpty()) {
            throw new AssertionError(failures.size() + " rounds failed", failures.peek());
        }
        try (Connection connection = moves.router().connect()) {
            tally.scan(connection);
        }
    }

    private void failed(Throwable failure) {
        if (!(outage
                && failure instanceof SQLException e
                && String.valueOf(e.getSQLState()).matches("08...|57P0."))) {
            failures.add(failure);
        }
    }
}
