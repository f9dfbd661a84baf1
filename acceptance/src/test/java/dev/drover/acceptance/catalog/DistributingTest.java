package dev.drover.acceptance.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import org.junit.jupiter.api.Test;

class DistributingTest extends OnThreeShards {

    @Test
    void oneTransactionCreatesDistributesAndFillsATable() throws Exception {
        String[] migration = {
            "CREATE TABLE made (made_id int PRIMARY KEY)",
            "SELECT create_distributed_table('made', 'made_id')",
            "INSERT INTO made VALUES (1), (2), (3), (4), (5), (6), (7), (8), (9), (10), (11), (12)"
        };
        String guardFunctions = "SELECT count(*) FROM pg_proc WHERE proname ~ '^keyspace_[0-9]'";
        var functionsBefore = onEachShard(guardFunctions);
        try (Connection connection = router.connect()) {
            connection.setAutoCommit(false);
            Sql.execute(connection, migration);
            connection.rollback();
            assertThat(onEachShard("SELECT to_regclass('made')")).containsOnlyNulls();
            Sql.execute(connection, migration);
            connection.commit();
        }
        assertThat(onEachShard("SELECT count(*) > 0 FROM made")).containsOnly("t");
        assertThat(cluster.router(1).value("SELECT count(*) FROM made")).isEqualTo("12");
        router.execute("DROP TABLE made");
        assertThat(onEachShard(guardFunctions)).isEqualTo(functionsBefore);
    }

    @Test
    void rollingBackToASavepointUndoesADistribution() throws Exception {
        router.execute(
                "BEGIN",
                "CREATE TABLE undone (undone_id int)",
                "SAVEPOINT s",
                "SELECT create_distributed_table('undone', 'undone_id')",
                "ROLLBACK TO s",
                "INSERT INTO undone VALUES (1), (2), (3), (4), (5), (6)",
                "COMMIT");
        assertThat(onEachShard("SELECT count(*) FROM undone")).containsExactly("6", "0", "0");
    }

    @Test
    void onlyTheOwnerOfARowsSlotTakesIt() throws Exception {
        distributed("guarded", "guarded_key text, n int", "guarded_key");
        router.execute("CREATE TABLE homely (n int)", "ALTER TABLE guarded DISABLE TRIGGER USER");
        List<String> place = router.rows("SELECT slot, s.id, shard FROM drover.locate('guarded', 'k') l"
                        + " JOIN drover.shards s ON s.name = l.shard")
                .getFirst();
        int owner = Integer.parseInt(place.get(1));
        String insert = "INSERT INTO guarded VALUES ('k', 1)";

        cluster.shard(owner).execute(insert);
        assertThat(fails(cluster.shard((owner + 1) % SHARDS), "DR001", insert).getMessage())
                .contains("slot " + place.get(0), "shard " + place.get(2), "epoch");
        fails(cluster.shard(owner), "23502", "UPDATE guarded SET guarded_key = NULL");
        fails(cluster.shard(1), "DR001", "INSERT INTO homely VALUES (1)");
        fails(cluster.shard(0), "0A000", "SELECT create_reference_table('homely')");
    }

    @Test
    void aTableJoinsTheKeyspaceOfItsForeignKeyOrOfANamesake() throws Exception {
        distributed("teams", "id bigint PRIMARY KEY", "id");
        router.execute("CREATE TABLE members (team int REFERENCES teams)");
        refused("INSERT INTO members VALUES (1)");
        try (Connection connection = router.connect();
                Statement statement = connection.createStatement()) {
            statement.execute("SELECT create_distributed_table('members', 'team')");
            assertThat(statement.getWarnings().getMessage()).isEqualTo("table \"members\" joins keyspace \"teams\"");
        }
        distributed("badges", "team int", "team");
        distributed("rooms", "id bigint", "id");
        assertThat(router.column("SELECT keyspace FROM drover.tables"
                        + " WHERE table_name::text IN ('members', 'badges', 'rooms') ORDER BY table_name::text"))
                .containsExactly("teams", "teams", "rooms");
        router.execute("INSERT INTO teams VALUES (1)", "INSERT INTO members VALUES (1)");
    }

    @Test
    void aTableWithRowsStaysAtHomeWhereEveryConstraintHolds() throws Exception {
        router.execute(
                "CREATE TABLE settled (settled_id int, email text UNIQUE)",
                "INSERT INTO settled SELECT n, n FROM generate_series(1, 50) n",
                "SELECT create_distributed_table('settled', 'settled_id')");
        assertThat(onEachShard("SELECT count(*) FROM settled")).containsExactly("50", "0", "0");
    }

    @Test
    void rowsReachTheirOwnersUnchangedAndFireNoTrigger() throws Exception {
        distributed("anchor", "carried_id int", "carried_id");
        String digest = "SELECT md5(string_agg(c::text, '' ORDER BY carried_id)) FROM carried c";
        router.execute(
                "CREATE TABLE carried (carried_id int, f float8, t timestamptz, s text,"
                        + " twice int GENERATED ALWAYS AS (carried_id * 2) STORED) PARTITION BY RANGE (carried_id)",
                "CREATE TABLE carried_low PARTITION OF carried FOR VALUES FROM (0) TO (500)",
                "CREATE TABLE carried_high PARTITION OF carried DEFAULT",
                "INSERT INTO carried SELECT n, 1.0 / n, now(), 'é\t' || n FROM generate_series(1, 1000) n",
                "CREATE FUNCTION no() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''fired''; END'",
                "CREATE TRIGGER no BEFORE INSERT OR DELETE ON carried FOR EACH ROW EXECUTE FUNCTION no()");
        String before = router.value(digest);

        router.execute("SET extra_float_digits = -5", "SELECT create_distributed_table('carried', 'carried_id')");

        assertThat(onEachShard("SELECT count(*) > 250 FROM carried")).containsOnly("t");
        assertThat(cluster.router(1).value(digest)).isEqualTo(before);
        assertThat(onEachShard("SELECT count(*) FROM pg_trigger WHERE tgenabled = 'D'"))
                .containsOnly("0");
    }

    @Test
    void partitionsFollowTheirRoot() throws Exception {
        router.execute(
                "CREATE TABLE events (source int, day int) PARTITION BY LIST (day)",
                "SELECT create_distributed_table('events', 'source')",
                "ALTER TABLE events RENAME source TO origin",
                "CREATE TABLE day_1 PARTITION OF events FOR VALUES IN (1)",
                "CREATE TABLE day_2 (day int, origin int)",
                "INSERT INTO day_2 SELECT 2, n FROM generate_series(1, 60) n",
                "ALTER TABLE events ATTACH PARTITION day_2 FOR VALUES IN (2)",
                "ALTER TABLE events DETACH PARTITION day_2");
        fails(cluster.shard(0), "DR001", "INSERT INTO day_1 SELECT n, 1 FROM generate_series(1, 60) n");
        assertThat(onEachShard("SELECT count(*) > 0 FROM day_2")).containsOnly("t");
        assertThat(router.value("SELECT count(*) FROM day_2")).isEqualTo("60");
    }

    @Test
    void aReferenceTablesCopiesStartAndStayEqual() throws Exception {
        router.execute(
                "CREATE TABLE colours (id serial PRIMARY KEY, name text)",
                "INSERT INTO colours (name) VALUES ('red'), ('green')",
                "SELECT create_reference_table('colours')",
                "ALTER TABLE colours ADD shade int DEFAULT 5");
        refused("ALTER TABLE colours ADD token uuid DEFAULT gen_random_uuid()");
        assertThat(onEachShard("SELECT string_agg(c::text, '' ORDER BY id) FROM colours c"))
                .containsOnly("(1,red,5)(2,green,5)");
    }

    @Test
    void refusesWhatShardsCannotEnforce() throws Exception {
        distributed("shops", "shop_id int PRIMARY KEY, code int, UNIQUE (code, shop_id)", "shop_id");
        distributed("sales", "shop_id int, other int, span int4range", "shop_id");
        distributed("stalls", "stall_id int PRIMARY KEY", "stall_id");
        router.execute(
                "CREATE TABLE notes (id int PRIMARY KEY, at date, twice int GENERATED ALWAYS AS (id * 2) STORED, n int)",
                "CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false)",
                "CREATE TABLE names (name text COLLATE loose)",
                "INSERT INTO notes (id) VALUES (1)",
                "ALTER TABLE sales ADD FOREIGN KEY (shop_id) REFERENCES shops");
        for (String sql : List.of(
                "ALTER TABLE shops ADD UNIQUE (code) DEFERRABLE",
                "CREATE UNIQUE INDEX ON shops ((shops.*))",
                "CREATE UNIQUE INDEX CONCURRENTLY ON shops ((shops.*))",
                "ALTER TABLE sales ADD EXCLUDE USING gist (span WITH &&)",
                "ALTER TABLE sales ADD FOREIGN KEY (other) REFERENCES shops",
                "ALTER TABLE sales ADD FOREIGN KEY (shop_id) REFERENCES stalls",
                "ALTER TABLE sales ADD FOREIGN KEY (other) REFERENCES notes",
                "ALTER TABLE notes ADD FOREIGN KEY (n) REFERENCES shops",
                "ALTER TABLE sales DROP shop_id",
                "ALTER TABLE sales DROP shop_id CASCADE",
                "ALTER TABLE stalls ALTER stall_id TYPE text",
                "DROP TRIGGER drover_guard_update ON sales",
                "CREATE TABLE heir () INHERITS (sales)",
                "SELECT create_distributed_table('notes', 'at')",
                "SELECT create_distributed_table('notes', 'twice')",
                "SELECT create_distributed_table('names', 'name')")) {
            refused(sql);
        }
        refused("BEGIN ISOLATION LEVEL REPEATABLE READ", "SELECT create_reference_table('notes')");
        fails(router, "23502", "SELECT create_distributed_table('notes', 'n')");
        fails(router, "42703", "SELECT create_distributed_table('notes', 'nothing')");
        fails(router, "42P16", "SELECT create_reference_table('shops')");
        assertThat(onEachShard("SELECT count(*) FROM pg_index WHERE indrelid = 'shops'::regclass"))
                .containsOnly("2");
    }

    @Test
    void oneTransactionDistributesRelatedTablesInAnyOrder() throws Exception {
        router.execute(
                "CREATE TABLE authors (id int PRIMARY KEY)",
                "CREATE TABLE books (author int REFERENCES authors)",
                "BEGIN",
                "SELECT create_distributed_table('books', 'author')",
                "SELECT create_distributed_table('authors', 'id')",
                "COMMIT");
        assertThat(router.column("SELECT keyspace FROM drover.tables WHERE table_name = 'authors'::regclass"))
                .containsExactly("books");
    }

    @Test
    void idsAreUniqueOverTheClusterAndFitJavaScriptsNumbers() throws Exception {
        distributed("tickets", "desk int, a serial, b bigint GENERATED ALWAYS AS IDENTITY, c smallserial", "desk");
        for (int desk = 0; desk < 20; desk++) {
            router.execute("INSERT INTO tickets (desk) VALUES (" + desk + ")");
        }
        assertThat(router.rows("SELECT count(DISTINCT a), count(DISTINCT b), count(DISTINCT c), min(b),"
                        + " max(b) < 2 ^ 53 FROM tickets"))
                .containsExactly(List.of("20", "20", "20", "1", "t"));
        refused("ALTER TABLE tickets ADD d serial");
        refused("ALTER SEQUENCE tickets_a_seq NO MAXVALUE");
        refused("ALTER SEQUENCE tickets_a_seq RESTART WITH 100");
    }

    @Test
    void onlyAnOwnerDistributesAndNeedsNoOtherRight() throws SQLException {
        router.execute(
                "CREATE ROLE tenant LOGIN PASSWORD 'tenant'",
                "CREATE SCHEMA tenant AUTHORIZATION tenant",
                "CREATE TABLE foreign_to_tenant (id int)",
                "GRANT ALL ON foreign_to_tenant TO tenant");
        Endpoint tenant = router.as("tenant", "tenant");
        fails(tenant, "42501", "SELECT create_distributed_table('foreign_to_tenant', 'id')");
        tenant.execute(
                "CREATE TABLE own (own_id int, id serial)",
                "SELECT create_distributed_table('own', 'own_id')",
                "CREATE TABLE hidden (own_id int)",
                "INSERT INTO hidden SELECT generate_series(1, 60)",
                "ALTER TABLE hidden ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
                "SELECT create_distributed_table('hidden', 'own_id')",
                "CREATE TABLE shared (id int)",
                "INSERT INTO shared VALUES (1)",
                "SELECT create_reference_table('shared')",
                "CREATE FUNCTION tally(own_id int) RETURNS bigint LANGUAGE plpgsql AS"
                        + " 'DECLARE n bigint; BEGIN EXECUTE ''SELECT count(*) FROM own WHERE own_id = $1'' INTO n USING own_id; RETURN n; END'",
                "SELECT create_distributed_function('tally(int)', '$1')",
                "INSERT INTO own VALUES (1), (2), (3), (4)");
        assertThat(tenant.value("SELECT count(*) FROM hidden")).isEqualTo("0");
        assertThat(onEachShard("SELECT count(*) > 0 FROM tenant.hidden")).containsOnly("t");
        for (int key = 1; key <= 4; key++) {
            assertThat(tenant.value("SELECT tally(" + key + ")")).isEqualTo("1");
        }
    }
}
