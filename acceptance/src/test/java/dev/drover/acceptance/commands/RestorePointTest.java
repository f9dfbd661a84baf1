package dev.drover.acceptance.commands;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Command;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.acceptance.harness.TestServer;
import dev.drover.acceptance.harness.TestStandby;
import dev.drover.operations.JobRunner;
import dev.drover.router.Router;
import dev.drover.router.RouterConfig;
import dev.drover.router.login.DatabaseUrl;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Standbys that stop at a restore point stand for servers that are recovered from an archive. */
@Tag("soak")
class RestorePointTest {
    private TestCluster cluster;
    private TestStandby home;
    private TestStandby other;
    private JobRunner runner;
    private Endpoint router;
    private Cli cli;

    @BeforeEach
    void start() throws Exception {
        cluster = TestCluster.start(2);
        router = cluster.router();
        cli = new Cli(router);
        BusyBank.createTables(router);
        home = recoveringCopyOf(0);
        other = recoveringCopyOf(1);
        runner = Cli.runJobs(cluster.shard(0));
        Await.until(() -> cli.run("check").status(), 0);
    }

    @AfterEach
    void stop() throws Exception {
        runner.close();
        home.close();
        other.close();
        cluster.close();
    }

    private TestStandby recoveringCopyOf(int shard) throws Exception {
        cluster.server(shard)
                .superuser("app")
                .execute("GRANT EXECUTE ON FUNCTION pg_create_restore_point TO " + TestServer.ADMIN);
        TestStandby copy = new TestStandby(cluster, shard, false);
        copy.endpoint()
                .as(TestServer.SUPERUSER, TestServer.PASSWORD)
                .execute(
                        "ALTER SYSTEM SET recovery_target_name = 'here'",
                        "ALTER SYSTEM SET recovery_target_action = promote",
                        "ALTER SYSTEM SET max_logical_replication_workers = 0");
        copy.stop();
        copy.follow();
        return copy;
    }

    private void awaitRecovery() throws Exception {
        for (TestStandby copy : List.of(home, other)) {
            Await.until(() -> copy.endpoint().value("SELECT pg_is_in_recovery()"), "f");
        }
    }

    @Test
    void shardsThatAreRecoveredToOnePointMakeACluster() throws Exception {
        try (BusyBank bank = new BusyBank(router)) {
            cli.run("move --table account --slots 0-999 --to s2").orFail();
            bank.awaitTransfers(20);
            cli.run("backup point here").orFail();
            bank.awaitTransfers(20);
        }
        awaitRecovery();
        String[] mixed = {
            "restore",
            "--shard",
            "s1=" + home.endpoint().url(),
            "--shard",
            "s2=" + cluster.shard(1).url()
        };
        assertThat(Cli.execute(mixed).err()).contains("routers are connected");

        Cli.execute(
                        "restore",
                        "--shard",
                        "s2=" + other.endpoint().url(),
                        "--shard",
                        "s1=" + home.endpoint().url())
                .orFail();

        Endpoint catalog = home.endpoint();
        try (Router started = Router.start(RouterConfig.of(DatabaseUrl.parse(catalog.url())))) {
            Endpoint recovered = new Endpoint(
                    started.listen(catalog.host(), 0).getPort(), "app", catalog.user(), catalog.password());
            BusyBank.assertBooksBalance(recovered);
            assertThat(recovered.column("SELECT id FROM transfer"))
                    .hasSizeGreaterThanOrEqualTo(20)
                    .hasSizeLessThan(router.column("SELECT id FROM transfer").size());
            recovered.execute("DELETE FROM transfer");
        }
        BusyBank.assertBooksBalance(router);
        assertThat(router.value("SELECT step FROM drover.moves")).isEqualTo("rollback window");
    }

    @Test
    void oneShardThatItsProviderTookBackToBeforeAMoveRejoins() throws Exception {
        cli.run("backup point here").orFail();
        awaitRecovery();
        String away = router.value(
                "SELECT min(key) FROM generate_series(1, 60) key, drover.locate('account', key) WHERE slot >= 3000");
        cli.run("move --table account --slots 3000-4095 --to s1").orFail();
        router.execute("UPDATE account SET email = 'new' WHERE id = " + away, "UPDATE currency SET uses = 5");

        Command.Result result =
                cli.run("restore shard s2 --yes", other.endpoint().url());

        assertThat(result.orFail().out())
                .contains("Slots 3000-4095", "stale rows", "Copied reference table public.currency");
        Await.until(() -> cli.run("check").status(), 0);
        BusyBank.assertBooksBalance(router);
        assertThat(router.value("SELECT id FROM account WHERE email = 'new'")).isEqualTo(away);
        assertThat(router.value("SELECT port FROM drover.shards WHERE name = 's2'"))
                .isEqualTo(Integer.toString(other.endpoint().port()));
    }
}
