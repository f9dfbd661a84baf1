package dev.drover.acceptance.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestCluster;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.TestInstance;

/** A cluster of three shards and two routers for a whole test class. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class OnThreeShards {
    static final int SHARDS = 3;

    TestCluster cluster;
    Endpoint router;

    @BeforeAll
    void start() throws Exception {
        cluster = TestCluster.start(SHARDS, 2);
        router = cluster.router();
    }

    @AfterAll
    void stop() throws Exception {
        cluster.close();
    }

    /** The query's value on each shard, the home shard's first. */
    List<@Nullable String> onEachShard(String query) throws SQLException {
        List<@Nullable String> values = new ArrayList<>();
        for (int i = 0; i < SHARDS; i++) {
            values.add(cluster.shard(i).value(query));
        }
        return values;
    }

    void distributed(String table, String columns, String key) throws SQLException {
        router.execute(
                "CREATE TABLE " + table + " (" + columns + ")",
                "SELECT create_distributed_table('" + table + "', '" + key + "')");
    }

    static SQLException fails(Endpoint endpoint, String code, String... statements) {
        SQLException error = catchThrowableOfType(SQLException.class, () -> endpoint.execute(statements));
        assertThat((Throwable) error).as("%s fails", List.of(statements)).isNotNull();
        assertThat(error.getSQLState()).as("%s: %s", List.of(statements), error).isEqualTo(code);
        return error;
    }

    void refused(String... statements) {
        assertThat(fails(router, "0A000", statements).getMessage()).contains("Drover can't", "Hint:");
    }
}
