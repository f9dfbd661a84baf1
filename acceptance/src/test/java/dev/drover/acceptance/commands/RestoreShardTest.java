package dev.drover.acceptance.commands;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Command;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.acceptance.harness.TestServer;
import dev.drover.operations.JobRunner;
import dev.drover.operations.Routine;
import dev.drover.operations.backup.CatalogCopies;
import dev.drover.router.Router;
import dev.drover.router.RouterConfig;
import dev.drover.router.login.DatabaseUrl;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.json.JsonMapper;

/** One shard, or the catalog, goes back to a time before some moves. Shard s1 starts with slots 0 to 2047. */
class RestoreShardTest {
    private static final String ACCOUNTS = "SELECT id, balance FROM account ORDER BY id";

    @TempDir
    Path folder;

    private TestCluster cluster;
    private TestServer spare;
    private JobRunner runner;
    private Routine copies;
    private Endpoint router;
    private Cli cli;

    @BeforeEach
    void backUp() throws Exception {
        cluster = TestCluster.start(2);
        spare = TestServer.lease();
        router = cluster.router();
        cli = new Cli(router);
        runner = Cli.runJobs(cluster.catalog());
        copies = CatalogCopies.start(DatabaseUrl.parse(cluster.shard(0).url()));
        BusyBank.createTables(router);
        cli.run("backup", "--to=" + folder, BackupTest.PG_BIN).orFail();
    }

    @AfterEach
    void stop() throws Exception {
        copies.close();
        runner.close();
        cluster.close();
        spare.close();
    }

    private void move(String slots, String to, boolean cleanUp) throws Exception {
        String id = router.value("SELECT drover.move_slots('account', '%s', '%s', rollback_window => '%s')"
                .formatted(slots, to, cleanUp ? "0" : "1h"));
        Await.until(
                () -> router.value("SELECT step FROM drover.moves WHERE id = " + id),
                cleanUp ? "done" : "rollback window");
    }

    private List<String> idsIn(int first, int last) throws Exception {
        return router.column(
                "SELECT key FROM generate_series(1, 60) key, drover.locate('account', key) WHERE slot BETWEEN %d AND %d ORDER BY key"
                        .formatted(first, last));
    }

    private static List<String> problems(Command.Result result) {
        assertThat(result.out()).as(result.err()).contains("\"problems\"");
        return JsonMapper.shared()
                .readTree(result.out())
                .get("problems")
                .valueStream()
                .map(found -> found.get("problem").asString() + " "
                        + found.get("shard").asString("") + " "
                        + found.get("detail").asString().replaceFirst("(?s)^(Slots \\S+)?.*", "$1"))
                .map(String::strip)
                .toList();
    }

    private void awaitCatalogCopy() throws Exception {
        Await.until(
                () -> cluster.shard(1).value("SELECT max(epoch) FROM drover.catalog_copy"),
                router.value("SELECT epoch FROM drover.cluster"));
        copies.close();
        runner.close();
    }

    @Test
    @Tag("soak")
    void aShardFromBeforeSeveralMovesLosesOnlyWhatNoOtherShardHas() throws Exception {
        move("0-499", "s2", true);
        move("3500-4095", "s1", true);
        // This key gets a slot of its own, and comes back to the shard whose backup has its row.
        String alone = "move --table account --key " + idsIn(2048, 3499).getFirst();
        cli.run(alone + " --to s1").orFail();
        cli.run(alone + " --to s2").orFail();
        router.execute("SELECT drover.finish_move(id) FROM drover.moves WHERE state = 'serving'");
        Await.until(() -> router.column("SELECT id FROM drover.moves WHERE finished_at IS NULL"), List.of());
        move("500-999", "s2", false);
        String givenBack = idsIn(500, 999).getFirst();
        String movedAway = idsIn(3500, 4095).getFirst();
        router.execute(
                "INSERT INTO currency VALUES ('SEK')",
                "UPDATE account SET balance = 77",
                "INSERT INTO transfer (payer) VALUES (" + givenBack + ")",
                "CREATE ROLE later LOGIN PASSWORD 'since the backup'");
        Await.until(() -> cluster.shard(0).value("SELECT count(*) FROM transfer"), "1");
        cluster.server(1).kill();
        Endpoint fresh = spare.createDatabase("again");
        String restore = "restore shard s2 " + fresh.url() + " --json --yes";
        List<String> slots = List.of(
                "slots given back s1 Slots 500-999.",
                "slots that moved away s2 Slots 3500-4095.",
                "lost rows s2 Slots 0-499.");

        assertThat(problems(cli.run(restore, "--dry-run", "--from=" + folder, BackupTest.PG_BIN)))
                .isEqualTo(slots);
        assertThat(router.value("SELECT port FROM drover.shards WHERE name = 's2'"))
                .isEqualTo(Integer.toString(cluster.shard(1).port()));
        Command.Result restored = cli.run(restore);

        assertThat(problems(restored)).containsAll(slots).contains("reference copy s2", "entries without row");
        assertThat(restored.status()).isEqualTo(1);
        Await.until(() -> cli.run("check").status(), 0);
        assertThat(router.value("SELECT count(*) FROM account"))
                .isEqualTo(Integer.toString(60 - idsIn(0, 499).size()));
        assertThat(router.column("SELECT balance FROM account WHERE id IN (%s, %s)".formatted(givenBack, movedAway)))
                .containsExactly("77", "77");
        assertThat(router.column("SELECT id FROM drover.moves WHERE finished_at IS NULL"))
                .isEmpty();
        assertThat(
                        cluster.shard(0)
                                .column(
                                        "SELECT stream FROM drover.stream_slot UNION SELECT stream FROM drover.stream_subscription"))
                .isEmpty();
        String own = BusyBank.keyOn(router, "s2");
        router.execute(
                "INSERT INTO account VALUES (%s, 1, NULL, 'SEK') ON CONFLICT DO NOTHING".formatted(own),
                "INSERT INTO transfer (payer) VALUES (" + own + ")");
        assertThat(fresh.as("later", "since the backup").value("SELECT 1")).isEqualTo("1");
    }

    @Test
    @Tag("soak")
    void theHomeShardFromBeforeAMoveGetsTheCatalogAndReferenceRowsOfTheOthers() throws Exception {
        move("0-999", "s2", true);
        router.execute("INSERT INTO currency VALUES ('SEK')", "CREATE UNIQUE INDEX one_each ON account (kind)");
        List<List<String>> accounts = router.rows(ACCOUNTS);
        awaitCatalogCopy();
        cluster.server(0).kill();
        Endpoint fresh = spare.createDatabase("app");

        assertThat(Cli.execute("restore", "shard", "s1", fresh.url(), "--yes", "--from=" + folder, BackupTest.PG_BIN)
                        .err())
                .contains("Only shard s2 has CREATE UNIQUE INDEX one_each", "without --from");
        fresh.execute("CREATE UNIQUE INDEX one_each ON account (kind)");
        assertThat(problems(Cli.execute("restore", "shard", "s1", fresh.url(), "--yes", "--json")
                        .orFail()))
                .containsExactly("slots that moved away s1 Slots 0-999.", "stale rows s1", "reference copy s1");

        assertServes(fresh, accounts);
        assertThat(fresh.value("SELECT count(*) FROM currency")).isEqualTo("4");
    }

    @Test
    void aCatalogThatWasDroppedIsRebuilt() throws Exception {
        move("0-999", "s2", false);
        List<List<String>> accounts = router.rows(ACCOUNTS);
        awaitCatalogCopy();
        Endpoint home = cluster.shard(0);
        home.execute("DROP SCHEMA drover CASCADE");

        assertThat(Cli.execute("restore", "catalog", "--catalog", home.url(), "--yes")
                        .err())
                .contains("--from-shard");
        Cli.execute(
                        "restore",
                        "catalog",
                        "--catalog",
                        home.url(),
                        "--yes",
                        "--from-shard",
                        cluster.shard(1).url())
                .orFail();

        assertServes(home, accounts);
    }

    @Test
    @Tag("soak")
    void anEmptyDatabaseCanTakeTheLostHomeShardsPlace() throws Exception {
        List<List<String>> accounts = cluster.shard(1).rows(ACCOUNTS);
        awaitCatalogCopy();
        cluster.server(0).kill();
        Endpoint fresh = spare.createDatabase("app");

        assertThat(problems(Cli.execute(
                        "restore",
                        "catalog",
                        "--json",
                        "--yes",
                        BackupTest.PG_BIN,
                        "--catalog",
                        fresh.url(),
                        "--from-shard",
                        cluster.shard(1).url())))
                .contains("lost rows s1 Slots 0-2047.", "reference copy s1");

        assertServes(fresh, accounts);
    }

    /** Shard s2 has the second and the fourth range. */
    private void createRangedAndSplittableTables() throws Exception {
        router.execute(
                "CREATE TABLE reading (day date PRIMARY KEY)",
                "SELECT create_distributed_table('reading', 'day', 'range', split_at => '{2031-01-10, 2031-01-20, 2031-01-30}')",
                "INSERT INTO reading SELECT date '2031-01-01' + n FROM generate_series(0, 39) n",
                "CREATE TABLE event (tenant text, n int, PRIMARY KEY (tenant, n))",
                "SELECT create_distributed_table('event', 'tenant')",
                "INSERT INTO event SELECT 't' || n % 2, n FROM generate_series(1, 40) n");
    }

    @Test
    @Tag("soak")
    void placedKeysAndRangesOutliveABackupAndAnOutdatedCopyOfTheCatalog() throws Exception {
        createRangedAndSplittableTables();
        Endpoint home = cluster.shard(0);
        // As a rebalance does it: the key's shard hears of the new slot only from a move.
        home.execute("SELECT drover.isolate_key(id, '%s') FROM drover.keyspace_of_table('account')"
                .formatted(BusyBank.keyOn(router, "s2")));
        awaitCatalogCopy();
        runner = Cli.runJobs(home);
        cli.run("tenant split --table event --key t1 --by n").orFail();
        cli.run("range split --table reading --key 2031-01-05 --to s2").orFail();
        cli.run("check").orFail();
        router.execute("CREATE MATERIALIZED VIEW share AS SELECT 1 / count(*) FROM note", "DELETE FROM note");
        cli.run("backup", "--to=" + folder, BackupTest.PG_BIN).orFail();
        String placement = """
                SELECT concat_ws(' ', tag, part, shard) FROM drover.placed_keys
                UNION ALL SELECT concat_ws(' ', position, from_key, shard) FROM drover.ranges
                UNION ALL SELECT split_column FROM drover.tables WHERE split_column IS NOT NULL ORDER BY 1""";
        List<String> placed = home.column(placement);
        List<List<String>> accounts = router.rows(ACCOUNTS);
        runner.close();

        try (TestServer second = TestServer.lease()) {
            Endpoint fresh = spare.createDatabase("app");
            String other = "s2=" + second.createDatabase("app").url();
            assertThat(problems(Cli.execute(
                            "restore",
                            "--json",
                            "--from=" + folder,
                            BackupTest.PG_BIN,
                            "--shard",
                            "s1=" + fresh.url(),
                            "--shard",
                            other)))
                    .containsExactly("empty view");
            assertThat(fresh.column(placement)).isEqualTo(placed);
            List<Path> originals;
            try (Stream<Path> entries = Files.list(folder)) {
                originals = entries.toList();
            }
            Cli.execute("backup", "--keep=1", "--to=" + folder, BackupTest.PG_BIN, "--catalog", fresh.url())
                    .orFail();
            assertThat(originals).allMatch(Files::exists);
        }

        router.execute("INSERT INTO event SELECT 't1', generate_series(101, 120)");
        home.execute("DROP SCHEMA drover CASCADE");
        Cli.execute(
                        "restore",
                        "catalog",
                        "--yes",
                        "--catalog",
                        home.url(),
                        "--from-shard",
                        cluster.shard(1).url())
                .orFail();
        // The part that was still in its rollback window is given back, with the home shard's last write.
        assertThat(home.column(placement))
                .isEqualTo(placed.stream()
                        .map(line -> line.replaceFirst(" 1 s1$", " 1 s2"))
                        .toList());
        assertThat(cluster.shard(1).value("SELECT count(*) FROM event WHERE tenant = 't1'"))
                .isEqualTo("40");
        assertServes(home, accounts);
    }

    @Test
    @Tag("soak")
    void aKeyOrARangeThatWasFoldedIntoTheShardSinceIsReportedLost() throws Exception {
        createRangedAndSplittableTables();
        String key = BusyBank.keyOn(router, "s2");
        cli.run("move --table account --to s1 --key " + key).orFail();
        cli.run("backup", "--to=" + folder, BackupTest.PG_BIN).orFail();
        cli.run("tenant rejoin --table account --key " + key).orFail();
        cli.run("range merge --table reading --key 2031-01-20").orFail();
        cluster.server(1).kill();

        assertThat(cli.run(
                                "restore shard s2 --dry-run",
                                spare.createDatabase("again").url(),
                                "--from=" + folder,
                                BackupTest.PG_BIN)
                        .orFail()
                        .out()
                        .lines()
                        .filter(line -> line.startsWith("lost rows")))
                .satisfiesExactly(
                        line -> assertThat(line).contains("The rows of key " + key + " came"),
                        line -> assertThat(line).contains("The rows of the range from 2031-01-20 came"));
    }

    @Test
    @Tag("soak")
    void aBackfillThatTheRestoredHomeShardRemembersCannotRunTwice() throws Exception {
        runner.close();
        String id = router.value("SELECT drover.backfill('account', 'balance = balance + 1')");
        cli.run("backup", "--to=" + folder, BackupTest.PG_BIN).orFail();
        runner = Cli.runJobs(cluster.shard(0));
        Await.until(() -> router.value("SELECT state FROM drover.backfills"), "done");
        awaitCatalogCopy();
        cluster.server(0).kill();
        Endpoint fresh = spare.createDatabase("app");

        assertThat(problems(Cli.execute(
                        "restore",
                        "shard",
                        "s1",
                        fresh.url(),
                        "--yes",
                        "--json",
                        "--from=" + folder,
                        BackupTest.PG_BIN)))
                .containsExactly("cancelled backfill s1");
        assertThatThrownBy(() -> fresh.execute("SELECT drover.resume_backfill(" + id + ")"))
                .hasMessageContaining("is cancelled");
    }

    private void assertServes(Endpoint home, List<List<String>> accounts) throws Exception {
        runner = Cli.runJobs(home);
        try (Router started = Router.start(RouterConfig.of(DatabaseUrl.parse(home.url())))) {
            Endpoint again = new Endpoint(
                    started.listen(home.host(), 0).getPort(), home.database(), home.user(), home.password());
            assertThat(again.rows(ACCOUNTS)).isEqualTo(accounts);
            assertThatThrownBy(() -> again.execute("INSERT INTO account VALUES (99, 0, '%s@example.com')"
                            .formatted(accounts.getFirst().getFirst())))
                    .hasMessageContaining("account_email_key");
            again.execute(
                    "INSERT INTO account SELECT n, 0 FROM generate_series(100, 120) n",
                    "INSERT INTO transfer (payer) SELECT id FROM account",
                    "UPDATE currency SET uses = 1");
            new Cli(again).run("move --table account --slots 1000-1100 --to s2").orFail();
            new Cli(again).run("check").orFail();
            new Cli(again).run("schema check").orFail();
        }
    }
}
