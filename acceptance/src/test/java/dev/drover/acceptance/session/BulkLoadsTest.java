package dev.drover.acceptance.session;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.WireMessage;
import java.io.IOException;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Loads that are larger than the 8 MB which this router holds to give a shard its rows in one statement. */
class BulkLoadsTest extends OnSmallHeap {
    private static final int MANY = 3000;
    private static final int FEW = 400;
    private static final String PAD = "x".repeat(10_000);
    private static final String SERIAL_KEY = "k serial PRIMARY KEY, id int, parent int";
    private static final String TENANT_KEY = "k int DEFAULT current_setting('app.k')::int, id int, parent int";
    private static final String TREE =
            "ALTER TABLE loaded ADD UNIQUE (k, id), ADD FOREIGN KEY (k, parent) REFERENCES loaded (k, id)";
    private static final String AFTER = "CREATE TRIGGER a AFTER INSERT ON loaded FOR EACH ROW EXECUTE FUNCTION ";

    private String keyAtHome;

    BulkLoadsTest() {
        super(128);
    }

    @BeforeAll
    void createCode() throws SQLException {
        router().execute(
                        "INSERT INTO t SELECT generate_series(1, 9)",
                        "CREATE TABLE audit (k int, id int)",
                        "SELECT create_distributed_table('audit', 'k')",
                        "CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS"
                                + " 'BEGIN INSERT INTO audit VALUES (NEW.k, NEW.id); RETURN NULL; END'",
                        "CREATE FUNCTION look() RETURNS trigger LANGUAGE plpgsql AS"
                                + " 'BEGIN PERFORM FROM loaded WHERE k = NEW.k LIMIT 1; RETURN NULL; END'");
        keyAtHome = cluster.shard(0).value("SELECT min(k) FROM t");
    }

    @AfterEach
    void dropTable() throws SQLException {
        router().execute("DROP TABLE loaded");
    }

    @Test
    void aSerialKeyAndAnAuditTriggerSetNoLimit() throws Exception {
        create(SERIAL_KEY, AFTER + "audit()");
        assertLoads(MANY, 0);
        assertThat(router().value("SELECT count(*) FROM audit")).isEqualTo("" + 2 * MANY);
    }

    @Test
    void aTenantsPolicySetsNoLimit() throws Exception {
        create(
                TENANT_KEY,
                "ALTER TABLE loaded ENABLE ROW LEVEL SECURITY",
                "CREATE POLICY own ON loaded USING (k = current_setting('app.k')::int AND NOT EXISTS (SELECT FROM t WHERE t.k = loaded.k AND v = 'closed'))");
        assertLoads(MANY, 0);
    }

    @Test
    void aTreeHasNoLimitIfParentsComeFirst() throws Exception {
        create(TENANT_KEY, TREE);
        assertLoads(MANY, 1);
    }

    @Test
    void aParentMayComeLastUpToTheLimit() throws Exception {
        create(TENANT_KEY, TREE);
        assertLoads(FEW, FEW);
        assertRefused(insert(MANY, MANY), TOO_LARGE);
        assertThat(copy(MANY, MANY)).isEmpty();
    }

    @Test
    void aCopyOfATreeWithDrawnKeysIsRefusedOnlyForAParentInALaterPart() throws Exception {
        create("k int DEFAULT " + keyAtHome + " + floor(random()), id int, parent int", TREE);
        assertLoads(MANY, 1);
        assertLoads(FEW, FEW);
        assertRefused(copy(MANY, MANY), "0A000");
        assertThat(copy(FEW, MANY)).extracting(error -> error.field('C')).containsExactly("23503");
    }

    @Test
    void aTriggerThatReadsItsTableSetsALimit() throws Exception {
        create(SERIAL_KEY, AFTER + "look()");
        assertLoads(FEW, 0);
        assertRefused(insert(MANY, 0), TOO_LARGE);
        assertRefused(copy(MANY, 0), "0A000");
    }

    @Test
    void butNotForACopyWhoseRowsAllGetOneKey() throws Exception {
        create(TENANT_KEY, AFTER + "look()");
        assertThat(copy(MANY, 0)).isEmpty();
    }

    private void create(String columns, String... more) throws Exception {
        router().execute(
                        "CREATE TABLE loaded (" + columns + ", pad text)",
                        "SELECT create_distributed_table('loaded', 'k')");
        router().execute(more);
        assertThat(outcome(client.query("SET app.k = " + keyAtHome))).isEqualTo(DONE);
    }

    private void assertLoads(int rows, int parent) throws Exception {
        for (boolean byCopy : List.of(false, true)) {
            assertThat(byCopy ? copy(rows, parent) : insert(rows, parent)).isEmpty();
            assertThat(router().value("SELECT count(DISTINCT id) || ' ' || count(*) FROM loaded"))
                    .isEqualTo(rows + " " + rows);
            router().execute("TRUNCATE loaded");
        }
    }

    private void assertRefused(List<WireMessage> errors, String state) throws SQLException {
        assertThat(errors).hasSize(1);
        assertThat(errors.getFirst().field('C')).isEqualTo(state);
        assertThat(errors.getFirst().field('H')).contains("fewer rows in each statement");
        assertThat(router().value("SELECT count(*) FROM loaded")).isEqualTo("0");
    }

    /** Gives the errors. The rows' ids count from 1. */
    private List<WireMessage> insert(int rows, int parent) throws IOException {
        client.query("INSERT INTO loaded (id, parent, pad) SELECT n, %d, '%s' FROM generate_series(1, %d) n"
                .formatted(parent, PAD, rows));
        return errors();
    }

    private List<WireMessage> copy(int rows, int parent) throws IOException {
        client.query("COPY loaded (id, parent, pad) FROM STDIN CSV").readUntil("G");
        for (int id = 1; id <= rows; id++) {
            client.copyData(id + "," + parent + "," + PAD + "\n").send();
        }
        client.copyDone();
        return errors();
    }

    private List<WireMessage> errors() throws IOException {
        return client.readUntil("Z").stream()
                .filter(message -> message.type() == 'E')
                .toList();
    }
}
