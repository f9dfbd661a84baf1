package dev.drover.acceptance.skew;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.commands.Cli;
import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Command;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.operations.JobRunner;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class TenantTest {
    private static final String ODD_KEY = "it's a? \\ ü";
    private static final List<String> TABLES = List.of("teams", "\"a Note\"", "trail");
    private static final String SCHEMA = """
            CREATE TABLE plans (plan text PRIMARY KEY);
            SELECT create_reference_table('plans');
            CREATE TABLE teams (team text PRIMARY KEY, email text UNIQUE, plan text REFERENCES plans, pinned int);
            SELECT create_distributed_table('teams', 'team');
            CREATE TABLE "a Note" (
                team text REFERENCES teams, n int, body text, ratio float8, took interval,
                size int GENERATED ALWAYS AS (length(body)) STORED, PRIMARY KEY (team, n));
            SELECT create_distributed_table('"a Note"', 'team');
            ALTER TABLE teams ADD FOREIGN KEY (team, pinned) REFERENCES "a Note" DEFERRABLE;
            CREATE TABLE trail (team text NOT NULL, n int, PRIMARY KEY (team, n)) PARTITION BY RANGE (n);
            CREATE TABLE trail_all PARTITION OF trail DEFAULT;
            SELECT create_distributed_table('trail', 'team');
            CREATE FUNCTION note_gone() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN INSERT INTO trail VALUES (OLD.team, -OLD.n); RETURN NULL; END';
            CREATE TRIGGER gone AFTER DELETE ON "a Note" FOR EACH ROW EXECUTE FUNCTION note_gone();
            """;

    private TestCluster cluster;
    private JobRunner jobs;
    private Cli cli;

    @BeforeAll
    void start() throws Exception {
        cluster = TestCluster.start(2);
        jobs = Cli.runJobs(cluster.shard(0));
        cli = new Cli(cluster.router());
        cluster.router().psql().input(SCHEMA).run().orFail();
        cluster.oracle().psql().input(SCHEMA).run().orFail();
        cluster.router().execute("""
                INSERT INTO plans VALUES ('free');
                INSERT INTO teams SELECT t, t || '@example.com', 'free'
                FROM unnest(ARRAY[$$%s$$, 'held', 'streamed', 'kept', 'other']) t;
                INSERT INTO "a Note" SELECT team, n, E'\\\\.\\n\\t' || n, n / 3.0, '-1 day -2 hours'
                FROM teams, generate_series(1, 3) n;
                INSERT INTO trail SELECT team, 1 FROM teams;
                UPDATE teams SET pinned = 2""".formatted(ODD_KEY));
    }

    @AfterAll
    void stop() throws Exception {
        jobs.close();
        cluster.close();
    }

    @Test
    void anExportLoadsWithPsqlAndHoldsThatKeysRowsAlone(@TempDir Path folder) throws Exception {
        Path file = folder.resolve("team.sql");
        String export = "tenant export --table teams --with-reference --file " + file + " --key";

        cli.run(export, ODD_KEY).orFail();
        cluster.oracle().psql().input(Files.readString(file)).run().orFail();

        assertThat(rowsOf(cluster.oracle(), "true"))
                .hasSize(5)
                .isEqualTo(rowsOf(cluster.router(), "team = $$" + ODD_KEY + "$$"));
        assertThat(cli.run(export, "other").err()).contains("exists already");
        assertThat(folder.toFile().list()).containsExactly("team.sql");
    }

    @Test
    void commandsCallNoFunctionOrOperatorOnTheRolesSearchPath() throws Exception {
        cluster.router()
                .execute(
                        "CREATE FUNCTION stand_in(int, interval) RETURNS interval LANGUAGE plpgsql AS 'BEGIN RAISE ''called''; END'",
                        "CREATE OPERATOR * (LEFTARG = int, RIGHTARG = interval, FUNCTION = stand_in)");
        try {
            cli.run("top").orFail();
            assertThat(cli.json("locate --table teams --key kept").get("table").asString())
                    .isEqualTo("teams");
        } finally {
            cluster.router().execute("DROP FUNCTION stand_in CASCADE");
        }
    }

    @Test
    void nothingIsDeletedUnasked() throws Exception {
        Command.Result unasked = cli.run("tenant delete --table teams --key kept");

        assertThat(unasked.status()).isEqualTo(1);
        assertThat(unasked.err()).contains("--yes");
        assertThat(cli.run("tenant delete --table teams --key kept --dry-run").out())
                .containsIgnoringWhitespaces("public.trail 1 public.teams 1 public.\"a Note\" 3");
        assertThat(rowsOf(cluster.router(), "team = 'kept'")).hasSize(5);
    }

    @ParameterizedTest
    @CsvSource({"held, --hold-cleanup --rollback-window 0, held", "streamed, --rollback-window 1h, rollback window"})
    void aDeletionReachesIndexEntriesAndTheCopiesOfMoves(String key, String options, String step) throws Exception {
        Endpoint home = cluster.shard(0);
        String entries = home.value("SELECT entries FROM drover.global_index");
        List<String> others = rowsOf(cluster.router(), "team <> '" + key + "'");
        String locator = cluster.router().value("SELECT locator FROM " + entries + " WHERE key = '" + key + "'");
        for (List<String> place : List.of(List.of("teams", key), List.of(entries, locator))) {
            List<String> at = home.rows("SELECT * FROM drover.locate('%s', '%s')".formatted(place.get(0), place.get(1)))
                    .getFirst();
            cli.run("move --table %s --slots %s --to %s %s"
                            .formatted(place.get(0), at.get(0), at.get(1).equals("s1") ? "s2" : "s1", options))
                    .orFail();
        }
        Await.until(() -> home.value("SELECT count(*) FROM drover.moves WHERE step = '" + step + "'"), "2");
        for (int shard = 0; shard < 2; shard++) {
            assertThat(rowsOf(cluster.shard(shard), "team = '" + key + "'")).hasSize(5);
        }

        cli.run("tenant delete --yes --table teams --key " + key).orFail();

        for (int shard = 0; shard < 2; shard++) {
            assertThat(rowsOf(cluster.shard(shard), "team = '" + key + "'")).isEmpty();
            assertThat(cluster.shard(shard).column("SELECT key FROM " + entries))
                    .doesNotContain(key);
        }
        assertThat(rowsOf(cluster.router(), "true")).isEqualTo(others);
        assertThat(home.column("SELECT arguments FROM drover.job")).noneMatch(arguments -> arguments.contains(key));
    }

    private static List<String> rowsOf(Endpoint database, String condition) throws SQLException {
        List<String> rows = new ArrayList<>();
        for (String table : TABLES) {
            rows.addAll(database.column("SELECT t::text FROM " + table + " t WHERE " + condition + " ORDER BY 1"));
        }
        return rows;
    }
}
