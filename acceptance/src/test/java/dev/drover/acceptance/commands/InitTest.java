package dev.drover.acceptance.commands;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Command;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestServer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

@Tag("versions")
class InitTest {
    @Test
    void theFixesThatItListsAreEnough(@TempDir Path home) throws Exception {
        try (TestServer server = TestServer.lease()) {
            server.restartWith(Map.of("max_prepared_transactions", "0"));
            Endpoint database = server.createDatabase("my shop").as("Plain One", "a:b");
            Endpoint superuser = server.superuser("my shop");
            superuser.execute("CREATE ROLE \"Plain One\" LOGIN PASSWORD 'a:b'");
            Files.writeString(home.resolve(".pgpass"), "# mine\r\n127.0.0.1:*:my shop:Plain One:a\\:b\r\n");

            Command.Result refused = init(database, home).run();
            assertThat(refused.status()).isEqualTo(1);
            assertThat(refused.err())
                    .contains("ALTER SYSTEM SET max_prepared_transactions = 300;  -- then restart PostgreSQL");

            List<String> grants = new ArrayList<>();
            for (JsonNode change :
                    Drover.json(init(database, home).with("--dry-run")).get("changes")) {
                if (change.get("required").asBoolean() && !change.get("restart").asBoolean()) {
                    grants.add(change.get("fix").asString());
                }
            }
            assertThat(superuser.value("SELECT to_regnamespace('drover')")).isNull();
            superuser.execute(grants.toArray(String[]::new));
            server.restartWith(Map.of());

            assertThat(init(database, home).run().orFail().out()).contains("is now the home shard");
            assertThat(database.column("SELECT name FROM drover.shards")).containsExactly("s1");
            assertThat(init(database, home).run().orFail().out()).contains("is a home shard already");
        }
    }

    @Test
    void refusesAnotherEncoding() throws Exception {
        try (TestServer server = TestServer.lease()) {
            server.superuser("postgres").execute("CREATE DATABASE old TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C'");
            Command.Result result = Drover.command(
                            "init", "--catalog", server.superuser("old").url())
                    .run();
            assertThat(result.status()).isEqualTo(1);
            assertThat(result.err()).contains("encoding is LATIN1").doesNotContain(TestServer.PASSWORD);
        }
    }

    @Test
    void wrongUsageEndsWithStatusTwoAndShowsNoPassword() throws Exception {
        for (List<String> words : List.of(
                List.<String>of(),
                List.of("status"),
                List.of("init", "postgresql://me:hunter2@127.0.0.1/db"),
                List.of("init", "--catalog", "mysql://me:hunter2@127.0.0.1/db"),
                List.of("user", "add", "ann", "hunter2"),
                List.of("dev", "--port", "70000"))) {
            Command.Result result = Drover.command(words.toArray(String[]::new)).run();
            assertThat(result.status()).as("%s", words).isEqualTo(2);
            assertThat(result.err()).startsWith("error: ").doesNotContain("hunter2", "\tat ");
        }
    }

    private static Command init(Endpoint database, Path home) {
        return Drover.command("init", "--catalog", database.urlWithoutPassword())
                .env("HOME", home.toString());
    }
}
