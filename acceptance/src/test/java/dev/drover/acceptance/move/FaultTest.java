package dev.drover.acceptance.move;

import static dev.drover.operations.move.PausePoint.ARMED;
import static dev.drover.operations.move.PausePoint.OPENED;
import static dev.drover.operations.move.PausePoint.RECORDED;
import static dev.drover.operations.move.PausePoint.STREAMS_DROPPED;
import static dev.drover.operations.move.PausePoint.VERIFIED;
import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestServer;
import dev.drover.operations.move.PausePoint;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Under {@link Traffic}, the same slots go back and forth between s2 and s3, with one fault in each move. */
class FaultTest extends OnMoves {
    private static final long SEED = Long.getLong("drover.seed", 5);

    private long key;
    private String from;
    private String to;
    private long move;

    enum Fault {
        MOVER_KILLED,
        SOURCE_CRASHED,
        TARGET_CRASHED,
        HOME_CRASHED,
        ROUTER_FROZEN,
        DIRECT_WRITER,
        DIRECT_WRITER_WITH_SNAPSHOT,
        LONG_TRANSACTION,
        PREPARED_TRANSACTION,
        STREAM_CUT,
        TAKEN_BACK,
        MOVED_AGAIN
    }

    record Trial(Fault fault, PausePoint point, boolean inRollback) {
        boolean isAfterWindow() {
            return point.compareTo(STREAMS_DROPPED) >= 0;
        }

        boolean isPossible() {
            return inRollback
                    ? point.compareTo(ARMED) >= 0
                            && point.compareTo(OPENED) <= 0
                            && fault.compareTo(Fault.TAKEN_BACK) < 0
                    : !(isAfterWindow() && fault == Fault.TAKEN_BACK);
        }

        @Override
        public String toString() {
            return fault + " at " + point + (inRollback ? " of a rollback" : "");
        }
    }

    @BeforeAll
    void createTables() throws SQLException {
        Traffic.createTables(moves.router());
        key = moves.keyOn("accounts", "s2");
    }

    /** -Ddrover.trials=REGEX picks some by name. */
    static Stream<Trial> matrix() {
        return Arrays.stream(Fault.values())
                .flatMap(fault -> Arrays.stream(PausePoint.values())
                        .flatMap(point -> Stream.of(new Trial(fault, point, false), new Trial(fault, point, true))))
                .filter(trial ->
                        trial.isPossible() && trial.toString().matches(System.getProperty("drover.trials", ".*")));
    }

    /** The worst moments, and a few by chance. A router that freezes earlier is waited for until its lease lapses. */
    static Stream<Trial> sample() {
        List<Trial> others = new ArrayList<>(
                matrix().filter(trial -> trial.fault() != Fault.ROUTER_FROZEN).toList());
        Collections.shuffle(others, new Random(SEED));
        return Stream.concat(
                Stream.of(
                        new Trial(Fault.MOVER_KILLED, PausePoint.CLOSED, false),
                        new Trial(Fault.TARGET_CRASHED, PausePoint.HANDED_OVER, false),
                        new Trial(Fault.ROUTER_FROZEN, VERIFIED, false)),
                others.stream().limit(3));
    }

    @ParameterizedTest
    @MethodSource("sample")
    void clientsNoticeNothing(Trial trial) throws Exception {
        from = moves.home().value("SELECT shard FROM drover.locate('accounts', " + key + ")");
        to = from.equals("s2") ? "s3" : "s2";
        List<Endpoint> routers = new ArrayList<>(List.of(moves.cluster.router(0), moves.cluster.router(1)));
        try (RouterProcess frozen = trial.fault() == Fault.ROUTER_FROZEN ? new RouterProcess(moves.home()) : null) {
            if (frozen != null) {
                routers.set(1, frozen.endpoint);
            }
            try (Traffic traffic = new Traffic(moves, routers, key)) {
                run(trial, traffic, frozen);
            }
        }
    }

    @Tag("soak")
    @ParameterizedTest
    @MethodSource("matrix")
    void clientsNoticeNothingAtAnyStep(Trial trial) throws Exception {
        clientsNoticeNothing(trial);
    }

    private void run(Trial trial, Traffic traffic, RouterProcess frozen) throws Exception {
        if (trial.inRollback()) {
            move = moves.start("accounts", Moves.OF_S2, to);
            moves.await(move, "rollback window");
        }
        Endpoint source = moves.shard(trial.inRollback() ? to : from);
        Endpoint target = moves.shard(trial.inRollback() ? from : to);
        String end = trial.inRollback() ? "rolled back" : trial.isAfterWindow() ? "done" : "rollback window";
        try (Connection early = source.connect();
                Mover.Pause pause = moves.mover.pauseAt(trial.point())) {
            boolean snapshot = trial.fault() == Fault.DIRECT_WRITER_WITH_SNAPSHOT;
            if (snapshot || trial.fault() == Fault.DIRECT_WRITER) {
                Sql.execute(early, "BEGIN" + (snapshot ? " ISOLATION LEVEL REPEATABLE READ" : ""), "TABLE probes");
            }
            if (trial.inRollback()) {
                moves.ask("rollback", move);
            } else {
                move = moves.start("accounts", Moves.OF_S2, to, trial.isAfterWindow() ? NO_WINDOW : "dry_run => false");
            }
            pause.await();
            switch (trial.fault()) {
                case MOVER_KILLED -> {
                    moves.mover.kill();
                    moves.await(move, end);
                }
                case SOURCE_CRASHED -> crash(source, pause, traffic);
                case TARGET_CRASHED -> crash(target, pause, traffic);
                case HOME_CRASHED -> crash(moves.home(), pause, traffic);
                case ROUTER_FROZEN -> {
                    traffic.beginOutage();
                    frozen.signal("STOP");
                    pause.close();
                    moves.awaitCondition(move, "owner = '" + (trial.inRollback() ? from : to) + "'");
                    frozen.signal("CONT");
                    traffic.endOutage();
                }
                case DIRECT_WRITER, DIRECT_WRITER_WITH_SNAPSHOT -> write(early, "COMMIT", "", pause, end);
                case LONG_TRANSACTION -> {
                    try (Connection client = moves.router().connect()) {
                        Sql.execute(client, "BEGIN");
                        assertThat(write(client, "", "COMMIT", pause, end)).isTrue();
                    }
                }
                case PREPARED_TRANSACTION -> {
                    Sql.execute(early, "BEGIN");
                    write(early, "PREPARE TRANSACTION 'long'", "COMMIT PREPARED 'long'", pause, end);
                }
                case STREAM_CUT -> {
                    for (Endpoint shard : List.of(source, target)) {
                        server(shard).superuser("postgres").execute("""
                                SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                                WHERE backend_type ~ '^walsender|^logical.*worker'""");
                    }
                }
                case TAKEN_BACK -> {
                    takeBack(trial, pause);
                    return;
                }
                case MOVED_AGAIN -> moveAgain(trial, pause);
            }
        }
        moves.await(move, trial.fault() == Fault.MOVED_AGAIN ? "rollback window" : end);
        traffic.awaitRounds();
        if (moves.show(move, "step").equals("rollback window")) {
            moves.rollBack(move);
        }
    }

    private TestServer server(Endpoint shard) {
        return Stream.of(0, 1, 2)
                .map(moves.cluster::server)
                .filter(server -> server.port() == shard.port())
                .findFirst()
                .orElseThrow();
    }

    private void crash(Endpoint shard, Mover.Pause pause, Traffic traffic) throws Exception {
        traffic.beginOutage();
        server(shard).kill();
        pause.close();
        server(shard).start();
        traffic.endOutage();
    }

    /**
     * Writes to a moving key, and ends the transaction either at once or when the move waits for it. A shard may refuse
     * the row, but one that it accepts must survive. Returns whether it did.
     */
    private boolean write(Connection writer, String atOnce, String later, Mover.Pause pause, String end)
            throws Exception {
        String row = "(" + key + ", '" + UUID.randomUUID() + "')";
        FutureTask<Boolean> write = new FutureTask<>(() -> {
            try {
                Sql.execute(writer, "INSERT INTO probes VALUES " + row, atOnce);
                return true;
            } catch (SQLException e) {
                assertThat(e.getSQLState()).isIn("DR001", "40001");
                Sql.execute(writer, "ROLLBACK");
                return false;
            }
        });
        Thread.startVirtualThread(write);
        Await.until(() -> write.isDone() || moves.show(move, "step").matches("cutting over|rolling back"), true);
        pause.close();
        boolean accepted = write.get();
        if (accepted && !later.isEmpty()) {
            moves.awaitCondition(move, "message ~ '^Waiting' OR '" + end + "' IN (state, step)");
            Sql.execute(writer, later);
        }
        moves.await(move, end);
        assertThat(moves.router().column("SELECT 1 FROM probes WHERE (account, n) = " + row))
                .hasSize(accepted ? 1 : 0);
        return accepted;
    }

    private void takeBack(Trial trial, Mover.Pause pause) throws Exception {
        moves.ask(trial.point().compareTo(RECORDED) < 0 ? "cancel" : "rollback", move);
        pause.close();
        moves.await(move, trial.point().compareTo(VERIFIED) <= 0 ? "cancelled" : "rolled back");
        assertThat(moves.show(move, "owner")).isEqualTo(from);
    }

    /** As soon as it may, another move takes the slots back to where they were. */
    private void moveAgain(Trial trial, Mover.Pause pause) throws Exception {
        long first = move;
        if (trial.point().compareTo(RECORDED) < 0) {
            pause.close();
            moves.await(first, "serving");
        }
        move = moves.start("accounts", Moves.OF_S2, from);
        pause.close();
        moves.await(first, "done");
    }
}
