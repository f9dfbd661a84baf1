package dev.drover.acceptance.move;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.FutureTask;
import org.jspecify.annotations.Nullable;

/**
 * Transactions that begin before the move, one for each moment, and then write to a moving key. Each ends at once, or
 * when the move waits for it. A shard may refuse the row, but one that it accepts must survive.
 */
final class Writers implements Trip.Fault {
    private static final int POLLS_WAITED_FOR = 5;

    private final Kind kind;
    private final Map<Moment, Connection> connections = new HashMap<>();
    private final Map<String, Boolean> accepted = new HashMap<>();
    private @Nullable Write open;
    private int pollsWaitedFor;

    enum Kind {
        DIRECT("BEGIN", "COMMIT", ""),
        DIRECT_WITH_SNAPSHOT("BEGIN ISOLATION LEVEL REPEATABLE READ", "COMMIT", ""),
        LONG("BEGIN", "", "COMMIT"),
        PREPARED("BEGIN", "PREPARE TRANSACTION 'long'", "COMMIT PREPARED 'long'");

        private final String begin;
        private final String atOnce;
        private final String later;

        Kind(String begin, String atOnce, String later) {
            this.begin = begin;
            this.atOnce = atOnce;
            this.later = later;
        }
    }

    private record Write(Connection writer, String row, FutureTask<Boolean> accepted) {}

    Writers(Kind kind) {
        this.kind = kind;
    }

    @Override
    public void beforeMove(Trip trip, Set<Moment> moments) throws SQLException {
        for (Moment moment : moments) {
            Connection writer = (kind == Kind.LONG ? trip.moves.router() : trip.source(moment)).connect();
            connections.put(moment, writer);
            Sql.execute(writer, kind.begin, kind == Kind.LONG ? "" : "TABLE probes");
        }
    }

    @Override
    public void strike(Trip trip, Moment moment, Mover.Pause pause) throws Exception {
        Connection writer = connections.get(moment);
        String row = "(" + trip.key + ", '" + UUID.randomUUID() + "')";
        FutureTask<Boolean> write = new FutureTask<>(() -> insert(writer, row));
        open = new Write(writer, row, write);
        Thread.startVirtualThread(write);
        Await.until(() -> write.isDone() || (moment.isInCutover() && waitsAtGate(trip)), true);
        pause.close();
    }

    @Override
    public boolean settle(Trip trip) throws Exception {
        if (open == null) {
            return true;
        } else if (!open.accepted().isDone()) {
            return false;
        } else if (open.accepted().get() && !kind.later.isEmpty()) {
            pollsWaitedFor = trip.moves.show(trip.move(), "message").startsWith("Waiting") ? pollsWaitedFor + 1 : 0;
            if (pollsWaitedFor < POLLS_WAITED_FOR && !trip.hasArrived()) {
                return false;
            }
            Sql.execute(open.writer(), kind.later);
        }
        accepted.put(open.row(), open.accepted().get());
        open = null;
        pollsWaitedFor = 0;
        return true;
    }

    @Override
    public void afterLeg(Trip trip) throws SQLException {
        try (Connection router = trip.moves.router().connect()) {
            for (Map.Entry<String, Boolean> row : accepted.entrySet()) {
                assertThat(Sql.column(router, "SELECT 1 FROM probes WHERE (account, n) = " + row.getKey()))
                        .hasSize(row.getValue() ? 1 : 0);
            }
        }
    }

    @Override
    public void close() throws SQLException {
        for (Connection connection : connections.values()) {
            connection.close();
        }
    }

    private boolean insert(Connection writer, String row) throws SQLException {
        try {
            Sql.execute(writer, "INSERT INTO probes VALUES " + row, kind.atOnce);
            return true;
        } catch (SQLException e) {
            if (kind == Kind.LONG) {
                throw e;
            }
            assertThat(e.getSQLState()).isIn("DR001", "40001");
            Sql.execute(writer, "ROLLBACK");
            return false;
        }
    }

    private static boolean waitsAtGate(Trip trip) throws SQLException {
        String sleepers = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
        return !trip.moves.shard(trip.from).column(sleepers).isEmpty()
                || !trip.moves.shard(trip.to).column(sleepers).isEmpty();
    }
}
