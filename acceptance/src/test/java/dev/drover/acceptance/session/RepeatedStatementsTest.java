package dev.drover.acceptance.session;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.sql.SQLException;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** A shape that keeps coming is sent to its shard in a cheaper form, and still gets PostgreSQL's answers. */
class RepeatedStatementsTest extends OnShop {
    private static final int MOST_RUNS = 5_000;

    @BeforeAll
    void createTables() throws SQLException {
        String[] tables = {
            "CREATE TABLE tallies (k int PRIMARY KEY, n int CHECK (n <> 13), big bigint, small smallint, word text, short varchar(3))",
            "CREATE TABLE handles (k int NOT NULL, handle text UNIQUE)",
            "CREATE TABLE audited (k int PRIMARY KEY, n int, said text)",
            "CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.said := current_query(); RETURN NEW; END'",
            "CREATE TRIGGER audit BEFORE UPDATE ON audited FOR EACH ROW EXECUTE FUNCTION audit()",
            "CREATE TABLE quoted (k int, said text DEFAULT current_query())"
        };
        cluster.oracle().execute(tables);
        cluster.router().execute(tables);
        cluster.router()
                .execute("SELECT create_distributed_table(t, 'k')"
                        + " FROM unnest('{tallies,handles,audited,quoted}'::text[]) t");
    }

    private void runUntilPrepared(Twins twins, String sql) throws IOException, SQLException {
        String seen = "SELECT count(*) FROM pg_stat_activity WHERE query ~ '\\$1' AND starts_with(query, '%s')"
                .formatted(sql.substring(0, sql.indexOf('=')));
        for (int run = 0; "0".equals(cluster.shard(0).value(seen)); run += 10) {
            assertThat(run).as("runs of %s as it came", sql).isLessThan(MOST_RUNS);
            for (int i = 0; i < 10; i++) {
                twins.query(sql);
            }
        }
    }

    @Test
    void randomWritesAndTheirErrorsAreAsPostgresGivesThem() throws Exception {
        List<String> numbers = List.of("0", "7", "13", "-7", "99999", "2147483647", "-2147483648", "0x1F", "1_000");
        List<String> words = List.of("''", "'a'", "'it''s'", "E'\\\\n'", "'now'", "'größer'", "$$ $1 $$");
        List<String> shapes = List.of(
                "INSERT INTO tallies (k, n, big, word) VALUES (%1$d, %2$s, %2$s, %3$s) RETURNING *",
                "INSERT INTO tallies VALUES (%1$d, 1, 2, %2$s, 'w', %3$s) ON CONFLICT (k) DO UPDATE SET n = 5",
                "UPDATE tallies SET n = n + %2$s, word = %3$s WHERE k = %1$d RETURNING n, word",
                "UPDATE tallies SET small = %2$s, short = %3$s WHERE k = %1$d",
                "UPDATE tallies SET n = %3$s WHERE k = %1$d",
                "DELETE FROM tallies WHERE k = %1$d AND n = %2$s",
                "SELECT * FROM tallies WHERE k = %1$d FOR UPDATE",
                "BEGIN; DELETE FROM tallies WHERE k = %1$d RETURNING big; COMMIT");
        Random random = new Random(4);
        try (Twins twins = new Twins(cluster)) {
            twins.query("SET synchronous_commit = off");
            runUntilPrepared(twins, shapes.get(2).formatted(Twins.ON_S1, "1", "'a'"));
            for (int i = 0; i < 1_000; i++) {
                twins.query(shapes.get(random.nextInt(shapes.size()))
                        .formatted(
                                random.nextInt(8),
                                numbers.get(random.nextInt(numbers.size())),
                                words.get(random.nextInt(words.size()))));
            }
            assertThat(twins.query("SELECT * FROM tallies ORDER BY k")).anyMatch(line -> line.startsWith("DataRow"));
        }
    }

    @Test
    void anEscapeKeepsACharacterThatTheClientsEncodingLacks() throws Exception {
        try (Twins twins = new Twins(cluster)) {
            twins.query("SET synchronous_commit = off", "SET client_encoding = LATIN1");
            twins.query("INSERT INTO tallies (k) VALUES (" + Twins.ON_S1 + ")");
            String update = "UPDATE tallies SET word = %s WHERE k = " + Twins.ON_S1 + " RETURNING ascii(word)";
            runUntilPrepared(twins, update.formatted("'a'"));
            for (String euro : List.of("E'\\u20AC'", "U&'\\20AC'", "U&'!20AC' UESCAPE '!'")) {
                assertThat(twins.query(update.formatted(euro))).anyMatch(line -> line.contains("8364"));
            }
        }
    }

    @Test
    void aCopyOfAWritesRowsHasThemBeforeItEnds() throws Exception {
        try (Twins twins = new Twins(cluster)) {
            twins.query("INSERT INTO handles VALUES (1000, 'copied')");
            assertThat(twins.query("COPY (DELETE FROM handles WHERE k = 1000 RETURNING handle) TO STDOUT"))
                    .contains("Ready I")
                    .anyMatch(line -> line.contains("COPY 1"));
        }
    }

    @Test
    void codeThatReadsTheQuerySeesTheClientsText() throws Exception {
        try (Twins twins = new Twins(cluster)) {
            twins.query("SET synchronous_commit = off", "INSERT INTO audited VALUES (1, 0)");
            for (int i = 0; i < 100; i++) {
                String update = "UPDATE audited SET n = " + i + " WHERE k = 1 RETURNING said";
                assertThat(twins.query(update)).anyMatch(line -> line.contains(update));
                twins.query("INSERT INTO quoted (k) VALUES (" + i + ") RETURNING said");
            }
        }
    }

    /** Rows without a handle have no entry, so the shape earns a commit in one message before each that has one. */
    @Test
    void anInsertThatAfterAllNeedsAnotherShardIsAnsweredOnce() throws Exception {
        try (Twins twins = new Twins(cluster)) {
            for (int i = 0; i < 24; i++) {
                boolean simple = i % 2 == 0;
                for (int run = 0; run <= 10; run++) {
                    String sql = "INSERT INTO handles VALUES (%d, nullif('%s', '')) RETURNING *"
                            .formatted(i, run < 10 ? "" : "name " + i % 15);
                    String answer = run == 10 && i >= 15 ? "23505" : "INSERT 0 1";
                    assertThat(simple ? twins.query(sql) : twins.extended(sql)).anyMatch(line -> line.contains(answer));
                }
            }
            assertThat(twins.query("SELECT count(*), count(handle) FROM handles"))
                    .anyMatch(line -> line.contains("255") && line.contains("15"));
        }
    }
}
