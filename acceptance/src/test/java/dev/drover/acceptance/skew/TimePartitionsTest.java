package dev.drover.acceptance.skew;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.operations.PartitionPolicies;
import dev.drover.operations.Routine;
import dev.drover.router.Router;
import dev.drover.router.RouterConfig;
import dev.drover.router.login.DatabaseUrl;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class TimePartitionsTest {
    private TestCluster cluster;
    private Endpoint owner;

    @BeforeAll
    void start() throws Exception {
        cluster = TestCluster.start(2);
        cluster.router().execute("CREATE ROLE app LOGIN PASSWORD 'app-secret'", "GRANT CREATE ON SCHEMA public TO app");
        owner = cluster.router().as("app", "app-secret");
    }

    @AfterAll
    void stop() throws Exception {
        cluster.close();
    }

    @Test
    void partitionsAreMadePrunedAndDroppedOnEveryShard() throws Exception {
        partitioned("events", "date");
        String create = "SELECT create_time_partitions('events', '1 month', '2026-04-01', '2026-01-15')";

        assertThat(owner.value(create)).isEqualTo("t");
        assertThat(owner.value(create)).isEqualTo("f");
        assertThat(partitions("events"))
                .containsExactly(
                        "events_p2026_01 2026-01-01 2026-02-01",
                        "events_p2026_02 2026-02-01 2026-03-01",
                        "events_p2026_03 2026-03-01 2026-04-01");
        owner.execute("INSERT INTO events SELECT g, date '2026-01-01' + g FROM generate_series(0, 89) g");
        assertThat(String.join("\n", owner.column("EXPLAIN SELECT * FROM events WHERE k = 40 AND at = '2026-02-10'")))
                .containsOnlyOnce("Scan on events_p2026_02")
                .doesNotContain("events_p2026_01");

        owner.execute("CALL drop_old_time_partitions('events', '2026-03-15')");

        assertThat(partitions("events")).containsExactly("events_p2026_03 2026-03-01 2026-04-01");
        assertThat(owner.value("SELECT count(*) FROM events")).isEqualTo("31");
        assertThatThrownBy(() -> cluster.shard(1)
                        .execute("INSERT INTO events_p2026_03 SELECT g, '2026-03-02' FROM generate_series(1, 20) g"))
                .hasMessageContaining("does not own");
    }

    @Test
    void daysFollowTheSessionsZoneAndFitAroundWhatExists() throws Exception {
        partitioned("logs", "timestamptz");
        owner.execute(
                "SET timezone = 'Europe/Berlin'",
                "CREATE TABLE logs_p2026_03_28 PARTITION OF logs FOR VALUES FROM ('2026-03-30 12:00') TO ('2026-03-31')",
                "SELECT create_time_partitions('logs', '1 day', '2026-03-31 00:01', '2026-03-28 09:00')");

        assertThat(owner.column("SELECT concat_ws(' ', partition, upper(during) - lower(during))"
                        + " FROM drover.time_bounds('logs') ORDER BY during"))
                .containsExactly(
                        "logs_p2026_03_28_2 1 day",
                        "logs_p2026_03_29 23:00:00",
                        "logs_p2026_03_30 12:00:00",
                        "logs_p2026_03_28 12:00:00",
                        "logs_p2026_03_31 1 day");
    }

    @Test
    void badArgumentsAreNamedAndChangeNothing() throws Exception {
        partitioned("visits", "date");
        owner.execute("CREATE TABLE plain (at date)");

        for (List<String> call : List.of(
                List.of("'plain', '1 day', now() + '1 day'", "not partitioned by time"),
                List.of("'visits', '1 hour', now() + '1 day'", "whole number of days"),
                List.of("'visits', '-1 day', now() + '1 day'", "at least one"),
                List.of("'visits', '1 day', now() - interval '1 day'", "must be before"),
                List.of("'visits', '1 day', now() + '9 years'", "at most 1000"))) {
            assertThatThrownBy(() -> owner.execute("SELECT create_time_partitions(" + call.getFirst() + ")"))
                    .hasMessageContaining(call.getLast());
        }
        assertThat(partitions("visits")).isEmpty();
    }

    @Test
    void aPolicyMakesWhatIsAheadAndRetiresWhatIsOldAsTheOwner() throws Exception {
        partitioned("readings", "timestamp");
        cluster.shard(0).execute("GRANT EXECUTE ON FUNCTION drover.set_partition_policy TO app");
        owner.execute(
                "SELECT create_time_partitions('readings', '1 year', '2021-01-01', '2020-01-01')",
                "SELECT drover.set_partition_policy('readings', '1 year', ahead => '1 year', retain => '2 years')");
        List<String> made = partitions("readings");
        assertThat(made).hasSize(3);
        owner.execute("DROP TABLE " + made.getLast().substring(0, made.getLast().indexOf(' ')));

        DatabaseUrl catalog = DatabaseUrl.parse(cluster.shard(0).url());
        try (Router router = Router.start(RouterConfig.of(catalog));
                Routine ignored = PartitionPolicies.start(catalog, router::openSession)) {
            Await.until(() -> owner.column(listing("readings")), made.subList(1, 3));
        }

        assertThat(partitions("readings")).isEqualTo(made.subList(1, 3));
        assertThat(cluster.shard(1).column("SELECT DISTINCT tableowner FROM pg_tables WHERE tablename ~ '^readings'"))
                .containsExactly("app");
    }

    private void partitioned(String table, String type) throws SQLException {
        owner.execute(
                "CREATE TABLE " + table + " (k bigint, at " + type + ") PARTITION BY RANGE (at)",
                "SELECT create_distributed_table('" + table + "', 'k')");
    }

    /** Each with its bounds, after checking that both shards have the same. */
    private List<String> partitions(String table) throws SQLException {
        List<String> atHome = cluster.shard(0).column(listing(table));
        assertThat(cluster.shard(1).column(listing(table))).isEqualTo(atHome);
        return atHome;
    }

    private static String listing(String table) {
        return "SELECT concat_ws(' ', partition, from_value, to_value) FROM drover.time_partitions"
                + " WHERE parent_table = '" + table + "'::regclass ORDER BY from_value";
    }
}
