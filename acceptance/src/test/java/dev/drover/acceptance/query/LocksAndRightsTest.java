package dev.drover.acceptance.query;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestCluster;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class LocksAndRightsTest {
    private static final int SHARDS = 3;
    private static final int JOBS = 90;

    private static TestCluster cluster;
    private static Endpoint router;

    @BeforeAll
    static void start() throws Exception {
        cluster = TestCluster.start(SHARDS);
        router = cluster.router();
        router.execute(
                "CREATE TABLE jobs (id bigint PRIMARY KEY, done boolean NOT NULL DEFAULT false)",
                "SELECT create_distributed_table('jobs', 'id')",
                "INSERT INTO jobs SELECT generate_series(1, " + JOBS + ")");
    }

    @AfterAll
    static void stop() throws Exception {
        cluster.close();
    }

    @BeforeEach
    void reopenTheJobs() throws SQLException {
        router.execute("UPDATE jobs SET done = false");
    }

    @Test
    void aLimitLocksOnlyTheRowsReturned() throws SQLException {
        try (Connection first = router.connect();
                Connection second = router.connect()) {
            first.setAutoCommit(false);
            second.setAutoCommit(false);
            String next = "SELECT id FROM jobs ORDER BY id LIMIT 3 FOR UPDATE SKIP LOCKED";

            assertThat(Sql.column(first, next)).containsExactly("1", "2", "3");
            assertThat(Sql.column(second, next)).containsExactly("4", "5", "6");
            assertThat(router.column("SELECT id FROM jobs FOR UPDATE SKIP LOCKED"))
                    .hasSize(JOBS - 6);
            assertFails(router, "SELECT id FROM jobs ORDER BY id LIMIT 1 FOR UPDATE NOWAIT", "55P03");
        }
    }

    @Test
    void aQueuePassesMoreLockedRowsThanItListsAtOnce() throws SQLException {
        try (Connection holder = router.connect();
                Connection worker = router.connect()) {
            holder.setAutoCommit(false);
            worker.setAutoCommit(false);
            Sql.execute(holder, "SELECT FROM jobs WHERE id < 70 AND id <> 40 FOR UPDATE");
            String next = "SELECT id FROM jobs ORDER BY id LIMIT %s FOR UPDATE SKIP LOCKED";
            assertThat(Sql.column(worker, next.formatted(2))).containsExactly("40", "70");
            assertThat(router.column(next.formatted(0))).isEmpty();
            assertThat(router.column(next.formatted("NULL::int"))).hasSize(JOBS - 70);
            assertThat(router.column(next.formatted(Long.MAX_VALUE))).hasSize(JOBS - 70);
            assertFails(router, next.formatted(-1), "2201W");
        }
    }

    @Test
    void aSubqueryThatMightLockTooManyRowsIsRefused() {
        assertFails(router, "SELECT * FROM (SELECT id FROM jobs FOR UPDATE) held WHERE id < 9", "0A000");
        assertFails(router, "WITH held AS (SELECT id FROM jobs FOR UPDATE) SELECT * FROM held LIMIT 1", "0A000");
    }

    @Test
    void anOuterColumnThatLooksLikeATemporaryTablesIsRefused() {
        assertFails(
                router,
                "CREATE TEMP TABLE wanted (n int); SELECT * FROM jobs WHERE 1 IN (SELECT id FROM wanted)",
                "0A000");
    }

    @Test
    void showGivesASettingsDefaultUntilItIsSet() throws SQLException {
        try (Connection connection = router.connect()) {
            String show = "SHOW drover.max_intermediate_size";
            assertThat(Sql.value(connection, show)).isEqualTo("4GB");
            Sql.execute(connection, "SET drover.max_intermediate_size = '1MB'");
            assertThat(Sql.value(connection, show)).isEqualTo("1MB");
            Sql.execute(connection, "RESET drover.max_intermediate_size");
            assertThat(Sql.value(connection, show)).isEqualTo("4GB");
        }
    }

    @Test
    void workersClaimEachJobOnce() throws Exception {
        Callable<List<String>> worker = () -> {
            List<String> claimed = new ArrayList<>();
            try (Connection connection = router.connect()) {
                connection.setAutoCommit(false);
                List<String> batch;
                do {
                    batch = Sql.column(connection, "SELECT id FROM jobs WHERE NOT done LIMIT 2 FOR UPDATE SKIP LOCKED");
                    for (String id : batch) {
                        Sql.execute(connection, "UPDATE jobs SET done = true WHERE id = " + id);
                    }
                    connection.commit();
                    claimed.addAll(batch);
                } while (!batch.isEmpty());
            }
            return claimed;
        };
        List<String> claimed = new ArrayList<>();
        try (ExecutorService workers = Executors.newVirtualThreadPerTaskExecutor()) {
            for (Future<List<String>> result : workers.invokeAll(Collections.nCopies(6, worker))) {
                claimed.addAll(result.get());
            }
        }
        assertThat(claimed).hasSize(JOBS).doesNotHaveDuplicates();
    }

    @Test
    void statementsThatLockTheSameRowsInOrderDontDeadlock() throws Exception {
        Callable<Integer> locker = () -> {
            int locked = 0;
            try (Connection connection = router.connect()) {
                for (int i = 0; i < 20; i++) {
                    String limit = i % 2 == 0 ? "" : " LIMIT 10";
                    locked += Sql.column(
                                    connection,
                                    "SELECT id FROM jobs WHERE id <= 10 ORDER BY id" + limit + " FOR UPDATE")
                            .size();
                }
            }
            return locked;
        };
        try (ExecutorService lockers = Executors.newVirtualThreadPerTaskExecutor()) {
            for (Future<Integer> locked : lockers.invokeAll(Collections.nCopies(4, locker))) {
                assertThat(locked.get()).isEqualTo(200);
            }
        }
    }

    @Test
    void aLimitLocksTheNewVersionOfTheRowThatItWaitedFor() throws Exception {
        String waiting = "SELECT 1 FROM pg_locks WHERE locktype = 'transactionid' AND NOT granted";
        try (ExecutorService background = Executors.newVirtualThreadPerTaskExecutor();
                Connection writer = router.connect()) {
            writer.setAutoCommit(false);
            Sql.execute(writer, "UPDATE jobs SET done = true WHERE id = 1");
            Future<List<String>> locked =
                    background.submit(() -> router.column("SELECT id FROM jobs ORDER BY done, id LIMIT 1 FOR UPDATE"));
            for (int shard = 0;
                    !locked.isDone() && cluster.shard(shard).rows(waiting).isEmpty(); ) {
                shard = (shard + 1) % SHARDS;
            }
            writer.commit();

            assertThat(locked.get()).containsExactly("1");
        }
    }

    @Test
    void aQueueWithoutAnOrderServesEveryShard() throws SQLException {
        Set<String> served = new HashSet<>();
        try (Connection connection = router.connect()) {
            // A fair choice misses a shard in this many draws less than once in 10^10 runs.
            for (int i = 0; i < 60; i++) {
                served.addAll(Sql.column(connection, "SELECT id FROM jobs LIMIT 1 FOR UPDATE SKIP LOCKED"));
            }
        }
        for (int shard = 0; shard < SHARDS; shard++) {
            assertThat(cluster.shard(shard).column("SELECT id FROM jobs")).containsAnyElementsOf(served);
        }
    }

    @Test
    void aViewGivesNoRightThatPostgresWouldWithhold() throws SQLException {
        router.execute(
                "CREATE ROLE view_reader LOGIN PASSWORD 'reads views'",
                "CREATE VIEW few AS SELECT id FROM jobs WHERE id <= 9",
                "CREATE VIEW tally AS SELECT done, count(*) AS n FROM jobs GROUP BY done",
                "CREATE VIEW newest AS SELECT id FROM jobs ORDER BY id DESC",
                "GRANT SELECT ON few, newest TO view_reader");
        Endpoint reader = router.as("view_reader", "reads views");

        assertThat(reader.value("SELECT sum(id) FROM few")).isEqualTo("45");
        assertThat(reader.value("SELECT count(*) FROM newest")).isEqualTo("90");
        assertThat(reader.column("SELECT id FROM newest ORDER BY id LIMIT 2")).containsExactly("1", "2");
        assertThat(router.column("SELECT id FROM newest LIMIT 2")).containsExactly("90", "89");
        assertFails(reader, "SELECT count(*) FROM jobs", "42501");

        assertFails(reader, "SELECT done FROM tally", "42501");
        router.execute("GRANT SELECT (done) ON tally TO view_reader");
        assertFails(reader, "SELECT n FROM tally", "42501");
        assertThat(reader.column("SELECT done FROM tally")).containsExactly("f");
        router.execute("GRANT SELECT (n) ON tally TO view_reader");
        assertThat(reader.column("SELECT n FROM tally")).containsExactly("90");
        router.execute("REVOKE SELECT (n) ON tally FROM view_reader");

        // No shard can tell which of its groups this view keeps.
        router.execute(
                "CREATE OR REPLACE VIEW tally AS SELECT done, count(*) AS n FROM jobs GROUP BY done HAVING count(*) > 1");
        assertFails(reader, "SELECT n FROM tally", "42501");
        assertFails(reader, "SELECT done FROM tally", "0A000");
        assertFails(reader, "BEGIN; SELECT count(*) FROM few; SELECT done FROM tally", "0A000");
        assertFails(reader, "CREATE TEMP TABLE notes (); SELECT done FROM tally", "0A000");
        assertFails(reader, "CREATE TEMP TABLE notes (); SELECT count(*) FROM few, jobs", "42501");
        assertFails(reader, "CREATE TEMP TABLE notes AS SELECT done FROM tally", "0A000");
        assertFails(reader, "BEGIN; DECLARE c CURSOR FOR SELECT done FROM tally; FETCH c", "0A000");
        assertFails(reader, "EXPLAIN SELECT done FROM tally", "0A000");
        assertThat(reader.value("SELECT sum(id) FROM (TABLE few) f JOIN few g USING (id)"))
                .isEqualTo("45");

        router.execute("GRANT SELECT ON jobs TO view_reader");
        assertFails(reader, "SELECT n FROM tally", "42501");
        assertThat(reader.column("SELECT done FROM tally")).containsExactly("f");

        router.execute("ALTER TABLE jobs ENABLE ROW LEVEL SECURITY");
        assertFails(reader, "SELECT done FROM tally", "0A000");
        router.execute("ALTER VIEW tally SET (security_invoker = true)");
        assertThat(reader.column("SELECT done FROM tally")).isEmpty();
    }

    @Test
    void aFunctionThatIsPlannedThroughItsBodyStillNeedsExecute() throws SQLException {
        router.execute(
                "CREATE ROLE caller LOGIN PASSWORD 'calls functions'",
                "CREATE TABLE marks (id bigint)",
                "SELECT create_distributed_table('marks', 'id', colocate_with => 'jobs')",
                "INSERT INTO marks SELECT generate_series(1, 20)",
                "GRANT SELECT ON marks TO caller",
                "CREATE FUNCTION above(n int) RETURNS bigint STRICT LANGUAGE sql RETURN (SELECT count(*) FROM marks WHERE id > n)");
        Endpoint caller = router.as("caller", "calls functions");
        assertThat(caller.value("SELECT above(5)")).isEqualTo("15");

        router.execute("REVOKE EXECUTE ON FUNCTION above FROM PUBLIC");
        assertFails(caller, "SELECT above(5)", "42501");
        assertFails(caller, "SELECT * FROM above(5)", "42501");
    }

    private static void assertFails(Endpoint client, String query, String sqlState) {
        assertThatExceptionOfType(SQLException.class)
                .isThrownBy(() -> client.rows(query))
                .extracting(SQLException::getSQLState)
                .isEqualTo(sqlState);
    }
}
