package dev.drover.acceptance.write;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestCluster;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class ReferenceTableTest {
    private static final int SHARDS = 3;

    private static TestCluster cluster;
    private static Endpoint router;

    @BeforeAll
    static void start() throws Exception {
        cluster = TestCluster.start(SHARDS);
        router = cluster.router();
    }

    @AfterAll
    static void stop() throws Exception {
        cluster.close();
    }

    @Test
    void copiesGetTheValuesThatHomeWorkedOut() throws Exception {
        reference("made (id serial PRIMARY KEY, r float8 DEFAULT random(), at timestamptz DEFAULT clock_timestamp(),"
                + " j json, twice int GENERATED ALWAYS AS (id * 2) STORED, n int GENERATED ALWAYS AS IDENTITY)");
        router.execute(
                "SET extra_float_digits = -9",
                "INSERT INTO made (j) SELECT '{\"é\": 1}' FROM generate_series(1, 20)",
                "UPDATE made SET r = random() WHERE random() < 0.5",
                "UPDATE made SET n = DEFAULT, r = 2 WHERE id % 3 = 0",
                "DELETE FROM made WHERE id = (SELECT id FROM made ORDER BY random() LIMIT 1)");
        router.psql("-c", "COPY made (j) FROM STDIN").input("1\n2\n").run().orFail();
        assertEqualCopies("made", 21);
        router.execute("BEGIN", "TRUNCATE made", "INSERT INTO made DEFAULT VALUES", "COMMIT");
        assertEqualCopies("made", 1);
    }

    @Test
    void triggersAndCascadesActOnce() throws Exception {
        reference("tree (id int PRIMARY KEY, parent int REFERENCES tree ON DELETE CASCADE ON UPDATE CASCADE)");
        reference("trail (what text, token uuid DEFAULT gen_random_uuid())");
        router.execute(
                "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$"
                        + " BEGIN INSERT INTO trail VALUES (TG_OP); RETURN NULL; END $$",
                "CREATE TRIGGER noted AFTER INSERT ON tree FOR EACH ROW EXECUTE FUNCTION note()",
                "CREATE CONSTRAINT TRIGGER late AFTER DELETE ON tree INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note()",
                "INSERT INTO tree SELECT g, nullif(g / 2, 0) FROM generate_series(15, 1, -1) g",
                "UPDATE tree SET id = id + 100",
                "DELETE FROM tree WHERE id = 102");
        assertEqualCopies("tree", 8);
        assertEqualCopies("trail", 22);
    }

    @Test
    void anIdentityIsNotRenewedWhereReplacingItsRowWouldCascade() throws Exception {
        reference("badges (code int PRIMARY KEY, n int GENERATED ALWAYS AS IDENTITY)");
        reference("worn (code int REFERENCES badges ON DELETE CASCADE)");
        router.execute("INSERT INTO badges VALUES (1)", "INSERT INTO worn VALUES (1)");
        assertThatThrownBy(() -> router.execute("UPDATE badges SET n = DEFAULT"))
                .hasMessageContaining("Drover can't");
        assertEqualCopies("worn", 1);
    }

    @Test
    void anIdentityIsNotRenewedWhereAForeignKeysCheckCouldMissItsRow() throws Exception {
        reference("ranks (code int PRIMARY KEY, n int GENERATED ALWAYS AS IDENTITY UNIQUE)");
        reference("by_number (n int REFERENCES ranks (n))");
        router.execute("INSERT INTO ranks VALUES (1)", "UPDATE ranks SET n = DEFAULT");
        reference("by_code (code int REFERENCES ranks)");
        assertThatThrownBy(() -> router.execute("UPDATE ranks SET n = DEFAULT")).hasMessageContaining("Drover can't");
        assertEqualCopies("ranks", 1);
    }

    @Test
    void equalRowsWithoutAKeyChangeOneByOne() throws Exception {
        reference("twins (n int, p point)");
        router.execute(
                "BEGIN",
                "SET CONSTRAINTS ALL IMMEDIATE",
                "INSERT INTO twins SELECT NULL, '(1,2)' FROM generate_series(1, 5)",
                "UPDATE twins SET n = 1 WHERE ctid = (SELECT min(ctid) FROM twins)",
                "SAVEPOINT s",
                "DELETE FROM twins",
                "ROLLBACK TO s",
                "DELETE FROM twins WHERE ctid = (SELECT min(ctid) FROM twins)",
                "COMMIT");
        assertEqualCopies("twins", 4);
    }

    @Test
    void concurrentWritersLeaveEqualCopies() throws Exception {
        reference("hot (id int PRIMARY KEY, n int)");
        List<Callable<Void>> writers = IntStream.range(0, 4)
                .<Callable<Void>>mapToObj(seed -> () -> {
                    Random random = new Random(seed);
                    try (Connection connection = router.connect()) {
                        for (int i = 0; i < 25; i++) {
                            Sql.execute(
                                    connection,
                                    "INSERT INTO hot VALUES (" + random.nextInt(2) + ", 1)"
                                            + " ON CONFLICT (id) DO UPDATE SET n = hot.n + 1");
                        }
                    }
                    return null;
                })
                .toList();
        try (ExecutorService pool = Executors.newCachedThreadPool()) {
            for (Future<Void> writer : pool.invokeAll(writers)) {
                writer.get();
            }
        }
        assertEqualCopies("hot", 2);
        assertThat(router.value("SELECT sum(n) FROM hot")).isEqualTo("100");
    }

    @Test
    void writesPastTheRouterAreRefused() throws Exception {
        reference("direct (id int)");
        router.execute("INSERT INTO direct VALUES (1)");
        for (String write : List.of("INSERT INTO direct VALUES (2)", "DELETE FROM direct", "TRUNCATE direct")) {
            assertFails(cluster.shard(0), "0A000", write);
            assertFails(cluster.shard(1), "DR001", write);
        }
        assertEqualCopies("direct", 1);
    }

    @Test
    void anOrdinaryRoleWritesButCannotMakeUpAChange() throws Exception {
        router.execute("CREATE ROLE clerk LOGIN PASSWORD 'clerk'", "GRANT CREATE ON SCHEMA public TO clerk");
        Endpoint clerk = router.as("clerk", "clerk");
        clerk.execute(
                "CREATE TABLE owned (id int CHECK (current_user = 'clerk'))",
                "ALTER TABLE owned ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
                "CREATE POLICY late ON owned USING (current_setting('application_name') <> '')",
                "SELECT create_reference_table('owned')",
                "INSERT INTO owned VALUES (1), (2)",
                "UPDATE owned SET id = 3 WHERE id = 2");
        assertEqualCopies("owned", 2);
        for (String call :
                List.of("take_reference_changes('{}')", "stage_reference_changes('[]')", "seal('parcel', '[]')")) {
            assertFails(cluster.shard(1).as("clerk", "clerk"), "42501", "SELECT drover." + call);
        }
        assertFails(cluster.shard(0).as("clerk", "clerk"), "42501", "SELECT drover.apply_reference_changes()");
        assertFails(cluster.shard(1).as("clerk", "clerk"), "42501", "TABLE drover.seal_key");
    }

    private static void reference(String definition) throws SQLException {
        router.execute(
                "CREATE TABLE " + definition,
                "SELECT create_reference_table('" + definition.split(" ", -1)[0] + "')");
    }

    private static void assertFails(Endpoint endpoint, String state, String sql) {
        assertThatThrownBy(() -> endpoint.execute(sql))
                .as(sql)
                .isInstanceOfSatisfying(
                        SQLException.class, e -> assertThat(e.getSQLState()).isEqualTo(state));
    }

    private static void assertEqualCopies(String table, int rows) throws SQLException {
        String query = "SELECT t::text FROM " + table + " t ORDER BY 1";
        List<String> atHome = cluster.shard(0).column(query);
        assertThat(atHome).hasSize(rows);
        for (int shard = 1; shard < SHARDS; shard++) {
            assertThat(cluster.shard(shard).column(query)).isEqualTo(atHome);
        }
    }
}
