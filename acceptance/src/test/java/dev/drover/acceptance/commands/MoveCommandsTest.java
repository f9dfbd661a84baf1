package dev.drover.acceptance.commands;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Command;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.operations.JobRunner;
import java.sql.Connection;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

class MoveCommandsTest {
    private static TestCluster cluster;
    private static JobRunner jobs;
    private static Endpoint router;
    private static Cli cli;

    @BeforeAll
    static void start() throws Exception {
        cluster = TestCluster.start(2);
        jobs = Cli.runJobs(cluster.shard(0));
        router = cluster.router();
        cli = new Cli(router);
    }

    @AfterEach
    void dropTables() throws Exception {
        Await.until(() -> router.column("SELECT id FROM drover.open_move"), List.of());
        router.execute("DROP TABLE notes CASCADE");
    }

    @AfterAll
    static void stop() throws Exception {
        jobs.close();
        cluster.close();
    }

    @Test
    void aFirstMoveListsWhatWouldStopWorking() throws Exception {
        adoptNotes();
        router.execute("""
                CREATE TABLE audit (author int);
                CREATE FUNCTION audited() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO audit VALUES (NEW.author); RETURN NEW; END';
                CREATE TABLE drafts (author int);
                SELECT create_distributed_table('drafts', 'author');
                CREATE TRIGGER audited AFTER INSERT ON drafts FOR EACH ROW EXECUTE FUNCTION audited();
                CREATE FUNCTION purge() RETURNS void LANGUAGE plpgsql AS 'BEGIN DELETE FROM notes; END';
                CREATE FUNCTION total() RETURNS bigint LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT count(*) FROM notes); END';
                CREATE VIEW totals AS SELECT total();
                CREATE POLICY audited_only ON drafts USING (author IN (TABLE audit));
                ALTER TABLE drafts ENABLE ROW LEVEL SECURITY;
                CREATE TABLE pins (author int, id int, CONSTRAINT pinned FOREIGN KEY (author, id) REFERENCES notes);
                INSERT INTO pins VALUES (1, 1);
                CREATE FUNCTION forget(who int) RETURNS void LANGUAGE plpgsql AS 'BEGIN UPDATE notes SET body = NULL WHERE author = who; END';
                CREATE VIEW authors AS SELECT author, count(*) FROM notes GROUP BY 1""");
        try (Connection direct = cluster.shard(0).connect(Map.of("ApplicationName", "nightly"))) {
            String move = router.value("SELECT drover.move_slots('notes', '0-99', 's2')");
            Await.until(() -> router.value("SELECT state FROM drover.moves WHERE id = " + move), "failed");
            assertThat(router.value("SELECT error_detail FROM drover.moves WHERE id = " + move))
                    .contains("(nightly)", "trigger audited", "function purge", "view totals")
                    .contains("policy audited_only", "\"pinned\"")
                    .doesNotContain("forget", "authors");

            router.execute("DROP FUNCTION audited, purge, total, forget CASCADE", "DROP TABLE pins, drafts, audit");
            Command.Result refused = cli.run("rebalance");
            assertThat(refused.status()).isEqualTo(1);
            assertThat(refused.err()).contains("(nightly)", "--cut-off-clients");
            assertThat(router.column("SELECT DISTINCT shard FROM drover.slots")).containsExactly("s1");

            Command.Result moved = cli.run("move --table notes --key 7 --to s2 --cut-off-clients")
                    .orFail();
            assertThat(moved.out()).contains("4096");
            assertThat(router.value("SELECT shard FROM drover.locate('notes', 7)"))
                    .isEqualTo("s2");
            assertThat(direct.isValid(0)).isTrue();
        }
        String id = router.value("SELECT max(id) FROM drover.moves");
        assertThat(cli.run("moves cancel " + id).err()).contains("has already cut over");
        assertThatThrownBy(() -> router.execute("SELECT undistribute_table('notes')"))
                .hasMessageContaining("has not ended");
        router.execute("UPDATE notes SET body = 'since' WHERE author = 7");
        cli.run("moves rollback " + id + " --dry-run").orFail();
        assertThat(cli.json("moves").get("moves").findValuesAsString("state")).contains("serving");
        cli.run("moves rollback " + id).orFail();
        assertThat(cluster.shard(0).value("SELECT body FROM notes WHERE author = 7"))
                .isEqualTo("since");
        assertThat(router.value("SELECT shard FROM drover.locate('notes', 7)")).isEqualTo("s1");
    }

    @Test
    @Tag("soak")
    void aRebalanceIsASeriesThatStopsWithACancelledMove() throws Exception {
        adoptNotes();
        JsonNode plan = cli.json("rebalance --dry-run --max-move-size 30kB");
        assertThat(plan.get("moves").findValues("bytes"))
                .hasSizeBetween(2, 4)
                .allMatch(bytes -> bytes.asLong() <= 30 * 1024);
        List<JsonNode> after = plan.get("shards").findValues("bytes_after");
        assertThat(after.get(0).asDouble() / after.get(1).asDouble()).isBetween(0.98, 1.02);
        assertThat(cli.run("move --table notes --slots 0-4095 --to s2 --dry-run")
                        .orFail()
                        .out())
                .contains("0-4095", "Nothing was changed");

        String id = router.value("SELECT drover.rebalance(max_move_bytes => 30000, max_bytes_per_second => 1)");
        String states = "SELECT DISTINCT state FROM drover.rebalance_steps JOIN drover.moves ON id = move_id"
                + " WHERE rebalance_id = " + id + " ORDER BY 1";
        Await.until(() -> router.column(states), List.of("running", "waiting"));
        cli.run("moves cancel " + router.value("SELECT min(id) FROM drover.open_move"))
                .orFail();
        Await.until(() -> router.column(states), List.of("cancelled"));

        String move = cli.json("rebalance").get("moves").get(0).get("move").asString();
        assertThat(cli.run("rebalance").orFail().out()).startsWith("Nothing needs to move");
        cli.run("moves finish " + move).orFail();
        assertThat(Integer.parseInt(cluster.shard(0).value("SELECT count(*) FROM notes")))
                .isBetween(490, 510);
    }

    @Test
    void aDrainedHomeShardGetsNothingNew() throws Exception {
        adoptNotes();
        cli.run("shard drain s1 --rollback-window 0").orFail();
        router.execute(
                "CREATE TABLE later AS SELECT generate_series(1, 9) AS n",
                "SELECT create_distributed_table('later', 'n')");
        assertThat(router.column("SELECT DISTINCT shard FROM drover.slots")).containsExactly("s2");
        assertThat(cluster.shard(1).value("SELECT count(*) FROM later")).isEqualTo("9");
        assertThat(router.value("SELECT count(*) FROM notes")).isEqualTo("1000");
        assertThat(cli.run("shard drain s2").err()).contains("no shard would be left");
        assertThat(cli.run("shard drain nope").err()).contains("The shards are s1, s2");
        assertThat(cli.run("move --table later --slots 1 --to s1").err()).contains("drain");
        assertThat(cli.run("move --table later --to s1").status()).isEqualTo(2);
        assertThat(cli.run("moves finish").status()).isEqualTo(2);
        cli.run("shard drain s1 --undo").orFail();
        assertThat(cli.json("rebalance --dry-run").get("moves")).isNotEmpty();

        router.execute("DROP TABLE later", "CREATE ROLE clerk LOGIN PASSWORD 'secret'");
        Cli clerk = new Cli(router.as("clerk", "secret"));
        for (String command : List.of("rebalance", "shard drain s2", "shard drain s2 --undo", "shard add s3")) {
            assertThat(clerk.run(command).err()).as(command).contains("permission denied");
        }
    }

    private static void adoptNotes() throws Exception {
        router.execute(
                "CREATE TABLE notes (author int, id int, body text, PRIMARY KEY (author, id))",
                "INSERT INTO notes SELECT n, n, repeat('x', 100) FROM generate_series(1, 1000) n",
                "SELECT create_distributed_table('notes', 'author')");
    }
}
