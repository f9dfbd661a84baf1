package dev.drover.acceptance.harness;

import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/** Threads that each repeat a round of work, and connect anew after any failure. */
public final class Clients implements AutoCloseable {
    private static final long RECONNECT_MILLIS = 75;

    private final List<Client> clients = new CopyOnWriteArrayList<>();
    private final Random seeds;
    private final Duration meanPause;
    private final Consumer<Throwable> onFailure;
    private volatile boolean stopping;

    /** A way in to a router or a shard. */
    @FunctionalInterface
    public interface Door {
        Connection open() throws SQLException;
    }

    @FunctionalInterface
    public interface Round<C> {
        void run(C connected, Random random) throws SQLException;
    }

    private record Client(Thread thread, AtomicLong rounds) {}

    /** @param onFailure is told of errors from SQL, and of assertions that a round fails */
    public Clients(long seed, Duration meanPause, Consumer<Throwable> onFailure) {
        this.seeds = new Random(seed);
        this.meanPause = meanPause;
        this.onFailure = onFailure;
    }

    public static List<Door> doors(List<Endpoint> endpoints) {
        return endpoints.stream().<Door>map(endpoint -> endpoint::connect).toList();
    }

    public void repeat(Door door, Round<Connection> round) {
        repeatOnAll(List.of(door), (connections, random) -> round.run(connections.getFirst(), random));
    }

    /** One client, with a connection through each door. */
    public void repeatOnAll(List<Door> doors, Round<List<Connection>> round) {
        AtomicLong rounds = new AtomicLong();
        Random random = new Random(seeds.nextLong());
        Thread thread = Thread.ofPlatform().daemon().start(() -> {
            while (!stopping) {
                try {
                    session(doors, round, random, rounds);
                } catch (SQLException | RuntimeException | AssertionError e) {
                    onFailure.accept(e);
                    pause(meanPause.plusMillis(RECONNECT_MILLIS), random);
                }
            }
        });
        clients.add(new Client(thread, rounds));
    }

    private void session(List<Door> doors, Round<List<Connection>> round, Random random, AtomicLong rounds)
            throws SQLException {
        List<Connection> connections = new ArrayList<>();
        try {
            for (Door door : doors) {
                connections.add(door.open());
            }
            while (!stopping) {
                round.run(connections, random);
                rounds.incrementAndGet();
                pause(meanPause, random);
            }
        } finally {
            for (Connection connection : connections) {
                try {
                    connection.close();
                } catch (SQLException socketIsBroken) {
                    // It would take the place of the error that counts.
                }
            }
        }
    }

    private static void pause(Duration mean, Random random) {
        try {
            Thread.sleep(Duration.ofNanos((long) (2 * random.nextDouble() * mean.toNanos())));
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    /** The rounds that each client has finished. */
    public List<Long> rounds() {
        return clients.stream().map(client -> client.rounds().get()).toList();
    }

    /** Whether each client has finished this many rounds since {@link #rounds} gave {@code earlier}. */
    public boolean haveEachDone(int count, List<Long> earlier) {
        List<Long> now = rounds();
        for (int i = 0; i < earlier.size(); i++) {
            if (now.get(i) < earlier.get(i) + count) {
                return false;
            }
        }
        return true;
    }

    /** Lets the rounds under way end. */
    public void finish() throws InterruptedException {
        close();
        for (Client client : clients) {
            client.thread().join();
        }
    }

    @Override
    public void close() {
        stopping = true;
    }
}
