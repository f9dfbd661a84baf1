package dev.drover.acceptance.placement;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.drover.acceptance.commands.Cli;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.operations.JobRunner;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.TestInstance;

/** Three shards with a job runner and the command line, and one plain PostgreSQL to compare them with. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class PlacementFixture {
    TestCluster cluster;
    private JobRunner jobs;
    Cli cli;

    @BeforeAll
    void start() throws Exception {
        cluster = TestCluster.start(3);
        jobs = Cli.runJobs(cluster.shard(0));
        cli = new Cli(cluster.router());
    }

    @AfterAll
    void stop() throws Exception {
        jobs.close();
        cluster.close();
    }

    List<Integer> rowsByShard(String from) throws SQLException {
        List<Integer> rows = new ArrayList<>();
        for (int shard = 0; shard < 3; shard++) {
            rows.add(Integer.valueOf(
                    Objects.requireNonNull(cluster.shard(shard).value("SELECT count(*) FROM " + from))));
        }
        return rows;
    }

    void assertSame(String... queries) throws SQLException {
        for (String query : queries) {
            assertThat(cluster.router().rows(query))
                    .as(query)
                    .isEqualTo(cluster.oracle().rows(query));
        }
    }

    void assertFails(Endpoint where, String sql, String state, String words) {
        assertThatExceptionOfType(SQLException.class)
                .isThrownBy(() -> where.execute(sql))
                .withMessageContaining(words)
                .matches(e -> e.getSQLState().equals(state), state);
    }
}
