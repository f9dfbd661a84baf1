package dev.drover.acceptance.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestServer;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.QualifiedName;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Routine;
import dev.drover.planner.schema.Trigger;
import dev.drover.planner.schema.UniqueKey;
import dev.drover.router.catalog.Catalog;
import dev.drover.router.catalog.ClusterState;
import dev.drover.router.catalog.Installer;
import dev.drover.router.catalog.Workload;
import dev.drover.router.login.DatabaseUrl;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Tag("versions")
class CatalogTest {
    private static final Workload IDLE = (epoch, relations) -> CompletableFuture.completedFuture(null);

    private TestServer homeServer;
    private TestServer otherServer;
    private Endpoint home;
    private Endpoint other;
    private DatabaseUrl url;
    private Catalog catalog;

    @BeforeAll
    void install() throws Exception {
        homeServer = TestServer.lease();
        otherServer = TestServer.lease();
        home = homeServer.createDatabase("shop");
        other = otherServer.createDatabase("shop_2");
        url = DatabaseUrl.parse(home.url());
        home.execute(
                "CREATE ROLE app LOGIN PASSWORD 'app'",
                "ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO app",
                "ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC");
        Installer.install(url, "s1");
        Installer.addShard(url, "s2", DatabaseUrl.parse(other.url()).address());
        catalog = Catalog.open(url, IDLE);
    }

    @AfterAll
    void stop() throws Exception {
        catalog.close();
        homeServer.close();
        otherServer.close();
    }

    @Test
    void readsDefinitions() throws Exception {
        home.execute(
                "CREATE TABLE parts (id serial PRIMARY KEY, name varchar(9) COLLATE \"C\" CHECK (name <> ''))",
                "CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END'",
                "CREATE TRIGGER stamp BEFORE UPDATE OF name ON parts FOR EACH ROW EXECUTE FUNCTION stamp()",
                "CREATE FUNCTION add(a int, b int DEFAULT 1, OUT c int) LANGUAGE sql RETURN a + b");
        ClusterState state = catalog.refresh();

        Relation parts = relation(state, "parts");
        assertThat(parts.columns()).extracting(Column::typeSql).containsExactly("integer", "character varying(9)");
        assertThat(parts.columns().getFirst().defaultSql()).isEqualTo("nextval('public.parts_id_seq'::regclass)");
        assertThat(parts.columns().getLast().collationSql()).isEqualTo("pg_catalog.\"C\"");
        assertThat(parts.constraints().uniqueKeys())
                .containsExactly(new UniqueKey("parts_pkey", List.of("id"), true, false, false));
        assertThat(parts.behavior().triggers())
                .flatExtracting(Trigger::updateColumns)
                .containsExactly("name");
        Routine add =
                state.schema().routines(new QualifiedName("public", "add")).getFirst();
        assertThat(add.parameters()).extracting(Routine.Parameter::hasDefault).containsExactly(false, true);
        assertThat(state.schema().routines(new QualifiedName("pg_catalog", "sum")))
                .isNotEmpty();
        assertThat(state.verifier(TestServer.ADMIN).orElseThrow().unlock(TestServer.PASSWORD))
                .isPresent();
        assertThat(catalog.refresh().schema()).isSameAs(state.schema());
    }

    @Test
    void noticesDdlOnTheHomeShardAndRereadsWhatNamesARenamedTable() throws Exception {
        home.execute("CREATE TABLE before (a int)", "CREATE VIEW over_it AS SELECT a FROM before");
        catalog.refresh();
        home.execute("ALTER TABLE before RENAME TO after");

        ClusterState state = awaitState(s -> s.schema().relation(new QualifiedName("public", "after")) != null);
        assertThat(Objects.requireNonNull(relation(state, "over_it").view()).definition())
                .contains("public.after");
    }

    @Test
    void aLockedTableDelaysOnlyItsOwnViews() throws Exception {
        try (Connection locker = home.connect()) {
            Sql.execute(locker, "CREATE TABLE busy (a int); CREATE VIEW on_busy AS TABLE busy", "BEGIN", "LOCK busy");
            try (Catalog late = Catalog.open(url, IDLE)) {
                assertThat(late.current().changing())
                        .containsExactly(relation(late.current(), "on_busy").oid());
                Sql.execute(locker, "COMMIT");
                assertThat(late.refresh().changing()).isEmpty();
            }
        }
    }

    @Test
    void translatesEachShardsOids() throws Exception {
        String create = "CREATE TYPE mood AS ENUM ('fine')";
        home.execute(create);
        other.execute(create);
        String query = "SELECT 'mood'::regtype::oid";

        ClusterState state = catalog.refresh();
        int onShard = Integer.parseInt(other.column(query).getFirst());
        assertThat(state.oids(state.map().shards().getLast()).toHome(onShard))
                .asString()
                .isEqualTo(home.value(query));
    }

    @Test
    void anAnnouncementWaitsForOlderStatementsAndEndsWithItsTransaction() throws Exception {
        home.execute("CREATE TABLE announced (a int)", "CREATE VIEW on_announced AS TABLE announced");
        ClusterState state = catalog.refresh();
        int table = relation(state, "announced").oid();
        CompletableFuture<Void> statement = new CompletableFuture<>();
        try (Catalog busy = Catalog.open(url, (epoch, relations) -> statement);
                Connection changer = home.connect()) {
            Sql.execute(changer, "BEGIN");
            String transaction =
                    Sql.column(changer, "SELECT pg_current_xact_id()").getFirst();
            long epoch = catalog.epochs().announce(transaction, Set.of(table));

            assertThat(busy.current().changing())
                    .containsExactlyInAnyOrder(
                            table, relation(state, "on_announced").oid());
            assertThat(catalog.epochs().awaitDrained(epoch, Duration.ZERO)).isFalse();
            statement.complete(null);
            assertThat(catalog.epochs().awaitDrained(epoch, Duration.ofMinutes(1)))
                    .isTrue();
        }
        assertThat(awaitState(s -> s.changing().isEmpty()).changing()).isEmpty();
    }

    @Test
    void aSilentRouterHasItsConnectionsEnded() throws Exception {
        Shard shard = catalog.current().map().shards().getLast();
        try (Connection itsOwn = other.connect();
                Connection healthy = other.connect()) {
            String id = "'00000000-0000-0000-0000-000000000001'";
            home.execute("INSERT INTO drover.router (id, pid) VALUES (drover.router_id(" + id + "), 0)");
            Sql.execute(itsOwn, "SELECT drover.register_backend(" + id + ", 0, pg_backend_pid())");
            int pid = Integer.parseInt(
                    Sql.column(healthy, "SELECT pg_backend_pid()").getFirst());
            catalog.register(shard, pid).get();

            catalog.epochs().publish();

            assertThatThrownBy(() -> Sql.execute(itsOwn, "SELECT pg_sleep(60)")).isInstanceOf(SQLException.class);
            assertThat(Sql.column(healthy, "SELECT id = drover.router_id(" + id + ") FROM drover.barred_router"))
                    .containsExactly("t");
            assertThat(home.column("SELECT id FROM drover.router"))
                    .containsExactly(catalog.routerId().toString());
        }
    }

    @Test
    void keepsItsStateWhileTheHomeShardIsDownAndThenGoesOn() throws Exception {
        ClusterState before = catalog.refresh();
        homeServer.stop();
        assertThat(catalog.current().schema()).isSameAs(before.schema());
        homeServer.start();
        home.execute("CREATE TABLE after_restart (a int)");
        awaitState(s -> s.schema().relation(new QualifiedName("public", "after_restart")) != null);
    }

    @Test
    void anOrdinaryRoleReadsTheViewsButNoSecretWhateverTheDefaultPrivileges() throws Exception {
        Endpoint app = home.as("app", "app");
        assertThat(app.column("SELECT name FROM drover.shards WHERE drover.is_home() ORDER BY 1"))
                .containsExactly("s1", "s2");
        for (String sql : List.of(
                "TABLE drover.login",
                "TABLE drover.cluster",
                "TABLE drover.seal_key",
                "SELECT drover.set_verifier('admin', 'x')",
                "SELECT drover.record_verifier('admin', 'x', 'y')",
                "SELECT drover.voucher_for('1', 'admin', 'x')")) {
            assertThatThrownBy(() -> app.execute(sql)).as(sql).hasMessageContaining("permission denied");
        }
        assertThat(app.value("SELECT drover.describe_cluster()->>'verifiers'")).isEqualTo("{}");
        home.execute("CREATE TABLE granted (a int)");
        assertThat(app.rows("TABLE granted")).isEmpty();
    }

    @Test
    void refusesACatalogOfAnotherFormat() throws Exception {
        home.execute("UPDATE drover.cluster SET format = format + 1");
        try {
            assertThatThrownBy(() -> Catalog.open(url, IDLE)).hasMessageContaining("the catalog has format");
        } finally {
            home.execute("UPDATE drover.cluster SET format = format - 1");
        }
    }

    private ClusterState awaitState(Predicate<ClusterState> wanted) throws Exception {
        ClusterState state = catalog.current();
        while (!wanted.test(state)) {
            state = catalog.changed(state).get(1, TimeUnit.MINUTES);
        }
        return state;
    }

    private static Relation relation(ClusterState state, String name) {
        return Objects.requireNonNull(state.schema().relation(new QualifiedName("public", name)), name);
    }
}
