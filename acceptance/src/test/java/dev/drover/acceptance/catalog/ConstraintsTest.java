package dev.drover.acceptance.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/** Unique indexes and foreign keys that lack the shard key. The differential cases have what one client can see. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class ConstraintsTest extends WithGlobalIndexes {
    @Test
    @Order(1)
    void theKeyspacesOfIndexesLeaveTheOnlyDeclaredOneTheDefault() throws Exception {
        distributed("scoped", USERS, "tenant");
        router.execute(
                "CREATE FUNCTION of_one(k bigint) RETURNS bigint LANGUAGE sql RETURN (SELECT count(*) FROM scoped)",
                "SELECT create_distributed_function('of_one(bigint)', '$1')",
                "INSERT INTO scoped (tenant, email) VALUES (1, 'a'), (2, 'b')");
        try (Connection client = router.connect()) {
            Sql.execute(client, "SET drover.key = '2'", "INSERT INTO scoped (tenant, email) VALUES (2, 'c')");
            assertThat(Sql.column(client, "SELECT email FROM scoped")).containsExactlyInAnyOrder("b", "c");
            assertThat(codeOf(client, "INSERT INTO scoped (tenant, email) VALUES (2, 'a')"))
                    .isEqualTo("23505");
        }
    }

    @Test
    void aDuplicateIsReportedAsPostgresReportsIt() throws Exception {
        distributed("told", "tenant int NOT NULL, a text, b boolean, c float8", "tenant");
        int atHome = tenantOn("told", 0);
        router.execute(
                "CREATE UNIQUE INDEX told_once ON told (lower(a), b, c) NULLS NOT DISTINCT",
                "INSERT INTO told VALUES (" + atHome + ", 'Ünï', true)");
        String again = "INSERT INTO told VALUES (%d, 'ÜNï', true)";

        SQLException own = fails(router, "23505", again.formatted(atHome));
        for (int shard = 1; shard < SHARDS; shard++) {
            SQLException global = fails(router, "23505", again.formatted(tenantOn("told", shard)));
            assertThat(global.getMessage()).isEqualTo(own.getMessage());
            assertThat(told(global)).isEqualTo(told(own));
        }
    }

    @Test
    void anIdFromTheSequenceNeedsNoOtherShardAndIsStillUnique() throws Exception {
        distributed("local", "id bigserial PRIMARY KEY, small serial UNIQUE, tenant int NOT NULL", "tenant");
        int tenant = tenantOn("local", 1);
        String entries = router.value(
                "SELECT string_agg(entries::text, ',') FROM drover.global_indexes WHERE table_name = 'local'::regclass");
        try (Connection client = impatient();
                PreparedStatement insert = client.prepareStatement("INSERT INTO local (tenant) VALUES (?)")) {
            Work writes = () -> {
                for (int i = 0; i < 6; i++) {
                    insert.setInt(1, tenant);
                    insert.execute();
                }
                String id = cluster.shard(1).value("SELECT max(id) FROM local");
                assertThat(Sql.column(client, "SELECT tenant FROM local WHERE id = " + id))
                        .containsExactly("" + tenant);
                assertThat(Sql.column(client, "DELETE FROM local WHERE id = " + id + " RETURNING 1"))
                        .hasSize(1);
            };
            // PostgreSQL describes a new shape on whichever shard.
            writes.run();
            whileLocked(entries + ", local", List.of(0, 2), writes);

            // Once a shape has long stayed on one shard, its COMMIT goes right behind it.
            String explicit = "INSERT INTO local (id, tenant) VALUES (%d, " + tenant + ")";
            long last = Long.parseLong(Objects.requireNonNull(router.value("SELECT max(id) FROM local")));
            for (int i = 10; i < 20; i++) {
                Sql.execute(client, explicit.formatted(last + i));
            }
            Sql.execute(client, explicit.formatted(1));
            fails(router, "23505", "INSERT INTO local (tenant) VALUES (" + tenantOn("local", 0) + ")");
            fails(
                    router,
                    "23505",
                    "INSERT INTO local (id, tenant) VALUES (" + last + ", " + tenantOn("local", 2) + ")");
        }
        assertThat(router.value("SELECT count(*) FROM local")).isEqualTo("21");
        assertIndexesMatch("local", 2);
    }

    @Test
    void lookUpsAndJoinsOnIdsGoToOneShard() throws Exception {
        distributed("buyers", "id uuid PRIMARY KEY, tenant int NOT NULL, email varchar(30), gone date", "tenant");
        distributed("carts", "id int PRIMARY KEY, tenant int NOT NULL, buyer uuid REFERENCES buyers", "tenant");
        int tenant = tenantOn("buyers", 2);
        String id = "'5b1f0f5e-0000-4000-8000-000000000001'";
        router.execute(
                "CREATE UNIQUE INDEX ON buyers (lower(email)) WHERE gone IS NULL",
                "INSERT INTO buyers VALUES (" + id + ", " + tenant + ", 'Ann')",
                "INSERT INTO carts VALUES (1, " + tenant + ", " + id + ")");
        try (Connection client = impatient()) {
            for (String query : List.of(
                    "SELECT tenant FROM buyers WHERE id = " + id,
                    "SELECT tenant FROM buyers WHERE lower(email) = lower('ANN') AND gone IS NULL",
                    "SELECT tenant FROM carts WHERE buyer = " + id,
                    "SELECT b.tenant FROM carts c LEFT JOIN buyers b ON b.id = c.buyer WHERE c.id = 1",
                    "SELECT b.tenant FROM carts c JOIN buyers b ON b.id = c.buyer WHERE c.tenant = " + tenant,
                    "UPDATE buyers SET tenant = " + tenant + ", gone = NULL WHERE id = " + id + " RETURNING tenant",
                    "UPDATE buyers SET email = 'ann' WHERE id = " + id + " RETURNING tenant")) {
                // PostgreSQL describes a new shape on whichever shard.
                Sql.column(client, query);
                whileLocked(
                        "buyers, carts",
                        List.of(0, 1),
                        () -> assertThat(Sql.column(client, query)).as(query).containsExactly("" + tenant));
            }
        }
        assertThat(router.column("EXPLAIN SELECT c.id FROM carts c JOIN buyers b ON b.id = c.buyer")
                        .getFirst())
                .contains("Scatter");
    }

    @Test
    void parentAndChildMustShareTheirKey() throws Exception {
        distributed("parents", "id int PRIMARY KEY, tenant int NOT NULL", "tenant");
        router.execute(
                "CREATE TABLE grandparents (id int PRIMARY KEY)",
                "CREATE TABLE children (tenant int, parent int REFERENCES parents, elder int REFERENCES grandparents)",
                "SELECT create_distributed_table('children', 'tenant')");
        refused("INSERT INTO children VALUES (1)");
        router.execute("SELECT create_reference_table('grandparents')");
        List<String> neighbours = router.column(
                "SELECT n FROM generate_series(1, 40) n, drover.locate('parents', n) WHERE shard = 's2' LIMIT 2");
        router.execute(
                "INSERT INTO parents VALUES (1, " + neighbours.get(0) + ")",
                "INSERT INTO children VALUES (" + neighbours.get(0) + ", 1)");

        for (String other : List.of(neighbours.get(1), "" + tenantOn("parents", 0))) {
            fails(router, "23503", "INSERT INTO children VALUES (" + other + ", 1)");
            fails(router, "23503", "UPDATE children SET tenant = " + other);
            fails(router, "23503", "UPDATE parents SET tenant = " + other);
        }
        router.execute("DROP TABLE children");
        assertThat(onEachShard("SELECT count(*) FROM pg_index WHERE indrelid = 'parents'::regclass"))
                .containsOnly("1");
    }

    @Test
    void codeThatDefersAForeignKeyMustDeferItsTwin() throws Exception {
        distributed("hens", "id int PRIMARY KEY, tenant int NOT NULL", "tenant");
        distributed("eggs", "tenant int, hen int CONSTRAINT laid REFERENCES hens DEFERRABLE", "tenant");
        String lay = """
                CREATE OR REPLACE PROCEDURE lay(key int) LANGUAGE plpgsql AS $$ BEGIN
                    SET CONSTRAINTS %s DEFERRED; INSERT INTO eggs VALUES (key, key); INSERT INTO hens VALUES (key, key);
                END $$""";
        router.execute(lay.formatted("laid"));
        assertThat(fails(router, "0A000", "CALL lay(1)").getMessage()).contains("procedure lay", "ALL DEFERRED");
        router.execute(lay.formatted("ALL"), "CALL lay(1)", lay.formatted("laid, laid_drover"), "CALL lay(2)");
        assertThat(router.value("SELECT count(*) FROM eggs")).isEqualTo("2");
        router.execute("DROP PROCEDURE lay", "DROP TABLE eggs, hens");
    }

    @Test
    void codeThatSetsConstraintsKeepsItsTransactionOnOneShard() throws Exception {
        distributed("nests", "tenant int, n int, UNIQUE (tenant, n) DEFERRABLE", "tenant");
        router.execute(
                "CREATE PROCEDURE relax(key int) LANGUAGE plpgsql AS"
                        + " 'BEGIN SET CONSTRAINTS ALL DEFERRED; INSERT INTO nests VALUES (key, 0); END'",
                "CREATE PROCEDURE verify(key int) LANGUAGE plpgsql AS"
                        + " 'BEGIN DELETE FROM nests WHERE tenant = key; SET CONSTRAINTS ALL IMMEDIATE; END'");
        String everywhere = "INSERT INTO nests SELECT generate_series(1, 20), 1";
        router.execute(
                "BEGIN", "CALL relax(1)", "INSERT INTO nests VALUES (1, 0)", "TABLE nests", "CALL verify(1)", "COMMIT");
        router.execute("BEGIN", everywhere, "CALL relax(1)", "SET CONSTRAINTS ALL DEFERRED", everywhere, "ROLLBACK");
        assertThat(fails(router, "0A000", "BEGIN; CALL relax(1); " + everywhere).getMessage())
                .contains("SET CONSTRAINTS");
        refused("BEGIN; " + everywhere + "; CALL verify(1)");
        refused("CALL relax(1); " + everywhere);
        distributed("twigs", "tenant int", "tenant");
        router.execute(
                "BEGIN",
                "CALL relax(1)",
                "INSERT INTO twigs SELECT generate_series(1, 20)",
                "CALL verify(1)",
                "COMMIT");
        router.execute("DROP PROCEDURE relax, verify", "DROP TABLE nests, twigs");
    }

    @Test
    void codeThatSaysImmediateOnAShardStillCannotCommitWhatNoRouterCarried() throws Exception {
        distributed("guests", "tenant int NOT NULL, email text UNIQUE", "tenant");
        router.execute("CREATE TABLE rooms (n int)", "SELECT create_reference_table('rooms')");
        String guests = "guests SELECT " + tenantOn("guests", 0) + ", generate_series(1, 30)";
        for (String rows : List.of(guests, "rooms VALUES (1)")) {
            String block = "DO 'BEGIN INSERT INTO " + rows + "; SET CONSTRAINTS ALL IMMEDIATE; END'";
            assertThat(fails(cluster.shard(0), "0A000", block).getMessage()).contains("no router carried");
        }
        router.execute("DROP TABLE guests, rooms");
    }

    @Test
    void codeThatCommitsIsRefusedWhereAnotherShardMustFollow() throws Exception {
        distributed("joiners", USERS, "tenant");
        router.execute("CREATE TABLE tiers (n int)", "SELECT create_reference_table('tiers')");
        refused("DO $$ BEGIN INSERT INTO tiers VALUES (1); COMMIT; END $$");
        refused(
                "DO $$ BEGIN INSERT INTO joiners (tenant, email) SELECT 1, 'j' || n FROM generate_series(1, 20) n; COMMIT; END $$");
        assertThat(router.value("SELECT (SELECT count(*) FROM tiers) + count(*) FROM joiners"))
                .isEqualTo("0");
    }

    @Test
    void aDirectWriterKeepsAnIndexTrueOrIsRefused() throws Exception {
        distributed("direct", USERS, "tenant");
        List<String> codes = new ArrayList<>();
        try (Connection shard = cluster.shard(1).connect()) {
            String insert = "INSERT INTO direct (tenant, email) VALUES (" + tenantOn("direct", 1) + ", 'e%d')";
            for (int i = 0; i < 12; i++) {
                codes.add(codeOf(shard, insert.formatted(i)));
            }
        }
        assertThat(codes).containsOnly("", "0A000");
        assertThat(router.column("SELECT id FROM direct")).hasSize(Collections.frequency(codes, ""));
        assertIndexesMatch("direct", 2);

        router.execute("DELETE FROM " + entriesOf("direct_pkey"));
        assertThat(differences("direct_pkey")).isNotEmpty().containsOnly("row without entry");
    }

    @Test
    void entriesFollowTriggersAndCannotBeSwitchedOff() throws Exception {
        distributed("nested", USERS, "tenant");
        router.execute(
                """
                CREATE FUNCTION rename_twice() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                    UPDATE nested SET email = email || '+' WHERE tenant = NEW.tenant; RETURN NULL; END $$""",
                "CREATE TRIGGER at_once AFTER INSERT ON nested FOR EACH ROW EXECUTE FUNCTION rename_twice()",
                "CREATE CONSTRAINT TRIGGER later AFTER INSERT ON nested INITIALLY DEFERRED"
                        + " FOR EACH ROW EXECUTE FUNCTION rename_twice()",
                "INSERT INTO nested (tenant, email) SELECT n, n FROM generate_series(1, 9) n",
                "ALTER TABLE nested DISABLE TRIGGER USER",
                "INSERT INTO nested (tenant, email) SELECT n, n FROM generate_series(1, 9) n");
        assertThat(router.column("SELECT email FROM nested WHERE tenant = 1")).containsExactlyInAnyOrder("1++", "1");
        assertIndexesMatch("nested", 2);
        refused("SET session_replication_role = replica", "DELETE FROM nested WHERE tenant = 1");
    }

    @Test
    void anOrdinaryRoleNeitherReadsNorForgesEntries() throws Exception {
        router.execute(
                "CREATE ROLE keeper LOGIN PASSWORD 'k'",
                "CREATE ROLE visitor LOGIN PASSWORD 'v'",
                "GRANT CREATE ON SCHEMA public TO keeper");
        Endpoint keeper = router.as("keeper", "k");
        Endpoint visitor = router.as("visitor", "v");
        keeper.execute(
                "ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO visitor",
                "CREATE TABLE private (tenant int, email text UNIQUE)",
                "SELECT create_distributed_table('private', 'tenant')",
                "REVOKE ALL ON private FROM visitor",
                "GRANT INSERT ON private TO visitor");
        String entries = router.value("SELECT entries FROM drover.global_indexes WHERE table_name::text = 'private'");
        String id = String.valueOf(entries).replaceAll("\\D", "");

        visitor.execute("INSERT INTO private VALUES (" + tenantOn("private", 0) + ", 'a')");
        assertThat(told(fails(visitor, "23505", "INSERT INTO private VALUES (" + tenantOn("private", 1) + ", 'a')")))
                .containsExactly("private_email_key", "private", "null", "null");
        for (String sql : List.of(
                "SELECT * FROM " + entries,
                "INSERT INTO " + entries + " VALUES (1, 1, 'b')",
                "INSERT INTO drover.index_changes (entries, change) VALUES ('" + entries + "'::regclass, -2)",
                "SELECT drover_index.apply_" + id + "('00')",
                "SELECT drover_index.open_" + id + "('00')",
                "SELECT count(*) FROM drover.take_entries()",
                "SELECT drover.trust_unique('private_email_key')")) {
            fails(visitor, "42501", sql);
        }
        assertThat(visitor.value("SELECT entry_slot FROM drover_index.find_" + id + "('a')"))
                .isNull();
        fails(keeper, "42501", "CREATE TABLE drover_index.mine ()");

        keeper.execute(
                "ALTER TABLE private ADD code int DEFAULT 1, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
                "CREATE UNIQUE INDEX at_once ON private (code)",
                "CREATE UNIQUE INDEX CONCURRENTLY online ON private (upper(email))",
                "ALTER TABLE private DISABLE ROW LEVEL SECURITY, ALTER code DROP DEFAULT");
        router.execute("ALTER TABLE private OWNER TO CURRENT_USER", "DROP OWNED BY keeper", "DROP ROLE keeper");
        visitor.execute("INSERT INTO private SELECT n, n FROM generate_series(1, 9) n");
        assertIndexesMatch("private", 3);
    }

    @Test
    void anOwnerCanTrustAnIndexAndTakeThatBack() throws Exception {
        distributed("trusted", "id uuid PRIMARY KEY DEFAULT gen_random_uuid(), tenant int", "tenant");
        String state = "SELECT state FROM drover.global_indexes WHERE table_name::text = 'trusted'";
        router.execute("SELECT drover.trust_unique('trusted_pkey')", "ALTER INDEX trusted_pkey RENAME TO trusted_id");
        assertThat(router.column(state)).containsExactly("trusted");
        cluster.shard(1)
                .execute("INSERT INTO trusted (tenant) SELECT " + tenantOn("trusted", 1)
                        + " FROM generate_series(1, 20)");

        router.execute("SELECT drover.trust_unique('trusted_id', false)");
        assertThat(router.column(state)).containsExactly("ready");
        assertIndexesMatch("trusted", 1);
    }

    private void whileLocked(String tables, List<Integer> shards, Work work) throws Exception {
        try (Connection one = cluster.shard(shards.get(0)).connect();
                Connection other = cluster.shard(shards.get(1)).connect()) {
            Sql.execute(one, "BEGIN", "LOCK " + tables);
            Sql.execute(other, "BEGIN", "LOCK " + tables);
            work.run();
        }
    }

    /** A client that fails if it needs a table that is locked. */
    private Connection impatient() throws SQLException {
        Connection connection = router.connect();
        Sql.execute(connection, "SET lock_timeout = '3s'");
        return connection;
    }

    private static List<String> told(SQLException error) {
        ServerErrorMessage fields = Objects.requireNonNull(((PSQLException) error).getServerErrorMessage());
        return List.of(
                "" + fields.getConstraint(),
                "" + fields.getTable(),
                "" + fields.getDetail(),
                "" + fields.getDatatype());
    }
}
