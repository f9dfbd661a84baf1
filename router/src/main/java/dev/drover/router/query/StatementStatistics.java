package dev.drover.router.query;

import dev.drover.planner.sql.Shape;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Counts a router's statements by role and shape, and adds the counts to drover.statements every two seconds. */
public final class StatementStatistics implements AutoCloseable {
    static final int MAX_SHAPES = 2_000;
    static final int MAX_SHAPE_CHARS = 2_000;
    public static final String OTHER_SHAPES = "(other statements)";

    private static final Logger LOG = LoggerFactory.getLogger(StatementStatistics.class);
    private static final Duration FLUSH_INTERVAL = Duration.ofSeconds(2);
    private static final Duration CLOSE_WITHIN = Duration.ofSeconds(2);

    /** Opens a connection to the home shard as the router's own role. */
    public interface Home {
        Connection connect() throws SQLException;
    }

    private record Key(String role, String shape) {}

    /** What was counted of one shape. */
    record Totals(
            String role, String query, long calls, long multiShardCalls, long shards, long nanos, long maxNanos) {}

    private static final class Counter {
        private long calls;
        private long multiShardCalls;
        private long shards;
        private long nanos;
        private long maxNanos;
        private boolean taken;

        synchronized boolean add(long callNanos, int callShards) {
            calls++;
            multiShardCalls += callShards > 1 ? 1 : 0;
            shards += callShards;
            nanos += callNanos;
            maxNanos = Math.max(maxNanos, callNanos);
            return !taken;
        }

        synchronized Totals take(Key key) {
            taken = true;
            return new Totals(key.role(), display(key.shape()), calls, multiShardCalls, shards, nanos, maxNanos);
        }
    }

    private final ConcurrentHashMap<Key, Counter> counters = new ConcurrentHashMap<>();
    private final CountDownLatch closing = new CountDownLatch(1);
    private volatile @Nullable Thread flusher;

    /** A shape's key as users see it. The key has a NUL and one more char in place of each literal. */
    public static String display(String shape) {
        return shape.substring(0, Math.min(shape.length(), MAX_SHAPE_CHARS)).replaceAll("\0.?", "?");
    }

    /** Counts one finished statement. Any thread may call it. */
    public void record(String role, Shape shape, long nanos, int shards) {
        String text = shape.key();
        Key key = new Key(role, text.length() <= MAX_SHAPE_CHARS ? text : text.substring(0, MAX_SHAPE_CHARS));
        Counter counter = counters.get(key);
        while (counter == null || !counter.add(nanos, shards)) {
            Key kept = counters.size() < MAX_SHAPES ? key : new Key(role, OTHER_SHAPES);
            counter = counters.computeIfAbsent(kept, absent -> new Counter());
        }
    }

    /** All that was counted since the last call. */
    List<Totals> take() {
        List<Totals> totals = new ArrayList<>();
        for (Key key : List.copyOf(counters.keySet())) {
            Counter counter = counters.remove(key);
            if (counter != null) {
                totals.add(counter.take(key));
            }
        }
        return totals;
    }

    /** Starts to flush the counts. Without this they stay in memory, within their bound. */
    public void start(Home home) {
        flusher = Thread.ofVirtual().name("drover-statistics").start(() -> flushUntilClosed(home));
    }

    private void flushUntilClosed(Home home) {
        try {
            boolean open = true;
            while (open) {
                open = awaitWork();
                if (!counters.isEmpty()) {
                    open = flushWhileConnected(home, open);
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** Keeps one connection for as long as there is something to flush. Returns whether to go on. */
    private boolean flushWhileConnected(Home home, boolean open) throws InterruptedException {
        boolean goOn = open;
        try (Connection connection = home.connect()) {
            while (!counters.isEmpty()) {
                flush(connection, take());
                if (!goOn) {
                    break;
                }
                goOn = awaitWork();
            }
        } catch (SQLException e) {
            LOG.debug("Could not flush statement statistics", e);
        }
        return goOn;
    }

    private boolean awaitWork() throws InterruptedException {
        return !closing.await(FLUSH_INTERVAL.toMillis(), TimeUnit.MILLISECONDS);
    }

    private static void flush(Connection connection, List<Totals> totals) throws SQLException {
        try (PreparedStatement add = connection.prepareStatement("SELECT drover.add_statements(?, ?, ?, ?, ?, ?, ?)")) {
            List<Function<Totals, Object>> columns = List.of(
                    Totals::role,
                    Totals::query,
                    Totals::calls,
                    Totals::multiShardCalls,
                    Totals::shards,
                    Totals::nanos,
                    Totals::maxNanos);
            for (int i = 0; i < columns.size(); i++) {
                Object[] values = totals.stream().map(columns.get(i)).toArray();
                add.setArray(i + 1, connection.createArrayOf(i < 2 ? "text" : "int8", values));
            }
            add.execute();
        }
    }

    /** Flushes once more, unless the home shard is slow to answer. */
    @Override
    public void close() {
        closing.countDown();
        Thread thread = flusher;
        try {
            if (thread != null && !thread.join(CLOSE_WITHIN)) {
                thread.interrupt();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
