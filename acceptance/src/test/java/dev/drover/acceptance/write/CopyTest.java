package dev.drover.acceptance.write;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assumptions.assumeThat;

import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestCluster;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;
import org.postgresql.copy.CopyManager;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

@Tag("versions")
class CopyTest {
    private static final int SAMPLES = Integer.getInteger("drover.copy.samples", 300);

    private static TestCluster cluster;
    private static Connection drover;
    private static Connection plain;
    private static int version;

    @BeforeAll
    static void start() throws Exception {
        cluster = TestCluster.start(3);
        drover = cluster.router().connect();
        plain = cluster.oracle().connect();
        version = plain.getMetaData().getDatabaseMajorVersion();
        for (Connection each : List.of(drover, plain)) {
            Sql.execute(
                    each,
                    "CREATE SEQUENCE ids",
                    "CREATE TABLE by_number (a text, k int NOT NULL DEFAULT nextval('ids'), b text DEFAULT 'b')",
                    "CREATE TABLE by_text (a text, k varchar(8) NOT NULL DEFAULT E'\"\\\\,' || nextval('ids'), b text)",
                    "SELECT create_distributed_table('by_number', 'k'), create_distributed_table('by_text', 'k')");
            each.setAutoCommit(false);
        }
    }

    @AfterAll
    static void stop() throws Exception {
        drover.close();
        plain.close();
        cluster.close();
    }

    @Test
    void readsRandomDataAsPostgresDoes() throws SQLException {
        int accepted = 0;
        for (int seed = 0; seed < SAMPLES; seed++) {
            CopySample sample = new CopySample(seed, version);
            accepted += compare(sample.table, sample.sql, sample.data, "seed " + seed) ? 1 : 0;
        }
        assertThat(accepted).isBetween(SAMPLES / 2, SAMPLES - 10);
    }

    @Test
    void namesTheClientsLineDeepInALargeCopy() throws SQLException {
        String rows = IntStream.range(0, 60_000)
                .mapToObj(i -> "\"two\nlines\"," + (i == 50_000 ? "bad" : i % 9000 == 0 ? "\t7" : "" + i) + ",b\n")
                .collect(Collectors.joining("", "a,k,b\n", ""));
        assertThat(compare("by_number", "COPY by_number FROM STDIN CSV HEADER", rows.getBytes(UTF_8), ""))
                .isFalse();
    }

    @Test
    void takesRowsLongerThanABatchAndKeysFromADefault() throws SQLException {
        String rows = ("x".repeat(700_000) + "\n").repeat(3) + "short\n".repeat(30_000);
        assertThat(compare("by_number", "COPY by_number (a) FROM STDIN", rows.getBytes(UTF_8), ""))
                .isTrue();
    }

    @Test
    void staysOneStatementWhereATriggerCouldTell() throws SQLException {
        for (Connection each : List.of(drover, plain)) {
            Sql.execute(
                    each,
                    "CREATE TABLE counted (k int NOT NULL DEFAULT nextval('ids') % 9, n bigint, pad text)",
                    "SELECT create_distributed_table('counted', 'k')",
                    "CREATE FUNCTION recount() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE NOTICE '% of %',"
                            + " NEW.n, (SELECT count(*) FROM counted WHERE k = NEW.k); RETURN NULL; END $$",
                    "SELECT create_distributed_function('recount()')",
                    "CREATE TRIGGER recount AFTER INSERT ON counted FOR EACH ROW EXECUTE FUNCTION recount()");
            each.commit();
        }
        String pad = "," + "x".repeat(20_000) + "\n";
        String rows = IntStream.range(0, 90).mapToObj(i -> i + pad).collect(Collectors.joining());
        String defaulted = "COPY counted (n, pad) FROM STDIN CSV";
        assertThat(compare("counted", defaulted, rows.getBytes(UTF_8), "")).isTrue();
        assertThat(compare("counted", defaulted + " HEADER", rows.getBytes(UTF_8), ""))
                .isTrue();
        assertThat(compare("counted", defaulted, (rows + "bad" + pad).getBytes(UTF_8), ""))
                .isFalse();

        String keyed = "COPY counted (k, pad) FROM STDIN CSV";
        assertThat(compare("counted", keyed, rows.getBytes(UTF_8), "")).isTrue();
        assertThat(compare("counted", keyed, ("\t7" + pad + rows).getBytes(UTF_8), ""))
                .isTrue();
        assertThat(load(drover, "counted", keyed, (rows + "\t7" + pad).getBytes(UTF_8))
                        .getFirst())
                .startsWith("0A000");
    }

    @Test
    void refusesARoleThatMayNotNameADefaultedKey() throws SQLException {
        Sql.execute(
                drover,
                "CREATE ROLE loader",
                "GRANT loader TO CURRENT_USER",
                "GRANT ALL ON SEQUENCE ids TO loader",
                "GRANT SELECT, INSERT (a) ON by_number TO loader");
        drover.commit();
        for (String column : List.of("b", "a")) {
            Sql.execute(drover, "SET LOCAL ROLE loader");
            String sql = "COPY by_number (" + column + ") FROM STDIN";
            assertThat(load(drover, "by_number", sql, "x\n".getBytes(UTF_8)).getFirst())
                    .startsWith(column.equals("a") ? "0A000" : "42501");
        }
    }

    @Test
    void addsUpRejectedRowsOverShards() throws SQLException {
        assumeThat(version).isGreaterThanOrEqualTo(18);
        String rows = IntStream.range(0, 9)
                .mapToObj(i -> "toolong" + i + "0\n" + i + "\n")
                .collect(Collectors.joining());
        for (int limit : new int[] {8, 9}) {
            String sql = "COPY by_text (k) FROM STDIN (ON_ERROR ignore, REJECT_LIMIT " + limit + ")";
            assertThat(load(drover, "by_text", sql, rows.getBytes(UTF_8)).getFirst())
                    .startsWith(limit == 8 ? "22P02" : "9");
        }
    }

    @Test
    void readsBinaryDataWholeOrDamaged() throws Exception {
        for (String columns : List.of("by_number", "by_text", "by_number (a)", "by_text (b)")) {
            String table = columns.split(" ", -1)[0];
            Sql.execute(plain, "INSERT INTO " + table + " SELECT 'é' || g, g, NULL FROM generate_series(1, 50) g");
            byte[] data = unload(plain, "COPY " + columns + " TO STDOUT (FORMAT binary)");
            plain.rollback();
            String sql = "COPY " + columns + " FROM STDIN (FORMAT binary)";
            assertThat(compare(table, sql, data, "whole")).isTrue();
            for (int length : new int[] {0, 5, 19, 24, data.length - 9, data.length - 2, data.length + 1}) {
                compare(table, sql, Arrays.copyOf(data, length), "cut at " + length);
            }
        }
    }

    @Test
    void writesWhatPostgresWrites() throws Exception {
        List<String> options = List.of(
                "(HEADER)",
                "(DELIMITER '|', NULL '', ENCODING 'LATIN1')",
                "(FORMAT csv, HEADER, FORCE_QUOTE (k))",
                "CSV QUOTE '''' ESCAPE '\\' NULL 'a'",
                "(FORMAT binary)");
        for (Connection each : List.of(drover, plain)) {
            Sql.execute(
                    each,
                    "INSERT INTO by_number SELECT chr(g), g, (ARRAY['', '\\.', 'é''\"\\'])[g % 4] FROM generate_series(1, 255) g");
        }
        for (String option : options) {
            for (String rows : List.of("* FROM by_number", "k, b FROM by_number WHERE a = 'none'")) {
                String sql = "COPY (SELECT " + rows + " ORDER BY k) TO STDOUT " + option;
                assertThat(unload(drover, sql)).as(sql).isEqualTo(unload(plain, sql));
            }
        }
        String whole = "COPY by_number (b) TO STDOUT CSV HEADER";
        assertThat(new String(unload(drover, whole), UTF_8).lines())
                .containsExactlyInAnyOrderElementsOf(
                        new String(unload(plain, whole), UTF_8).lines().toList());
        drover.rollback();
        plain.rollback();
    }

    @Test
    void loadsPgbenchsTablesFrozen() throws Exception {
        cluster.router().pgbench("-i", "-I", "dt").run().orFail();
        cluster.router().execute("SELECT create_distributed_table('pgbench_accounts', 'aid')");
        cluster.router().pgbench("-i", "-I", "g").run().orFail();
        assertThat(cluster.router().value("SELECT count(DISTINCT aid) FROM pgbench_accounts"))
                .isEqualTo("100000");
    }

    /** Returns whether PostgreSQL accepted the data. */
    private static boolean compare(String table, String sql, byte[] data, String what) throws SQLException {
        List<String> expected = load(plain, table, sql, data);
        String shown = new String(data, 0, Math.min(data.length, 2000), ISO_8859_1);
        assertThat(load(drover, table, sql, data))
                .as("%s: %s%n%s", what, sql, shown)
                .isEqualTo(expected);
        return expected.getFirst().matches("\\d+");
    }

    /** The count, notices and rows that a COPY leaves, or its error. */
    private static List<String> load(Connection connection, String table, String sql, byte[] data) throws SQLException {
        List<String> seen = new ArrayList<>();
        Random cuts = new Random(data.length);
        try {
            Sql.value(connection, "SELECT setval('ids', 1)");
            connection.clearWarnings();
            CopyIn copy = copies(connection).copyIn(sql);
            for (int at = 0, length; at < data.length; at += length) {
                length = Math.min(data.length - at, 1 + cuts.nextInt(data.length / 8 + 1));
                copy.writeToCopy(data, at, length);
            }
            seen.add(Long.toString(copy.endCopy()));
            List<String> notices = new ArrayList<>();
            for (SQLWarning notice = connection.getWarnings(); notice != null; notice = notice.getNextWarning()) {
                notices.add(notice.getMessage());
            }
            notices.stream().sorted().forEach(seen::add);
            seen.addAll(Sql.column(connection, "SELECT left(t::text, 99) FROM " + table + " t").stream()
                    .sorted()
                    .toList());
        } catch (PSQLException e) {
            ServerErrorMessage error = e.getServerErrorMessage();
            String line = error == null ? "" : String.valueOf(error.getWhere()).replaceAll("(?s)(line \\d+).*", "$1");
            seen.add(e.getSQLState() + " " + (error == null ? e : error.getMessage()) + " at " + line);
        } finally {
            connection.rollback();
        }
        return seen;
    }

    private static byte[] unload(Connection connection, String sql) throws SQLException, IOException {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        copies(connection).copyOut(sql, out);
        return out.toByteArray();
    }

    private static CopyManager copies(Connection connection) throws SQLException {
        return connection.unwrap(PGConnection.class).getCopyAPI();
    }
}
