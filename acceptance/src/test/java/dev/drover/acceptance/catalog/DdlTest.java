package dev.drover.acceptance.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Sql;
import java.sql.Connection;
import java.sql.Statement;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("versions")
class DdlTest extends OnThreeShards {

    @Test
    void definitionsGrantsAndCommentsReachEveryShard() throws Exception {
        router.execute(
                "CREATE EXTENSION citext",
                "CREATE SCHEMA \"Odd 'one'\"",
                "CREATE TABLE \"Odd 'one'\".\"t\\é\" (\"K ey\" int, c citext)",
                "SELECT create_distributed_table('\"Odd ''one''\".\"t\\é\"', 'K ey')",
                "COMMENT ON SCHEMA \"Odd 'one'\" IS 'odd'",
                "CREATE ROLE reader",
                "GRANT CREATE ON DATABASE " + router.database() + " TO reader",
                "ANALYZE \"Odd 'one'\".\"t\\é\"",
                "VACUUM \"Odd 'one'\".\"t\\é\"");
        assertThat(onEachShard("SELECT concat(obj_description(relnamespace), reltuples,"
                        + " has_database_privilege('reader', current_database(), 'CREATE'))"
                        + " FROM pg_class WHERE relname = 't\\é'"))
                .containsOnly("odd0t");
    }

    @Test
    void aTableThatOnlyTheHomeShardHasCanBeDroppedButNotDistributed() throws Exception {
        cluster.shard(0).execute("CREATE TABLE direct (direct_id int)");
        refused("SELECT create_distributed_table('direct', 'direct_id')");
        router.execute("DROP TABLE direct");
        fails(router, "42P01", "DROP TABLE direct");
    }

    @Test
    void aFailureOnOneShardUndoesAll() throws Exception {
        distributed("atomic", "atomic_id int", "atomic_id");
        router.execute("INSERT INTO atomic SELECT generate_series(1, 30)");
        String onlyThere = cluster.shard(2).value("SELECT min(atomic_id) FROM atomic");
        fails(router, "23514", "ALTER TABLE atomic ADD extra int, ADD CHECK (atomic_id <> " + onlyThere + ")");
        assertThat(onEachShard("SELECT relnatts FROM pg_class WHERE relname = 'atomic'"))
                .containsOnly("1");
    }

    @Test
    void aConcurrentIndexIsFinishedByRunningItAgain() throws Exception {
        distributed("indexed", "indexed_id int", "indexed_id");
        router.execute("INSERT INTO indexed SELECT generate_series(1, 30)");
        String doubled = cluster.shard(1).value("SELECT min(indexed_id) FROM indexed");
        router.execute("INSERT INTO indexed VALUES (" + doubled + ")");
        String create = "CREATE UNIQUE INDEX CONCURRENTLY once ON indexed (indexed_id)";
        String valid = "SELECT count(*) FROM pg_index WHERE indrelid = 'indexed'::regclass AND indisvalid";

        fails(router, "23505", create);
        router.execute("DROP INDEX CONCURRENTLY once");
        fails(router, "23505", create);
        router.execute("DELETE FROM indexed WHERE indexed_id = " + doubled, create);

        assertThat(onEachShard(valid)).containsOnly("1");
        fails(router, "42P07", create);
        fails(router, "25001", "BEGIN", "DROP INDEX CONCURRENTLY once");
        assertThat(onEachShard(valid)).containsOnly("1");
    }

    @Test
    void aPasswordBecomesOneVerifierEverywhere() throws Exception {
        router.execute("CREATE USER clerk PASSWORD 'it''s first'");
        cluster.router(1).as("clerk", "it's first").execute("ALTER ROLE CURRENT_USER PASSWORD 'second'");
        router.execute("BEGIN", "ALTER ROLE clerk PASSWORD 'never'", "ROLLBACK");

        fails(router.as("clerk", "it's first"), "28P01", "SELECT 1");
        fails(router.as("clerk", "second"), "42501", "ALTER ROLE " + router.user() + " PASSWORD 'mine'");
        for (int i = 0; i < SHARDS; i++) {
            assertThat(cluster.server(i)
                            .superuser("postgres")
                            .value("SELECT rolpassword FROM pg_authid WHERE rolname = 'clerk'"))
                    .isEqualTo(
                            cluster.shard(0).value("SELECT verifier FROM drover.login WHERE role = 'clerk'::regrole"));
        }
        refused("DO $$ BEGIN CREATE ROLE hidden LOGIN PASSWORD 'x'; END $$");
        router.execute("ALTER ROLE clerk PASSWORD NULL");
        fails(router.as("clerk", "second"), "28P01", "SELECT 1");
        router.execute("DROP ROLE clerk");
    }

    @Test
    void temporaryObjectsStayAtHome() throws Exception {
        distributed("lasting", "lasting_id int", "lasting_id");
        router.execute("INSERT INTO lasting SELECT generate_series(1, 30)");
        try (Connection connection = router.connect()) {
            Sql.execute(
                    connection,
                    "CREATE TEMP TABLE scratch AS SELECT * FROM lasting",
                    "ALTER TABLE scratch ADD b int",
                    "CREATE INDEX scratch_b ON scratch (b)",
                    "COMMENT ON COLUMN scratch.b IS 'b'",
                    "ANALYZE scratch",
                    "CREATE VIEW on_scratch AS TABLE scratch",
                    "CREATE TABLE kept AS SELECT * FROM on_scratch",
                    "DROP INDEX scratch_b",
                    "DROP TABLE scratch CASCADE");
        }
        assertThat(onEachShard("SELECT count(*) FROM kept")).containsExactly("30", "0", "0");
        refused("CREATE TEMP VIEW partial AS TABLE lasting");
    }

    @Test
    void aQueryMakesATableOnEveryShardAndFillsItAtHome() throws Exception {
        distributed("source", "source_id int", "source_id");
        router.execute("INSERT INTO source SELECT generate_series(1, 30)");
        try (Connection connection = router.connect();
                Statement statement = connection.createStatement()) {
            for (String sql : List.of(
                    "CREATE TABLE copy_1 (n) AS (SELECT * FROM source) WITH DATA",
                    "SELECT source_id INTO UNLOGGED copy_2 FROM source -- all",
                    "CREATE MATERIALIZED VIEW copy_3 AS TABLE copy_1",
                    "CREATE MATERIALIZED VIEW gathered (n) AS TABLE source")) {
                assertThat(statement.executeUpdate(sql)).as(sql).isEqualTo(30);
            }
            statement.execute("CREATE TABLE IF NOT EXISTS copy_1 AS TABLE source");
            statement.execute("CREATE TABLE copy_4 AS TABLE source WITH NO DATA");
        }
        assertThat(onEachShard("SELECT count(*) FROM (TABLE copy_1 UNION ALL TABLE copy_2 UNION ALL TABLE copy_4) t"))
                .containsExactly("60", "0", "0");
    }

    @Test
    void aDoBlocksDdlReachesEveryShard() throws Exception {
        router.execute("""
                DO $$ BEGIN
                    IF to_regclass('in_block') IS NULL THEN
                        CREATE TABLE in_block (block_id int);
                        PERFORM create_distributed_table('in_block', 'block_id');
                    END IF;
                END $$""", "INSERT INTO in_block SELECT generate_series(1, 30)");
        assertThat(onEachShard("SELECT count(*) > 0 FROM in_block")).containsOnly("t");
        refused("DO $$ BEGIN CREATE TABLE seeded (a int); INSERT INTO seeded VALUES (1); END $$");
        refused("DO $$ BEGIN IF inet_server_port() = " + cluster.shard(0).port()
                + " THEN CREATE TABLE lopsided (); END IF; END $$");
    }

    @Test
    void aStatementOnAnotherRouterWaitsForTheNewPlacement() throws Exception {
        distributed("spread", "moving_id int", "moving_id");
        router.execute("CREATE TABLE moving AS SELECT generate_series(1, 90) AS moving_id");
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor();
                Connection changer = router.connect();
                Connection reader = cluster.router(1).connect()) {
            assertThat(Sql.value(reader, "SELECT count(*) FROM moving")).isEqualTo("90");
            Sql.execute(changer, "BEGIN", "SELECT create_distributed_table('moving', 'moving_id')");
            Future<List<String>> count = threads.submit(() -> Sql.column(reader, "SELECT count(*) FROM moving"));
            assertThat(cluster.router(1).value("SELECT count(*) FROM spread")).isEqualTo("0");
            Sql.execute(changer, "COMMIT");
            assertThat(count.get()).containsExactly("90");
        }
    }

    @Test
    void buildingAnIndexHoldsNoReadBackAndALaterChangeOutwaitsTheWritersItBlocks() throws Exception {
        distributed("live", "live_id int", "live_id");
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor();
                Connection changer = router.connect()) {
            Sql.execute(changer, "BEGIN", "CREATE INDEX ON live (live_id)");
            assertThat(cluster.router(1).value("SELECT count(*) FROM live")).isEqualTo("0");
            Future<List<String>> writer =
                    threads.submit(() -> cluster.router(1).column("INSERT INTO live VALUES (1) RETURNING live_id"));
            while (!onEachShard("SELECT count(*) FROM pg_locks WHERE NOT granted")
                    .contains("1")) {
                assertThat(writer).isNotDone();
            }
            Sql.execute(changer, "ALTER TABLE live ADD note text", "COMMIT");
            assertThat(writer.get()).containsExactly("1");
        }
    }

    @Test
    void aClientThatVanishesReleasesWhatItWasChanging() throws Exception {
        distributed("abandoned", "abandoned_id int", "abandoned_id");
        Connection changer = router.connect();
        Sql.execute(changer, "BEGIN", "DROP TABLE abandoned");
        changer.abort(Runnable::run);
        assertThat(cluster.router(1).value("SELECT count(*) FROM abandoned")).isEqualTo("0");
    }

    @Test
    void aDomainsSequenceIsRefusedUntilTheColumnNamesIt() throws Exception {
        router.execute(
                "CREATE SEQUENCE ticket",
                "CREATE DOMAIN ticket_id AS bigint DEFAULT nextval('ticket')",
                "CREATE DOMAIN plain_id AS bigint DEFAULT 0",
                "CREATE TABLE tickets (k int, id ticket_id, other plain_id)");
        refused("SELECT create_distributed_table('tickets', 'k')");
        router.execute(
                "ALTER TABLE tickets ALTER id SET DEFAULT nextval('ticket')",
                "SELECT create_distributed_table('tickets', 'k')",
                "INSERT INTO tickets (k) VALUES (1), (2), (42)");
        assertThat(router.value("SELECT count(DISTINCT id) FROM tickets")).isEqualTo("3");
        refused("ALTER DOMAIN plain_id SET DEFAULT nextval('ticket')");
        refused("ALTER TABLE tickets ALTER id DROP DEFAULT");
    }

    @Test
    void aDeclaredTriggerNotifiesNowhereButAtHome() throws Exception {
        distributed("events", "k int", "k");
        router.execute(
                "CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NOTIFY news; RETURN NEW; END $$",
                "CREATE TRIGGER tell AFTER INSERT ON events FOR EACH ROW EXECUTE FUNCTION tell()",
                "SELECT create_distributed_function('tell()')");
        refused("INSERT INTO events VALUES (2)");
    }

    @Test
    void aNewTableTakesTheRowsThatItsQueryDeletes() throws Exception {
        router.execute(
                "CREATE TABLE inbox AS SELECT generate_series(1, 5) AS n",
                "CREATE TABLE archive AS WITH gone AS (DELETE FROM inbox WHERE n < 3 RETURNING n) TABLE gone");
        assertThat(router.column("SELECT sum(n) FROM archive UNION ALL SELECT sum(n) FROM inbox"))
                .containsExactly("3", "12");
    }

    @Test
    void pgDumpReadsEveryShardsRows() throws Exception {
        distributed("dumped", "k int", "k");
        router.execute("INSERT INTO dumped VALUES (1), (2), (42)");
        String dump =
                router.client("pg_dump").with("--data-only").run().orFail().out();
        assertThat(dump.lines()
                        .dropWhile(line -> !line.startsWith("COPY public.dumped"))
                        .skip(1)
                        .limit(4))
                .containsExactlyInAnyOrder("1", "2", "42", "\\.");
    }
}
