package dev.drover.acceptance.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestCluster;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A read-committed statement of several steps stops at a locked row, and another transaction commits meanwhile. What it
 * then does must be what one PostgreSQL does.
 */
class OneMomentTest {
    private static final List<String> TABLES = List.of("author", "book", "note", "rate", "bare", "at_home");
    private static final String GATE = "(SELECT open FROM gate WHERE id = 1 FOR SHARE)";
    private static final String AS_CLERK = "/* clerk */ ";
    private static final String[] MEANWHILE = {
        "INSERT INTO author SELECT n, 0 FROM generate_series(21, 30) n",
        "INSERT INTO book SELECT n + 100, n FROM generate_series(21, 30) n",
        "INSERT INTO note SELECT n, 7 FROM generate_series(11, 30) n",
        "INSERT INTO bare SELECT n, 0 FROM generate_series(11, 30) n",
        "INSERT INTO at_home SELECT n, 0 FROM generate_series(21, 30) n",
        "UPDATE author SET score = score + 1 WHERE id IN (2, 3, 12, 13)",
        "UPDATE author SET score = 0 WHERE id IN (5, 15)",
        "DELETE FROM author WHERE id IN (4, 14)",
        "DELETE FROM book WHERE author = 6",
        "UPDATE note SET stars = stars + 100 WHERE author < 10",
        "UPDATE rate SET value = 50"
    };

    private static TestCluster cluster;

    @BeforeAll
    static void start() throws Exception {
        cluster = TestCluster.start(3);
        for (Endpoint side : List.of(cluster.router(), cluster.oracle())) {
            side.execute(
                    "CREATE TABLE author (id int PRIMARY KEY, score int)",
                    "CREATE TABLE book (id int PRIMARY KEY, author int)",
                    "CREATE TABLE note (author int PRIMARY KEY, stars int)",
                    "CREATE TABLE bare (author int, score int)",
                    "CREATE TABLE gate (id int PRIMARY KEY, open boolean)",
                    "CREATE TABLE rate (value int)",
                    "CREATE TABLE at_home (id int PRIMARY KEY, score int)",
                    "CREATE VIEW writer AS SELECT score AS points, id AS number FROM author",
                    "CREATE VIEW anonymous AS SELECT score, id % 10 AS digit FROM author",
                    "INSERT INTO gate VALUES (1, true)",
                    "CREATE ROLE clerk LOGIN PASSWORD 'clerk-secret'");
        }
        cluster.router()
                .execute(
                        "SELECT create_distributed_table('author', 'id'), create_distributed_table('book', 'id')",
                        "SELECT create_distributed_table('note', 'author', colocate_with => 'author')",
                        "SELECT create_distributed_table('bare', 'author'), create_reference_table('rate')");
    }

    @AfterAll
    static void stop() throws Exception {
        cluster.close();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "DELETE FROM author WHERE id NOT IN (SELECT author FROM book) AND @gate",
                "DELETE FROM author WHERE @gate AND NOT EXISTS (SELECT FROM book b WHERE b.author = author.id) RETURNING id",
                "DELETE FROM writer WHERE number NOT IN (SELECT author FROM book) AND @gate AND points = 0",
                "DELETE FROM bare WHERE author NOT IN (SELECT author FROM book) AND @gate",
                "DELETE FROM author WHERE @gate AND ctid NOT IN (SELECT ctid FROM author ORDER BY id LIMIT 15)",
                "DELETE FROM bare WHERE @gate AND ctid NOT IN (SELECT ctid FROM bare ORDER BY author LIMIT 3)",
                "DELETE FROM author WHERE @gate AND ctid IN (SELECT ctid FROM author WHERE id % 10 NOT IN (2, 3, 5) ORDER BY id LIMIT 9)",
                "DELETE FROM at_home WHERE id NOT IN (SELECT author FROM book) AND EXISTS (SELECT FROM note) AND @gate",
                "UPDATE author SET score = score + (SELECT count(*) FROM book) WHERE @gate AND score < 2",
                "UPDATE author a SET score = stars + value FROM note, rate WHERE @gate AND note.author = a.id RETURNING a.id * 1000 + score",
                "UPDATE author SET id = id + 1000, score = score + (SELECT count(*) FROM book) WHERE @gate AND id NOT IN (2, 3, 12, 13, 5, 15)",
                "MERGE INTO author a USING book b ON a.id = b.author AND @gate WHEN MATCHED THEN UPDATE SET score = score + b.id",
                "WITH g AS (UPDATE gate SET open = true RETURNING open), a AS (UPDATE author SET score = score + 10 WHERE id < 8 AND (TABLE g) RETURNING id)"
                        + " UPDATE author SET score = score + 100 WHERE id < (SELECT max(id) + 20 FROM a)",
                "MERGE INTO bare t USING (SELECT id FROM book WHERE @gate) b ON t.author + t.score = b.id + 10"
                        + " WHEN NOT MATCHED THEN INSERT VALUES (b.id + 50, 1)",
                "WITH g AS (UPDATE gate SET open = true RETURNING open) SELECT count(*) + (SELECT sum(value) FROM rate) FROM book, g",
                "WITH g AS (UPDATE gate SET open = true RETURNING open), b AS (DELETE FROM book WHERE (SELECT open FROM g) RETURNING author)"
                        + " UPDATE author SET score = -1 WHERE id NOT IN (SELECT author FROM b)",
                "WITH g AS (UPDATE gate SET open = true RETURNING open) INSERT INTO bare SELECT author, stars FROM note, g",
                "WITH g AS (UPDATE gate SET open = true RETURNING open) UPDATE note SET stars = (SELECT value FROM rate) FROM g WHERE author IN (1, 11)",
                "INSERT INTO bare VALUES (1, @gate::int), (2, (SELECT value FROM rate)), (3, (SELECT count(*) FROM book))"
            })
    void actsOnTheStateThatItBeganWith(String write) throws Exception {
        String sql = write.replace("@gate", GATE);
        String[] shut = {"UPDATE gate SET open = true"};
        assertThat(race(cluster.router(), sql, shut, MEANWHILE))
                .isEqualTo(race(cluster.oracle(), sql, shut, MEANWHILE));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            SELECT (id), UPDATE (score) ON author    | UPDATE author SET score = 7 WHERE id NOT IN @books AND @gate RETURNING id
            SELECT (score), UPDATE (score) ON author | UPDATE author SET score = 7 WHERE score + 1 IN @books AND @gate RETURNING score
            SELECT, UPDATE ON writer                 | UPDATE writer SET points = points + 7 WHERE number NOT IN @books AND @gate
            SELECT, UPDATE, DELETE ON anonymous      | DELETE FROM anonymous WHERE digit IN @books AND @gate
            SELECT (author), UPDATE (score) ON bare  | UPDATE bare SET score = 7 WHERE author NOT IN @books AND @gate
            SELECT, DELETE ON bare                   | DELETE FROM bare WHERE author NOT IN @books AND @gate RETURNING author
            SELECT (id), DELETE ON at_home           | DELETE FROM at_home WHERE id NOT IN @books AND @gate
            SELECT, UPDATE ON author                 | UPDATE author SET id = id + score * 0, score = 7 WHERE id NOT IN @books AND @gate
            SELECT, UPDATE ON author                 | UPDATE author SET id = id + 1000 WHERE id NOT IN @books AND @gate
            SELECT (id), UPDATE (score) ON author    | MERGE INTO author a USING book b ON a.id = b.author AND @gate WHEN MATCHED THEN UPDATE SET score = 7
            SELECT (id), UPDATE (score) ON author    | UPDATE author SET score = 7 FROM (SELECT 1 AS id) one JOIN note ON true JOIN book USING (author) WHERE author.id = author AND @gate
            """)
    void needsOnlyTheRightsThatOneServerNeeds(String rights, String write) throws Exception {
        grant(rights);
        String sql = AS_CLERK + write.replace("@gate", GATE).replace("@books", "(SELECT author FROM book)");
        String[] shut = {"UPDATE gate SET open = true"};
        String[] newer = {
            "INSERT INTO author VALUES (0, -1), (-10, -1)",
            "INSERT INTO bare VALUES (30, 0)",
            "INSERT INTO at_home VALUES (30, 0)"
        };
        assertThat(race(cluster.router(), sql, shut, newer))
                .noneMatch(line -> line.matches("42501|0A000"))
                .isEqualTo(race(cluster.oracle(), sql, shut, newer));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            42501 | SELECT (id) ON author                    | UPDATE author SET score = 7 WHERE id IN @books
            42501 | SELECT (id), UPDATE ON author            | UPDATE author SET score = 7 WHERE score IN @books
            42501 | SELECT, UPDATE ON author                 | DELETE FROM author WHERE id IN @books
            42501 | SELECT, INSERT, DELETE ON author         | UPDATE author SET id = id + 1000 + floor(random())
            0A000 | SELECT (score), UPDATE, INSERT ON author | WITH i AS (INSERT INTO author VALUES (50, 0), (51, 0)) UPDATE author SET score = 1
            42501 | SELECT, UPDATE ON author                 | WITH i AS (INSERT INTO author VALUES (50, 0), (51, 0)) UPDATE author SET score = 1
            0A000 | SELECT (score), UPDATE, INSERT ON author | MERGE INTO author USING generate_series(5, 9) n ON score = n WHEN NOT MATCHED THEN INSERT VALUES (n + 50, n)
            42501 | SELECT, UPDATE ON author                 | MERGE INTO author USING generate_series(5, 9) n ON score = n WHEN NOT MATCHED THEN INSERT VALUES (n + 50, n)
            0A000 | SELECT (score), DELETE ON author         | DELETE FROM author WHERE score IN @books
            40001 | SELECT (id), DELETE ON author            | DELETE FROM author WHERE id IN @books AND @gate
            """)
    void failsRatherThanGainARightOrMissARow(String code, String rights, String write) throws Exception {
        grant(rights);
        String sql = AS_CLERK + write.replace("@gate", GATE).replace("@books", "(SELECT author FROM book)");
        String[] rekeyed = {"UPDATE gate SET open = true", "UPDATE author SET id = -1 WHERE id = 1"};
        assertThat(race(cluster.router(), sql, code.equals("40001") ? rekeyed : new String[0], new String[0]))
                .startsWith(code);
    }

    @Test
    void listingRowsAddsNoPolicyThatTheWriteIsFreeOf() throws Exception {
        Endpoint router = cluster.router();
        router.execute(
                "CREATE TABLE draft (id int PRIMARY KEY, score int)",
                "SELECT create_distributed_table('draft', 'id')",
                "INSERT INTO draft SELECT n, 0 FROM generate_series(1, 10) n",
                "GRANT ALL ON draft TO clerk; GRANT SELECT ON at_home TO clerk",
                "ALTER TABLE draft ENABLE ROW LEVEL SECURITY",
                "CREATE POLICY some_rows ON draft FOR SELECT USING (id < 4)",
                "CREATE POLICY every_row ON draft FOR UPDATE USING (true)");
        Endpoint clerk = router.as("clerk", "clerk-secret");
        String blind = "UPDATE draft SET score = (SELECT count(*) FROM at_home)";
        assertThat(Races.answer(clerk, blind)).startsWith("0A000");
        assertThat(Races.answer(clerk, blind + " WHERE score = 0")).containsExactly("rows: 3");
        assertThat(Races.answer(router, blind)).containsExactly("rows: 10");
    }

    /** Its rows are known only by their scores, and one with a listed score arrives. It must not be written with stale inputs. */
    @Test
    void aRoleThatCannotReadTheKeyStartsAgainIfNewerRowsLookTheSame() throws Exception {
        grant("SELECT (score), UPDATE (score) ON author");
        String sql = AS_CLERK + "UPDATE author SET score = (SELECT count(*) FROM book) WHERE score = 0 AND " + GATE;
        String[] change = {
            "UPDATE gate SET open = true", "INSERT INTO author VALUES (21, 0)", "INSERT INTO book VALUES (0, 21)"
        };
        race(cluster.router(), sql, change, new String[0]);
        assertThat(cluster.router().column("SELECT score FROM author WHERE id IN (1, 21)"))
                .containsExactly("11", "11");
    }

    private static void grant(String rights) throws Exception {
        cluster.onBoth(
                "REVOKE ALL ON author, writer, anonymous, bare, at_home FROM clerk; GRANT SELECT, UPDATE ON gate TO clerk;"
                        + " GRANT SELECT (author) ON book, note TO clerk; GRANT " + rights + " TO clerk");
    }

    @Test
    void mergeSparesNewerRowsThatItsSourceLacks() throws Exception {
        assumeTrue("t".equals(cluster.oracle().value("SELECT current_setting('server_version_num')::int >= 170000")));
        actsOnTheStateThatItBeganWith("MERGE INTO author a USING (SELECT * FROM book WHERE @gate) b ON a.id = b.author"
                + " WHEN NOT MATCHED BY SOURCE THEN DELETE");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "DELETE FROM author WHERE id < 9",
                "UPDATE author SET score = 50 WHERE id < 9",
                "UPDATE author SET score = 1 WHERE id = 3; DELETE FROM author WHERE id = 4"
            })
    void aMergeInsertsTheRowsWhoseMatchesGoWhileItWaits(String change) throws Exception {
        String sql = "MERGE INTO author a USING generate_series(1, 25) n ON a.id + 0 = n AND score < 9"
                + " WHEN MATCHED THEN UPDATE SET score = score + 2 WHEN NOT MATCHED THEN INSERT VALUES (n + 100, n)";
        String[] held = change.split("; ");
        assertThat(race(cluster.router(), sql, held, new String[0]))
                .startsWith("rows: 25")
                .isEqualTo(race(cluster.oracle(), sql, held, new String[0]));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "MERGE INTO author a USING book b ON a.id + 85 = b.id WHEN MATCHED THEN UPDATE SET score = b.author"
                        + " WHEN NOT MATCHED BY SOURCE AND a.id % 2 = 0 THEN DELETE WHEN NOT MATCHED BY SOURCE THEN UPDATE SET score = -1"
                        + " WHEN NOT MATCHED BY TARGET THEN INSERT VALUES (b.id + 70, 7) RETURNING (merge_action(), b, a)::text",
                "MERGE INTO writer w USING generate_series(2, 6) n ON points = n WHEN MATCHED THEN UPDATE SET points = 9"
                        + " WHEN NOT MATCHED THEN INSERT VALUES (n, n + 40)",
                "WITH m AS (MERGE INTO author a USING generate_series(18, 24) n ON a.id + 0 = n WHEN MATCHED THEN DELETE"
                        + " WHEN NOT MATCHED THEN INSERT VALUES (n * 2, 7) RETURNING *)"
                        + " UPDATE author SET score = (SELECT sum(n + id) FROM m) WHERE id > 15",
                "MERGE INTO author a USING generate_series(18, 24) n ON a.id + 0 = n WHEN MATCHED THEN DELETE"
                        + " WHEN NOT MATCHED THEN INSERT VALUES (n * 2, 7) RETURNING *"
            })
    void theNewerFormsOfMergeNeedNoKeyInOn(String write) throws Exception {
        assumeTrue("t".equals(cluster.oracle().value("SELECT current_setting('server_version_num')::int >= 170000")));
        String[] none = {};
        assertThat(race(cluster.router(), write, none, none))
                .noneMatch(line -> line.matches("42...|0A000"))
                .isEqualTo(race(cluster.oracle(), write, none, none));
    }

    @Test
    void onlyTheRowsThatGoWithTheTargetsAreSentToShards() throws Exception {
        Endpoint router = cluster.router();
        router.execute(
                "CREATE TABLE essay (author int, body text)",
                "SELECT create_distributed_table('essay', 'author', colocate_with => 'author')",
                "INSERT INTO essay SELECT n, repeat('x', 1000000) FROM generate_series(900, 980) n",
                "INSERT INTO author VALUES (900, 0)");
        assertThat(
                        router.column(
                                "WITH g AS (UPDATE gate SET open = true) UPDATE author a"
                                        + " SET score = (SELECT length(body) FROM essay e WHERE e.author = a.id) WHERE id = 900 RETURNING score"))
                .containsExactly("1000000");
    }

    /** It deletes the rows that leave, and then updates the rest. No row may come to leave in between. */
    @Test
    void aChangeOfKeyLocksItsRowsBeforeItSortsThem() throws Exception {
        Endpoint router = cluster.router();
        router.execute("DELETE FROM author", "INSERT INTO author SELECT n, 0 FROM generate_series(1, 20) n");
        String early = cluster.shard(0).value("SELECT min(id) FROM author");
        String late = cluster.shard(2).value("SELECT min(id) FROM author");
        String vacant = cluster.shard(1).value("SELECT min(id) FROM author");
        router.execute("DELETE FROM author WHERE id = " + vacant);
        try (ExecutorService client = Executors.newVirtualThreadPerTaskExecutor();
                Connection holder = router.connect()) {
            Sql.execute(holder, "BEGIN", "SELECT FROM author WHERE id = " + early + " FOR UPDATE");
            Future<List<String>> moved = client.submit(() -> Races.answer(router, "UPDATE author SET id = id + score"));
            Await.until(() -> Races.isWaiting(cluster), true);
            Sql.execute(holder, "UPDATE author SET score = " + vacant + " - id WHERE id = " + late, "COMMIT");
            assertThat(moved.get()).containsExactly("rows: 19");
        }
        assertThat(router.column("SELECT id FROM author WHERE score <> 0")).containsExactly(vacant);
    }

    @Test
    void aLockingLimitFindsReplacementsInItsFirstSnapshot() throws Exception {
        // It takes more rows than are listed at first.
        String[] taken = {"UPDATE author SET score = 9 WHERE id < 20"};
        String[] newer = {"INSERT INTO author VALUES (-1, 0)"};
        String sql = "SELECT id FROM author WHERE score < 9 ORDER BY id LIMIT 1 FOR UPDATE";
        assertThat(race(cluster.router(), sql, taken, newer))
                .startsWith("20")
                .isEqualTo(race(cluster.oracle(), sql, taken, newer));
    }

    @Test
    void withoutAPrimaryKeyAConcurrentUpdateIsNotLost() throws Exception {
        String sql = "UPDATE bare SET score = score + 1 WHERE author IN (SELECT author FROM book)";
        String[] update = {"UPDATE bare SET score = 5"};
        String[] none = {};
        assertThat(race(cluster.router(), sql, update, none)).isEqualTo(race(cluster.oracle(), sql, update, none));
        // An earlier part has written, so it can't start again.
        assertThat(race(cluster.router(), "WITH r AS (UPDATE rate SET value = 2) " + sql, update, none))
                .startsWith("40001");
    }

    /** Each author comes with a book, on the same shard or another, so none is ever an orphan. */
    @Test
    void noOrphanIsFoundAmongRowsThatArriveWithTheirReferrers() throws Exception {
        Endpoint router = cluster.router();
        router.execute("DELETE FROM author", "DELETE FROM book");
        AtomicBoolean stop = new AtomicBoolean();
        try (ExecutorService clients = Executors.newVirtualThreadPerTaskExecutor();
                Connection cleaner = router.connect()) {
            Future<Integer> added = clients.submit(() -> {
                int id = 0;
                try (Connection writer = router.connect()) {
                    while (!stop.get()) {
                        id++;
                        Sql.execute(
                                writer,
                                "BEGIN",
                                "INSERT INTO author VALUES (" + id + ")",
                                "INSERT INTO book VALUES (" + -id + ", " + id + ")",
                                "COMMIT");
                    }
                }
                return id;
            });
            try {
                for (int i = 0; i < 25; i++) {
                    Sql.execute(
                            cleaner,
                            "DELETE FROM author WHERE id NOT IN (SELECT author FROM book)",
                            "BEGIN",
                            "UPDATE gate SET open = true");
                    assertThat(Sql.column(
                                    cleaner, "SELECT (SELECT count(*) FROM author) - (SELECT count(*) FROM book)"))
                            .containsExactly("0");
                    Sql.execute(cleaner, "COMMIT");
                }
            } finally {
                stop.set(true);
            }
            int authors = added.get();
            assertThat(router.value("SELECT count(*) FROM author")).isEqualTo("" + authors);
        }
    }

    @Test
    void subqueriesInValuesSeeOneStateOnAllShards() throws Exception {
        String rows = String.join(
                ", ",
                IntStream.rangeClosed(10, 20)
                        .mapToObj(n -> "(" + n + ", (SELECT value FROM rate))")
                        .toList());
        String sql = "INSERT INTO note VALUES " + rows + " ON CONFLICT (author) DO UPDATE SET stars = excluded.stars";
        String[] shut = {"INSERT INTO note SELECT n, 0 FROM generate_series(11, 20) n"};
        String[] newer = {"UPDATE rate SET value = 50"};
        assertThat(race(cluster.router(), sql, shut, newer)).isEqualTo(race(cluster.oracle(), sql, shut, newer));
    }

    /** The statement's answer, and then every table's rows. */
    private static List<String> race(Endpoint side, String sql, String[] before, String[] meanwhile) throws Exception {
        side.execute(
                "BEGIN",
                String.join(
                        "; ",
                        TABLES.stream().map(table -> "DELETE FROM " + table).toList()),
                "INSERT INTO author SELECT n, n % 5 / 4 + CASE WHEN n % 10 = 5 THEN 3 ELSE 0 END FROM generate_series(1, 20) n",
                "INSERT INTO book SELECT n + 100, n FROM generate_series(1, 10) n",
                "INSERT INTO note SELECT n, n FROM generate_series(1, 10) n",
                "INSERT INTO bare SELECT n, 0 FROM generate_series(8, 12) n",
                "INSERT INTO at_home SELECT n, 0 FROM generate_series(8, 12) n",
                "INSERT INTO rate VALUES (1)",
                "COMMIT");
        List<String> outcome = new ArrayList<>();
        try (ExecutorService client = Executors.newVirtualThreadPerTaskExecutor();
                Connection holder = side.connect()) {
            Sql.execute(holder, "BEGIN");
            Sql.execute(holder, before);
            Future<List<String>> answer = client.submit(
                    () -> Races.answer(sql.startsWith(AS_CLERK) ? side.as("clerk", "clerk-secret") : side, sql));
            Await.until(() -> answer.isDone() || Races.isWaiting(cluster), true);
            Sql.execute(holder, meanwhile);
            Sql.execute(holder, "COMMIT");
            outcome.addAll(answer.get());
        }
        for (String table : TABLES) {
            outcome.add(table + side.column("SELECT t::text FROM " + table + " t ORDER BY 1"));
        }
        return outcome;
    }
}
