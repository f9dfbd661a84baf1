package dev.drover.acceptance.commands;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Command;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.acceptance.harness.TestServer;
import dev.drover.operations.ClusterJobs;
import dev.drover.operations.JobRunner;
import dev.drover.operations.move.PausePoint;
import dev.drover.router.Router;
import dev.drover.router.RouterConfig;
import dev.drover.router.login.DatabaseUrl;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import tools.jackson.databind.json.JsonMapper;

/** Backups that were taken at several points of a move, while transfers ran. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class BackupTest {
    static final String PG_BIN = "--pg-bin=" + TestServer.BINARIES.folder();

    private static final String PASSWORD = "the teller's secret";
    private static final String ENCRYPT = "--encrypt=gzip -1";
    private static final String DECRYPT = "--decrypt=gzip -d";
    private static final Set<PausePoint> POINTS =
            Set.of(PausePoint.PAGES_COPIED, PausePoint.VERIFIED, PausePoint.STREAMING_BACK);

    private final Map<PausePoint, Command.Result> backups = new ConcurrentHashMap<>();
    private TestCluster cluster;
    private JobRunner runner;
    private Cli cli;
    private Path folder;

    @BeforeAll
    void backUpDuringAMove(@TempDir Path temporary) throws Exception {
        folder = temporary;
        cluster = TestCluster.start(2);
        Endpoint router = cluster.router();
        cli = new Cli(router);
        BusyBank.createTables(router);
        router.execute(
                "CREATE ROLE teller LOGIN PASSWORD 'the teller''s secret'",
                "ALTER ROLE teller SET work_mem = '7MB'",
                "GRANT SELECT ON account TO teller",
                "GRANT CREATE ON SCHEMA public TO teller",
                "CREATE TABLE drawer (id int, code text UNIQUE)",
                "ALTER TABLE drawer OWNER TO teller",
                "SELECT create_distributed_table('drawer', 'id', colocate_with => 'account')",
                "REVOKE CREATE ON SCHEMA public FROM teller",
                "CREATE MATERIALIZED VIEW total AS SELECT sum(balance) FROM account",
                "CREATE FUNCTION balance_of(int) RETURNS bigint LANGUAGE plpgsql STABLE AS"
                        + " $$ DECLARE b bigint; BEGIN EXECUTE 'SELECT balance FROM account WHERE id = ' || $1 INTO b; RETURN b; END $$",
                "SELECT create_distributed_function('balance_of(int)', '$1', colocate_with => 'account')");
        DatabaseUrl catalog = DatabaseUrl.parse(cluster.shard(0).url());
        runner = JobRunner.start(catalog, new ClusterJobs(catalog, major -> Optional.empty()), point -> {
            if (POINTS.contains(point)) {
                backups.computeIfAbsent(
                        point, at -> cli.run("backup", "--to=" + folder.resolve(at.name()), ENCRYPT, PG_BIN));
            }
        });
        try (BusyBank bank = new BusyBank(router)) {
            bank.awaitTransfers(20);
            cli.run("move --table account --slots 0-1500 --to s2").orFail();
            Await.until(backups::keySet, POINTS);
        }
        backups.values().forEach(Command.Result::orFail);
    }

    @AfterAll
    void stop() throws Exception {
        runner.close();
        cluster.close();
    }

    @Test
    void oneFromTheMiddleOfTheCopyIsRestoredWhole() throws Exception {
        restore(PausePoint.PAGES_COPIED);
    }

    @Tag("soak")
    @ParameterizedTest
    @EnumSource(names = {"VERIFIED", "STREAMING_BACK"})
    void soAreThoseFromAroundTheCutover(PausePoint point) throws Exception {
        restore(point);
    }

    private void restore(PausePoint point) throws Exception {
        try (TestServer first = TestServer.lease();
                TestServer second = TestServer.lease()) {
            Endpoint home = first.createDatabase("new");
            Endpoint other = second.createDatabase("other");
            String[] command = {
                "restore",
                "--from=" + folder.resolve(point.name()),
                DECRYPT,
                PG_BIN,
                "--shard",
                "s1=" + home.url(),
                "--shard",
                "s2=" + other.url()
            };
            assertThat(Cli.execute(command).orFail().out())
                    .contains("Every row is on its owner")
                    .doesNotContain(home.password());
            assertThat(Cli.execute(command).err()).contains("isn't empty");

            try (Router started = Router.start(RouterConfig.of(DatabaseUrl.parse(home.url())));
                    JobRunner jobs = Cli.runJobs(home)) {
                Endpoint router =
                        new Endpoint(started.listen(home.host(), 0).getPort(), "new", home.user(), home.password());
                assertThat(router.column("SELECT port FROM drover.shards ORDER BY id"))
                        .containsExactly(Integer.toString(home.port()), Integer.toString(other.port()));
                BusyBank.assertBooksBalance(router);
                assertThat(router.value("SELECT count(*) >= 20 FROM transfer")).isEqualTo("t");
                assertThat(router.rows("SELECT * FROM total, note")).containsExactly(List.of("6000", "at home"));
                String key = BusyBank.keyOn(router, "s2");
                assertThat(router.value("SELECT balance_of(" + key + ")"))
                        .isEqualTo(router.value("SELECT balance FROM account WHERE id = " + key));
                assertThat(router.value("SELECT state FROM drover.moves"))
                        .isEqualTo(point == PausePoint.STREAMING_BACK ? "done" : "cancelled");
                Endpoint teller = router.as("teller", PASSWORD);
                assertThat(teller.rows("SELECT count(*), current_setting('work_mem') FROM account"))
                        .containsExactly(List.of("60", "7MB"));
                assertThatThrownBy(() ->
                                teller.execute("INSERT INTO drawer SELECT n, 'same' FROM generate_series(1, 9) n"))
                        .isInstanceOfSatisfying(
                                SQLException.class,
                                e -> assertThat(e.getSQLState()).isEqualTo("23505"));
                assertThatThrownBy(() -> teller.execute("CREATE TABLE mine ()"))
                        .hasMessageContaining("permission denied");

                Cli restored = new Cli(router);
                try (BusyBank bank = new BusyBank(router)) {
                    router.execute("ALTER TABLE account ADD opened date");
                    restored.run("move --table account --slots 1000-1900 --to "
                                    + (point == PausePoint.STREAMING_BACK ? "s1" : "s2"))
                            .orFail();
                    bank.awaitTransfers(10);
                }
                BusyBank.assertBooksBalance(router);
                restored.run("check").orFail();
                restored.run("schema check").orFail();
                jobs.close();
            }
        }
    }

    @Test
    @Tag("soak")
    void verifyRestoresToScratchServersAndLeavesNothing(@TempDir Path scratch) throws Exception {
        String backup = folder.resolve(PausePoint.VERIFIED.name()).toString();
        assertThat(Cli.execute("backup", "verify", backup, PG_BIN).err()).contains("--decrypt");
        assertThat(Cli.execute("backup", "verify", backup, PG_BIN, DECRYPT, "--scratch=" + scratch)
                        .orFail()
                        .out())
                .contains("can be restored", "Every row is on its owner");
        assertThat(scratch).isEmptyDirectory();
    }

    @Test
    void onlyAWholeBackupCountsAndPushesOldOnesOut(@TempDir Path shelf) throws Exception {
        String to = "--to=" + shelf;
        Path old = backUp(to);
        Files.writeString(shelf.resolve("mine.txt"), "stays");
        assertThat(cli.run("backup --keep 1", to, PG_BIN, "--encrypt=head -c 10; echo no key >&2; exit 3")
                        .err())
                .contains("exit status 3", "no key");
        assertThat(cli.run("backup --keep 1", to, PG_BIN, "--encrypt=(head -c 10; cat >/dev/null; exit 4) | cat")
                        .err())
                .contains("exit status 4");
        assertThat(names(shelf)).containsExactly(".lock", old.getFileName().toString(), "mine.txt");

        Path kept = backUp(to, "--keep=1");
        assertThat(names(shelf)).containsExactly(".lock", kept.getFileName().toString(), "mine.txt");
        assertThat(cluster.router().column("SELECT name FROM drover.backups"))
                .contains(kept.getFileName().toString());
        Path manifest = kept.resolve("manifest.json");
        assertThat(manifest).content().doesNotContain("SCRAM", TestServer.PASSWORD);

        String[] verify = {"backup", "verify", shelf.toString(), "--checksums-only"};
        Cli.execute(verify).orFail();
        Path foreign =
                Files.createDirectory(shelf.resolve("20010101T000000.000Z")).resolve("manifest.json");
        Files.writeString(foreign, Files.readString(manifest).replace("\"cluster\" : \"", "\"cluster\" : \"other"));
        assertThat(Cli.execute(verify).err()).contains("several clusters");
        Files.delete(foreign);
        byte[] dump = Files.readAllBytes(kept.resolve("1-s2.dump"));
        dump[dump.length / 2] ^= 1;
        Files.write(kept.resolve("1-s2.dump"), dump);
        Files.delete(kept.resolve("0-s1.state"));
        assertThat(Cli.execute(verify).err()).contains("1-s2.dump doesn't match its checksum", "0-s1.state is missing");
        Files.writeString(manifest, Files.readString(manifest).replaceFirst("\"format\" : 1", "\"format\" : 2"));
        assertThat(Cli.execute(verify).err()).contains("has format 2");
    }

    @Test
    void aRestorePointIsOnEveryShardAndItsNameIsUsedOnce() throws Exception {
        if (TestServer.MANAGED) {
            assertThat(cli.run("backup point here").err())
                    .contains("GRANT EXECUTE ON FUNCTION pg_create_restore_point");
        }
        for (int shard = 0; shard < 2; shard++) {
            cluster.server(shard)
                    .superuser("app")
                    .execute("GRANT EXECUTE ON FUNCTION pg_create_restore_point TO " + TestServer.ADMIN);
        }
        assertThat(cli.json("backup point here").get("shards").findValuesAsString("shard"))
                .containsExactly("s1", "s2");
        assertThat(cli.run("backup point here").err()).contains("has been used");
    }

    private Path backUp(String... options) {
        List<String> all = new ArrayList<>(List.of(options));
        all.add(PG_BIN);
        String json =
                cli.run("backup --json", all.toArray(String[]::new)).orFail().out();
        return Path.of(JsonMapper.shared().readTree(json).get("folder").asString());
    }

    private static List<String> names(Path shelf) throws Exception {
        try (Stream<Path> files = Files.list(shelf)) {
            return files.map(file -> file.getFileName().toString()).sorted().toList();
        }
    }
}
