package dev.drover.acceptance.move;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestCluster;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;

/** Three shards, two routers and a job runner, with what a user does to move slots and to see how that went. */
final class Moves implements AutoCloseable {
    static final int SHARDS = 3;
    /** Of a keyspace that was spread evenly, s2 has these. */
    static final String OF_S2 = "1366-2730";

    private static final Duration LIMIT = Duration.ofSeconds(Long.getLong("drover.moveSeconds", 60));
    private static final Map<String, String> NO_DIRECT_CLIENT = Map.of("ApplicationName", "drover test");
    private static final Set<String> ENDS = Set.of("done", "rolled back", "cancelled", "failed", "planned");

    final TestCluster cluster;
    final Mover mover;
    private Connection onlooker;

    Moves() throws IOException, SQLException {
        cluster = TestCluster.start(SHARDS, 2);
        mover = new Mover(home());
        onlooker = home().connect(NO_DIRECT_CLIENT);
    }

    Endpoint router() {
        return cluster.router();
    }

    Endpoint home() {
        return cluster.shard(0);
    }

    Endpoint shard(String name) {
        return cluster.shard(index(name));
    }

    Endpoint superuser(String shard) {
        return cluster.server(index(shard)).superuser("app");
    }

    static int index(String shard) {
        return Integer.parseInt(shard.substring(1)) - 1;
    }

    /** @param options named arguments of drover.move_slots */
    long start(String table, String slots, String to, String... options) throws SQLException {
        String more = options.length == 0 ? "" : ", " + String.join(", ", options);
        return Long.parseLong(Objects.requireNonNull(router().value(
                        "SELECT drover.move_slots('" + table + "', '" + slots + "', '" + to + "'" + more + ")")));
    }

    /** Calls drover.cancel_move or one of its kin. */
    void ask(String verb, long move) throws SQLException {
        home().execute("SELECT drover." + verb + "_move(" + move + ")");
    }

    String show(long move, String expression) throws SQLException {
        // Tests poll, and a connection costs more than the query.
        if (!onlooker.isValid(0)) {
            onlooker.close();
            onlooker = home().connect(NO_DIRECT_CLIENT);
        }
        return String.valueOf(Sql.value(onlooker, "SELECT " + expression + " FROM drover.moves WHERE id = " + move));
    }

    boolean isAt(long move, String... statesOrSteps) throws SQLException {
        return Arrays.stream(show(move, "concat_ws(',', state, nullif(step, 'done'))")
                        .split(",", 2))
                .anyMatch(List.of(statesOrSteps)::contains);
    }

    /** Waits for a state or a step. */
    void await(long move, String wanted) throws Exception {
        poll(move, () -> isAt(move, wanted));
    }

    void awaitCondition(long move, String condition) throws Exception {
        poll(move, () -> show(move, condition).equals("t"));
    }

    /** Fails as soon as the move has ended without the condition. */
    void poll(long move, Callable<Boolean> condition) throws Exception {
        long deadline = System.nanoTime() + LIMIT.toNanos();
        while (!condition.call()) {
            if (ENDS.contains(show(move, "state")) || System.nanoTime() > deadline) {
                assertThat(condition.call())
                        .as("what is awaited of %s", show(move, "to_json(moves)"))
                        .isTrue();
                return;
            }
            Thread.sleep(25);
        }
    }

    void finish(long move) throws Exception {
        await(move, "rollback window");
        ask("finish", move);
        await(move, "done");
    }

    void rollBack(long move) throws Exception {
        await(move, "rollback window");
        ask("rollback", move);
        await(move, "rolled back");
    }

    /** The lowest key of an integer keyspace that a shard owns. */
    long keyOn(String table, String shard) throws SQLException {
        return Long.parseLong(Objects.requireNonNull(home().value("SELECT min(key) FROM generate_series(1, 100) key,"
                + " drover.locate('" + table + "', key) WHERE shard = '" + shard + "'")));
    }

    String slotOf(String table, long key) throws SQLException {
        return Objects.requireNonNull(home().value("SELECT slot FROM drover.locate('" + table + "', " + key + ")"));
    }

    /** So that one test's failure isn't the next one's too. */
    void endAll() throws Exception {
        mover.disarm();
        Await.until(() -> home().column("""
                UPDATE drover.move SET hold_cleanup = false, request = CASE WHEN outcome IS NULL THEN 'cancel' ELSE 'finish' END
                WHERE id IN (SELECT id FROM drover.open_move) RETURNING (drover.wake_move(id)).id"""), List.of());
    }

    void assertNothingIsLeft() throws SQLException {
        assertThat(Leftovers.on(
                        IntStream.range(0, SHARDS).mapToObj(cluster::shard).toList()))
                .isEmpty();
    }

    @Override
    public void close() throws IOException, SQLException {
        onlooker.close();
        mover.close();
        cluster.close();
    }
}
