package dev.drover.acceptance.commands;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Command;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestServer;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

class DevTest {
    @TempDir
    Path dir;

    @Test
    void keepsItsDataAndLeavesNoProcessHoweverItEnds() throws Exception {
        int secondPort;
        try (Drover first = Drover.start(dev("--shards", "2", "--demo"))) {
            Endpoint router = first.endpoint("");
            assertThat(router.value("SELECT count(*) FROM orders")).isEqualTo("2000");
            router.execute("UPDATE stock SET on_hand = 1000");
            assertThat(Files.getPosixFilePermissions(dir.resolve("password")))
                    .isEqualTo(PosixFilePermissions.fromString("rw-------"));
            assertThat(dev().run().err()).contains("another drover dev is using");

            JsonNode place = Drover.json(
                    Drover.command("locate", "--table", "orders", "--key", "1").env("DROVER_URL", first.readyUrl()));
            Endpoint owner = new Endpoint(place.get("port").asInt(), "postgres", router.user(), router.password());
            assertThat(owner.value("SELECT count(*) FROM customers WHERE customer_id = 1"))
                    .isEqualTo("1");
            secondPort = Integer.parseInt(router.value("SELECT port FROM drover.shards WHERE name = 's2'"));

            new Cli(router).run("shard add password").orFail();

            List<ProcessHandle> children = first.descendants();
            assertThat(first.stop()).isZero();
            assertThat(children).isNotEmpty().noneMatch(ProcessHandle::isAlive);
        }

        Command.Result resized = dev("--shards", "4").run();
        assertThat(resized.status()).isEqualTo(1);
        assertThat(resized.err()).contains("was made with --shards 2");

        try (ServerSocket squatter = new ServerSocket(secondPort, 1, InetAddress.getLoopbackAddress());
                Drover second = Drover.start(dev("--shards", "2", "--demo"))) {
            Endpoint router = second.endpoint("");
            assertThat(router.value("SELECT sum(on_hand) FROM stock")).isEqualTo("50000");
            assertThat(router.column("SELECT port FROM drover.shards"))
                    .doesNotContain(Integer.toString(squatter.getLocalPort()));

            assertThat(new Cli(router).json("status").get("shards").findValuesAsString("health"))
                    .containsExactly("up", "up", "up");
            new Cli(router).run("shard remove password").orFail();
            assertThat(dir.resolve("shard-password")).doesNotExist();

            second.process().destroyForcibly();
            for (String shard : List.of("s1", "s2")) {
                awaitShutdown(dir.resolve(shard + "/data/postmaster.pid"));
            }
        }
    }

    @Test
    void namesAFolderThatHoldsNoPostgres() throws Exception {
        Command.Result result = Drover.command(
                        "dev", "--port", "0", "--dir", dir.toString(), "--pg-bin", dir.toString())
                .run();
        assertThat(result.status()).isEqualTo(1);
        assertThat(result.err()).startsWith("error: " + dir + " doesn't hold").hasLineCount(1);
    }

    /** PostgreSQL removes its lock file as the last thing that it does. */
    private static void awaitShutdown(Path lockFile) throws InterruptedException {
        long deadline = System.nanoTime() + TimeUnit.MINUTES.toNanos(2);
        while (Files.exists(lockFile) && System.nanoTime() - deadline < 0) {
            Thread.sleep(20);
        }
        assertThat(lockFile).doesNotExist();
    }

    private Command dev(String... options) {
        return Drover.command("dev", "--port", "0", "--dir", dir.toString())
                .with("--pg-bin", TestServer.BINARIES.folder().toString())
                .with(options);
    }
}
