package dev.drover.acceptance.commands;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Command;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.operations.JobRunner;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import tools.jackson.databind.json.JsonMapper;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class CheckTest {
    private static final String UNGUARDED = "SET session_replication_role = replica";

    private TestCluster cluster;
    private JobRunner runner;
    private Endpoint router;
    private Cli cli;

    @BeforeAll
    void start() throws Exception {
        cluster = TestCluster.start(3);
        router = cluster.router();
        runner = Cli.runJobs(cluster.shard(0));
        cli = new Cli(router);
        BusyBank.createTables(router);
    }

    @AfterAll
    void stop() throws Exception {
        runner.close();
        cluster.close();
    }

    private List<String> check(String command, int status) {
        Command.Result result = cli.run(command, "--json");
        assertThat(result.status()).as(result.out()).isEqualTo(status);
        return JsonMapper.shared()
                .readTree(result.out())
                .get("problems")
                .valueStream()
                .map(found -> String.join(
                                " | ",
                                found.get("problem").asString(),
                                found.get("object").asString(),
                                found.get("shard").asString(""),
                                found.get("rows").asString(""))
                        + (found.get("repaired").asBoolean() ? " repaired" : ""))
                .toList();
    }

    @Test
    void itRaisesNoAlarmWhileTransfersAndMovesRun() throws Exception {
        try (BusyBank bank = new BusyBank(router)) {
            bank.awaitTransfers(10);
            router.execute("SELECT drover.move_slots('account', '0-2000', 's3', rollback_window => '0')");
            do {
                assertThat(check("check", 0)).isEmpty();
            } while (!"0".equals(router.value("SELECT count(*) FROM drover.moves WHERE finished_at IS NULL")));
        }
        assertThat(router.column("SELECT DISTINCT state FROM drover.moves WHERE slots ~ '^0-|-2000$'"))
                .containsExactly("done");
    }

    @Test
    void plantedFaultsAreFoundAndThoseThatCanBeAreRepaired() throws Exception {
        String key = BusyBank.keyOn(router, "s3");
        cluster.shard(1)
                .execute(
                        UNGUARDED,
                        "INSERT INTO account VALUES (" + key + ", 0)",
                        "INSERT INTO note VALUES ('astray'), ('too')",
                        "ALTER TABLE currency DISABLE TRIGGER drover_reference_guard",
                        "UPDATE currency SET uses = -1 WHERE code = 'NOK'");
        cluster.shard(2).execute(UNGUARDED, "UPDATE account SET email = 'lost' WHERE id = " + key);
        List<String> misplaced =
                List.of("misplaced rows | public.account | s2 | 1", "misplaced rows | public.note | s2 | 2");
        List<String> repairable = List.of(
                "guard | public.currency | s2 | ",
                "reference copy | public.currency | s2 | 3",
                "rows without entry | public.account_email_key |  | 1",
                "entries without row | public.account_email_key |  | 1");

        assertThat(check("check", 1)).hasSize(6).containsAll(misplaced).containsAll(repairable);
        assertThat(check("check --repair", 1))
                .hasSize(6)
                .containsAll(misplaced)
                .containsAll(repairable.stream().map(line -> line + " repaired").toList());
        assertThat(router.value("SELECT id FROM account WHERE email = 'lost'")).isEqualTo(key);
        assertThat(cluster.shard(1).value("SELECT uses FROM currency WHERE code = 'NOK'"))
                .isEqualTo("0");

        cluster.shard(1).execute(UNGUARDED, "DELETE FROM note", "DELETE FROM account WHERE id = " + key);
        assertThat(cli.run("check").orFail().out()).startsWith("Every row is on its owner");
    }

    @Test
    void twoRowsWithOneValueAreLeftToTheUserAndOddIndexesAreClean() throws Exception {
        router.execute(
                "CREATE FUNCTION fold(text) RETURNS text LANGUAGE sql IMMUTABLE RETURN lower($1)",
                "CREATE TABLE \"Odd one\" (id int PRIMARY KEY, key text, v1 numeric, live boolean, UNIQUE NULLS NOT DISTINCT (v1, live))",
                "CREATE UNIQUE INDEX folded ON \"Odd one\" (fold(key)) WHERE live",
                "SELECT create_distributed_table('\"Odd one\"', 'id', colocate_with => 'account')",
                "INSERT INTO \"Odd one\" SELECT n, 'K,\"' || n, nullif(n, 1) / 3.0, n % 7 > 0 FROM generate_series(1, 60) n");
        assertThat(check("check", 0)).isEmpty();

        cluster.shard(2)
                .execute(
                        UNGUARDED,
                        "UPDATE \"Odd one\" SET live = true, key = 'same' WHERE id = " + BusyBank.keyOn(router, "s3"));
        cluster.shard(1)
                .execute(
                        UNGUARDED,
                        "UPDATE \"Odd one\" SET live = true, key = 'SAME', v1 = 99 WHERE id = "
                                + BusyBank.keyOn(router, "s2"));
        assertThat(check("check --repair", 1))
                .filteredOn(line -> !line.endsWith("repaired"))
                .containsExactly("rows without entry | public.folded |  | 1");
        router.execute("DROP TABLE \"Odd one\"");
    }

    @Test
    void driftAndAFailedRolloutShowAndKeepMovesFromStarting() throws Exception {
        // As pg_dump writes it.
        cluster.shard(1).execute("""
                ALTER TABLE account DROP CONSTRAINT account_kind_check, ADD CONSTRAINT account_kind_check
                CHECK (((kind)::text = ANY ((ARRAY['plain'::character varying, 'gold'::character varying])::text[])))""");
        cli.run("schema check").orFail();
        assertThat(router.column("SELECT DISTINCT version FROM drover.schema_versions"))
                .hasSize(1);

        router.execute("UPDATE account SET kind = 'gold' WHERE id = " + BusyBank.keyOn(router, "s2"));
        assertThatThrownBy(() -> router.execute("CREATE INDEX CONCURRENTLY odd ON account ((1 / (length(kind) - 4)))"))
                .isInstanceOf(SQLException.class)
                .hasMessageContaining("unfinished on shard s2");
        cluster.shard(2).execute("ALTER TABLE account ALTER balance SET DEFAULT 5");

        assertThat(cli.run("schema check").status()).isEqualTo(1);
        assertThat(router.column("SELECT concat_ws(' ', shard, difference, left(object, 16)) FROM drover.schema_drift"))
                .containsExactlyInAnyOrder(
                        "s2 missing CREATE INDEX odd",
                        "s2 unfinished index public.odd",
                        "s3 missing CREATE INDEX odd",
                        "s3 missing column public.ac",
                        "s3 unexpected column public.ac");
        Command.Result move = cli.run("move --table account --slots 4000-4095 --to s2");
        assertThat(move.status()).isEqualTo(1);
        assertThat(move.err()).contains("Only shard s3 has column public.account.balance bigint NOT NULL DEFAULT 5");

        router.execute("DROP INDEX CONCURRENTLY IF EXISTS odd", "ALTER TABLE account ALTER balance DROP DEFAULT");
        cli.run("schema check").orFail();
    }

    @Test
    void aBackfillOrdersKeysAsTheirIndexDoesWhateverTheSearchPathHolds() throws Exception {
        router.execute(
                "CREATE SCHEMA off_path",
                "CREATE EXTENSION citext SCHEMA off_path",
                "CREATE TABLE word (code varchar(9), name off_path.citext, times int DEFAULT 0, PRIMARY KEY (code, name))",
                "INSERT INTO word SELECT 'c' || n % 3, CASE n % 2 WHEN 0 THEN 'W' ELSE 'w' END || $$\\', $$ || n FROM generate_series(10, 49) n",
                "CREATE FUNCTION stand_in(varchar, varchar) RETURNS boolean LANGUAGE sql IMMUTABLE RETURN false",
                "CREATE FUNCTION stand_in(oid, regclass) RETURNS boolean LANGUAGE sql IMMUTABLE RETURN false",
                "CREATE OPERATOR > (LEFTARG = varchar, RIGHTARG = varchar, FUNCTION = stand_in)",
                "CREATE OPERATOR = (LEFTARG = oid, RIGHTARG = regclass, FUNCTION = stand_in)");
        try {
            cli.run("schema backfill --table word --batch-rows 7 --set", "times = times + 1")
                    .orFail();

            assertThat(router.rows("SELECT times, count(*) FROM word GROUP BY 1"))
                    .containsExactly(List.of("1", "40"));
        } finally {
            router.execute(
                    "DROP FUNCTION stand_in(varchar, varchar), stand_in(oid, regclass) CASCADE",
                    "DROP TABLE word",
                    "DROP SCHEMA off_path CASCADE");
        }
    }

    @Test
    void aBackfillChangesEachRowOnceThroughAFailureAPauseAndACrash() throws Exception {
        router.execute(
                "CREATE TABLE item (id int, \"Tag\" text, times int NOT NULL DEFAULT 0, divisor int DEFAULT 1, PRIMARY KEY (\"Tag\", id))",
                "SELECT create_distributed_table('item', 'id', colocate_with => 'account')",
                "INSERT INTO item SELECT n, 'it''s?' || n % 3 FROM generate_series(1, 600) n",
                "UPDATE item SET divisor = 0 WHERE id = 300");

        Command.Result failed = cli.run(
                "schema backfill --table item --batch-rows 20",
                "--set",
                "times = times + 1 / divisor -- once",
                "--where",
                "id <> 5");
        assertThat(failed.err()).contains("division by zero", "--resume");
        assertThat(router.value("SELECT sum(times) FROM item")).isEqualTo("80");
        String id = router.value("SELECT max(id) FROM drover.backfills");

        router.execute(
                "UPDATE item SET divisor = 1",
                "SELECT drover.throttle_backfill(%s, 40), drover.resume_backfill(%s)".formatted(id, id));
        Await.until(() -> router.value("SELECT rows_seen > 80 FROM drover.backfills WHERE id = " + id), "t");
        runner.close();
        runner = Cli.runJobs(cluster.shard(0));
        assertThat(cli.run("schema backfill --pause " + id).orFail().out()).contains("paused");
        assertThat(router.value("SELECT sum(times) FROM item"))
                .isEqualTo(router.value("SELECT rows_changed FROM drover.backfills WHERE id = " + id));

        router.execute("SELECT drover.throttle_backfill(%s, NULL)".formatted(id));
        assertThat(cli.run("schema backfill --resume " + id).orFail().out()).contains("600 rows seen, 599 changed");
        assertThat(router.rows("SELECT id, times FROM item WHERE times <> 1")).containsExactly(List.of("5", "0"));

        String slow =
                router.value("SELECT drover.backfill('item', 'times = 7', batch_rows => 1, rows_per_second => 2)");
        Await.until(() -> router.value("SELECT rows_seen > 0 FROM drover.backfills WHERE id = " + slow), "t");
        assertThat(cli.run("schema backfill --cancel " + slow).orFail().out()).contains("cancelled");
        String changed = router.value("SELECT rows_changed FROM drover.backfills WHERE id = " + slow);
        Await.until(() -> router.value("SELECT state FROM drover.jobs WHERE id = " + slow), "done");
        assertThat(router.value("SELECT count(*) FROM item WHERE times = 7")).isEqualTo(changed);
        assertThat(cli.run("schema backfill --resume " + slow).err()).contains("is cancelled");

        assertThat(cli.run("schema backfill --table item --set id=1").err()).contains("a column of the primary key");
        assertThat(cli.run("schema backfill --table note --set body=1").err()).contains("no primary key");
        assertThat(cli.run("schema backfill --table item --set times=9", "--where", "true) OR (true")
                        .err())
                .contains("syntax error");
    }
}
