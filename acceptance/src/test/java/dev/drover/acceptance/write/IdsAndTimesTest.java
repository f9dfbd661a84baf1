package dev.drover.acceptance.write;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.acceptance.harness.TestServer;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.util.PSQLException;

class IdsAndTimesTest {
    private static final int SHARDS = 3;

    private static TestCluster cluster;
    private static Endpoint router;

    @BeforeAll
    static void start() throws Exception {
        cluster = TestCluster.start(SHARDS);
        router = cluster.router();
        router.execute("CREATE ROLE clerk LOGIN PASSWORD '" + TestServer.PASSWORD + "'");
    }

    @AfterAll
    static void stop() throws Exception {
        cluster.close();
    }

    private static void distributed(String table, String columns) throws SQLException {
        router.execute(
                "CREATE TABLE " + table + " (k int, " + columns + ")",
                "SELECT create_distributed_table('" + table + "', 'k')");
    }

    private static String insertOnEveryShard(String table) {
        return "INSERT INTO " + table + " (k) SELECT generate_series(1, 12)";
    }

    @Test
    void aSimpleInsertCommitsOnAConnectionWhereAnotherClientDrew() throws SQLException {
        router.execute("CREATE TABLE visits (id serial)");
        for (int session = 0; session < 20; session++) {
            try (Connection connection = router.connect(Map.of("preferQueryMode", "simple"))) {
                Sql.execute(connection, "INSERT INTO visits DEFAULT VALUES");
            }
        }
        assertThat(router.value("SELECT count(*) FROM visits")).isEqualTo("20");
    }

    @Test
    void currvalFollowsAnInsertWhoseIdWasDrawnOnAnotherShard() throws SQLException {
        cluster.router()
                .execute(
                        "CREATE TABLE drawn (id serial PRIMARY KEY)", "SELECT create_distributed_table('drawn', 'id')");
        for (int session = 0; session < 20; session++) {
            try (Connection connection = cluster.router().connect()) {
                String id = Sql.value(connection, "INSERT INTO drawn DEFAULT VALUES RETURNING id");
                assertThat(Sql.value(connection, "SELECT currval('drawn_id_seq')"))
                        .isEqualTo(id);
            }
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void currvalIsNeverAnOlderValueFromTheShardThatDrewLast(boolean autoCommit) throws SQLException {
        String first = "first_" + autoCommit;
        String second = "second_" + autoCommit;
        distributed(first, "id bigserial");
        distributed(second, "id bigserial");
        String insert = "INSERT INTO %s (k) VALUES (%d) RETURNING id";
        try (Connection connection = router.connect()) {
            for (int key = 1; key <= 12; key++) {
                connection.setAutoCommit(autoCommit);
                Sql.value(connection, insert.formatted(first, 0));
                String latest = Sql.value(connection, insert.formatted(first, key));
                Sql.value(connection, insert.formatted(second, 0));
                connection.setAutoCommit(true);
                String answer;
                try {
                    answer = Sql.value(connection, "SELECT currval('" + first + "_id_seq')");
                } catch (SQLException unknown) {
                    answer = unknown.getSQLState();
                }
                assertThat(answer).isIn(latest, "55000");
                String next = Sql.value(connection, insert.formatted(first, key));
                assertThat(Sql.value(connection, "SELECT currval('" + first + "_id_seq')"))
                        .isEqualTo(next);
            }
        }
    }

    @Test
    void uuidv7HoldsTheTimeAndAscends() throws SQLException {
        long before = System.currentTimeMillis();
        List<String> ids = router.column("SELECT drover.uuidv7() FROM generate_series(1, 2000)");
        assertThat(ids).isSorted().doesNotHaveDuplicates();
        UUID first = UUID.fromString(ids.getFirst());
        assertThat(List.of(first.version(), first.variant())).containsExactly(7, 2);
        assertThat(first.getMostSignificantBits() >>> 16).isBetween(before, System.currentTimeMillis());
    }

    /** A pooled generator takes the 50 values that end, or start, with the one that it drew. */
    @Test
    void pooledBlocksNeverOverlap() throws SQLException {
        router.execute("CREATE SEQUENCE alone INCREMENT BY 50", "CREATE SEQUENCE shared AS int INCREMENT BY 50");
        distributed("pooled", "id int DEFAULT nextval('shared')");
        assertThat(router.column("SELECT nextval('alone') FROM generate_series(1, 3)"))
                .containsExactly("1", "51", "101");
        assertThat(router.value("SELECT increment FROM information_schema.sequences WHERE sequence_name = 'shared'"))
                .isEqualTo("50");
        router.execute(insertOnEveryShard("pooled"));
        List<String> drawn = new ArrayList<>(router.column("SELECT id FROM pooled"));
        for (int i = 0; i < SHARDS; i++) {
            drawn.add(cluster.shard(i)
                    .value("SELECT setval('shared', seqmax) FROM pg_sequence WHERE seqrelid = 'shared'::regclass"));
        }
        assertThat(drawn.stream()
                        .map(Long::parseLong)
                        .flatMap(id -> LongStream.range(id, id + 50).boxed()))
                .doesNotHaveDuplicates();
    }

    @Test
    void setvalToTheHighestIdCanBeRepeatedWithoutSpendingAnInteger() throws SQLException {
        distributed("migrated", "id serial");
        router.execute(
                insertOnEveryShard("migrated"), "INSERT INTO migrated SELECT n, n FROM generate_series(13, 40) n");
        String ranges = "SELECT count(*) FROM drover.sequence_range WHERE sequence = 'migrated_id_seq'::regclass";
        for (int i = 0; i < 3; i++) {
            router.execute("SELECT setval('migrated_id_seq', max(id)) FROM migrated", insertOnEveryShard("migrated"));
        }
        assertThat(router.column("SELECT id FROM migrated")).hasSize(76).doesNotHaveDuplicates();
        assertThat(router.value(ranges)).isEqualTo("3");
    }

    @Test
    void aShardGetsAnotherRangeBeforeItHasSpentItsOwn() throws Exception {
        distributed("spent", "id smallserial");
        router.execute(insertOnEveryShard("spent"));
        String sequence = " FROM pg_sequence WHERE seqrelid = 'spent_id_seq'::regclass";
        for (Endpoint shard : List.of(cluster.shard(0), cluster.shard(1))) {
            shard.execute("SELECT setval(seqrelid, seqmax - 20)" + sequence);
        }
        String unaffected = cluster.shard(2).value("SELECT seqmax" + sequence);
        for (Endpoint shard : List.of(cluster.shard(0), cluster.shard(1))) {
            Await.until(() -> shard.value("SELECT seqmin > " + unaffected + sequence), "t");
        }
        router.execute("INSERT INTO spent (k) SELECT generate_series(1, 300)");
        assertThat(router.column("SELECT id FROM spent")).hasSize(312).doesNotHaveDuplicates();
        assertThat(cluster.shard(2).value("SELECT seqmax" + sequence)).isEqualTo(unaffected);
    }

    @Test
    void anIntegerKeepsHalfOfItsValuesInReserve() throws SQLException {
        distributed("small", "id serial");
        assertThat(router.column("SELECT first_value || '-' || last_value FROM drover.sequence_range"
                        + " WHERE sequence = 'small_id_seq'::regclass ORDER BY shard_id"))
                .containsExactly("1-352321536", "352321537-704643072", "704643073-1056964608");
    }

    @Test
    void aStatementLevelTriggerFiresOnceOrIsRefusedByName() throws Exception {
        distributed("audited", "n int");
        router.execute(
                "CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE NOTICE ''fired''; RETURN NULL; END'",
                "CREATE TRIGGER loud AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON audited EXECUTE FUNCTION announce()");
        for (String write : List.of(
                "INSERT INTO audited VALUES (1), (2), (3), (4)",
                insertOnEveryShard("audited"),
                "UPDATE audited SET n = 1",
                "WITH gone AS (DELETE FROM audited) SELECT 1",
                "MERGE INTO audited USING generate_series(1, 9) i ON k = i WHEN MATCHED THEN DELETE",
                "COPY audited FROM STDIN",
                "TRUNCATE audited")) {
            assertThat(router.psql("-c", write).input("").run().err()).as(write).contains("can't run trigger loud");
        }
        assertThat(router.psql("-c", "INSERT INTO audited VALUES (2)")
                        .run()
                        .orFail()
                        .err())
                .containsOnlyOnce("fired");
    }

    @Test
    void onlyItsOwnerMovesASequenceBeyondTheHomeShardsRange() throws SQLException {
        distributed("owned", "id serial");
        Endpoint clerk = router.as("clerk", TestServer.PASSWORD);
        assertThatThrownBy(() -> clerk.execute("SELECT setval('owned_id_seq', 1500000000)"))
                .hasMessageContaining("permission denied for sequence");
        router.execute("GRANT UPDATE ON SEQUENCE owned_id_seq TO clerk");
        assertThat(clerk.value("SELECT setval('owned_id_seq', 7)")).isEqualTo("7");
        assertThatThrownBy(() -> clerk.execute("SELECT setval('owned_id_seq', 1500000000)"))
                .hasMessageContaining("Call setval as its owner");
    }

    @Test
    void setvalInsideCodeKeepsToItsShardsRange() throws SQLException {
        distributed("coded", "id bigserial");
        router.execute(insertOnEveryShard("coded"), "DO $$ BEGIN PERFORM setval('coded_id_seq', 5000); END $$");
        assertThatThrownBy(() -> router.execute("DO $$ BEGIN PERFORM setval('coded_id_seq', 1000000000001); END $$"))
                .hasMessageContaining("out of bounds")
                .hasMessageContaining("Call setval in a SELECT");
        router.execute(insertOnEveryShard("coded"));
        assertThat(router.value("SELECT count(DISTINCT id) FROM coded")).isEqualTo("24");
    }

    @Test
    void aRoleWithRightsOnSomeColumnsStillInserts() throws SQLException {
        distributed("notes", "made timestamptz DEFAULT now()");
        router.execute("GRANT INSERT (k) ON notes TO clerk");
        router.as("clerk", TestServer.PASSWORD).execute(insertOnEveryShard("notes"));
        assertThat(router.value("SELECT count(made) FROM notes")).isEqualTo("12");
    }

    @Test
    void anErrorKeepsItsPositionOnEveryShard() throws SQLException {
        distributed("placed", "made timestamptz DEFAULT now(), note text");
        for (int k = 1; k <= 6; k++) {
            String insert = "/* é */ INSERT INTO placed (k, note) VALUES (" + k
                    + ", '😀' || now()) RETURNING LOCALTIME(1), nothing";
            try (Connection connection = router.connect(Map.of("preferQueryMode", "simple"))) {
                Sql.execute(connection, "BEGIN", "INSERT INTO placed VALUES (1)");
                PSQLException error = catchThrowableOfType(PSQLException.class, () -> Sql.execute(connection, insert));
                assertThat(error.getServerErrorMessage().getPosition())
                        .isEqualTo(insert.codePointCount(0, insert.indexOf("nothing")) + 1);
            }
        }
    }

    @Test
    void aTransactionOnOneShardAgreesWithItsTriggers() throws SQLException {
        distributed("touched", "made timestamptz DEFAULT now(), touched timestamptz");
        router.execute(
                "CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.touched := now(); RETURN NEW; END'",
                "CREATE TRIGGER touch BEFORE INSERT ON touched FOR EACH ROW EXECUTE FUNCTION touch()");
        for (int k = 1; k <= 6; k++) {
            try (Connection connection = router.connect()) {
                Sql.execute(connection, "BEGIN", "INSERT INTO touched VALUES (" + k + ")");
                assertThat(Sql.value(connection, "SELECT made = touched AND made = now() FROM touched"))
                        .isEqualTo("t");
            }
        }
    }
}
