package dev.drover.acceptance.login;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestCluster;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.TreeSet;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** What Drover lets every role do with rights that aren't its own. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class RightsTest {
    /** -Ddrover.golden=write replaces it. */
    private static final Path REVIEWED = Path.of("src/test/resources/dev/drover/acceptance/login/rights.txt");

    private static final String DEFINERS = """
            pg_proc p JOIN pg_namespace n ON n.oid = pronamespace WHERE prosecdef AND nspname <> 'pg_catalog'""";
    private static final String GRANTED = """
            WITH granted (object, acl, owner) AS (
                SELECT 'definer ' || nspname || '.' || proname, coalesce(proacl, acldefault('f', proowner)), proowner FROM %s
                UNION ALL SELECT 'schema ' || nspname, nspacl, nspowner FROM pg_namespace WHERE nspname ~ '^drover'
                UNION ALL SELECT 'relation ' || oid::regclass, relacl, relowner FROM pg_class WHERE relnamespace::regnamespace::text ~ '^drover'
                UNION ALL SELECT 'column ' || attrelid::regclass || '.' || attname, attacl, relowner
                          FROM pg_attribute JOIN pg_class c ON c.oid = attrelid WHERE relnamespace::regnamespace::text ~ '^drover')
            SELECT format('%%s: %%s to %%s', regexp_replace(object, '_[0-9]+$', '_N'), string_agg(DISTINCT privilege_type, ', '),
                          coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'))
            FROM granted, aclexplode(acl) WHERE grantee <> owner GROUP BY object, grantee""".formatted(DEFINERS);

    private TestCluster cluster;
    private Endpoint app;

    @BeforeAll
    void start() throws Exception {
        cluster = TestCluster.start(2);
        cluster.router().execute("CREATE ROLE app LOGIN PASSWORD 'app-secret'", "GRANT CREATE ON SCHEMA public TO app");
        app = cluster.router().as("app", "app-secret");
        app.execute(
                "CREATE TABLE users (id bigserial PRIMARY KEY, tenant int NOT NULL, email text UNIQUE)",
                "SELECT create_distributed_table('users', 'tenant')",
                "CREATE TABLE plans (name text PRIMARY KEY)",
                "SELECT create_reference_table('plans')");
    }

    @AfterAll
    void stop() throws Exception {
        cluster.close();
    }

    @Test
    void everyGrantHasBeenReviewed() throws Exception {
        TreeSet<String> granted = new TreeSet<>(cluster.shard(0).column(GRANTED));
        granted.addAll(cluster.shard(1).column(GRANTED));
        if ("write".equals(System.getProperty("drover.golden"))) {
            Files.write(REVIEWED, granted);
        }
        assertThat(granted).as("""
                        Before a line goes into %s, see that any role may have it. A definer must check its caller, take no \
                        SQL from it, and run no code of a table's owner. A relation must show no user's rows and no secret""", REVIEWED).hasSameElementsAs(Files.readAllLines(REVIEWED));
    }

    @Test
    void noDefinerDependsOnItsCallersSettings() throws SQLException {
        for (Endpoint shard : List.of(cluster.shard(0), cluster.shard(1))) {
            assertThat(
                            shard.column(
                                    "SELECT proname FROM " + DEFINERS
                                            + " AND prosqlbody IS NULL AND ('search_path=pg_catalog, pg_temp' = ANY (proconfig)) IS NOT TRUE"))
                    .as("definers that look names up in the caller's search_path")
                    .isEmpty();
            assertThat(
                            shard.column(
                                    "SELECT proname FROM " + DEFINERS
                                            + " AND nspname = 'drover' AND pg_get_functiondef(p.oid) ~ 'current_setting\\((?!''[A-Za-z_]+'')'"))
                    .as("definers that read a custom setting")
                    .isEmpty();
        }
    }

    @Test
    void aTriggerFunctionOfDroversLendsNoRights() {
        assertDenied(
                cluster.shard(0).as(app.user(), app.password()),
                "CREATE TEMP TABLE own AS SELECT 1 AS n",
                "CREATE TRIGGER t BEFORE UPDATE ON own FOR EACH ROW EXECUTE FUNCTION drover.skip_stray_change()",
                "SELECT set_config('drover.stream_test_' || 'own'::regclass::oid, 'EXISTS (TABLE drover.seal_key)', false)",
                "UPDATE own SET n = 2");
    }

    @Test
    void anOwnerCannotHaveTheAdminsSessionWorkOnItsTable() throws SQLException {
        app.execute(
                "CREATE TABLE events (at date) PARTITION BY RANGE (at)",
                "SELECT drover.remove_partition_policy('events')");

        assertDenied(app, "SELECT drover.set_partition_policy('events', '1 day')");
        assertDenied(app, "SELECT drover.record_partition_policy('events', '1 day', '1 day', NULL)");
    }

    private static void assertDenied(Endpoint as, String... statements) {
        assertThatThrownBy(() -> as.execute(statements))
                .isInstanceOfSatisfying(
                        SQLException.class,
                        e -> assertThat(e.getSQLState()).as("%s", e).isEqualTo("42501"));
    }
}
