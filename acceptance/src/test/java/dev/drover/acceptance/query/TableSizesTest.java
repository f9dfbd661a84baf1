package dev.drover.acceptance.query;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.TestCluster;
import org.junit.jupiter.api.Test;

class TableSizesTest {
    private static final int SHARDS = 2;

    @Test
    void aTablesSizeCoversEveryShardAndPartition() throws Exception {
        try (TestCluster cluster = TestCluster.start(SHARDS)) {
            cluster.router()
                    .execute(
                            "CREATE TABLE \"Events\" (k int, n int) PARTITION BY RANGE (n)",
                            "CREATE TABLE early PARTITION OF \"Events\" FOR VALUES FROM (0) TO (300)",
                            "CREATE TABLE late PARTITION OF \"Events\" DEFAULT",
                            "SELECT create_distributed_table('\"Events\"', 'k')",
                            "INSERT INTO \"Events\" SELECT n, n FROM generate_series(1, 1000) n",
                            "VACUUM ANALYZE early, late");
            cluster.shard(0).execute("SELECT drover.claim_size_surveys()");
            long bytes = 0;
            for (int shard = 0; shard < SHARDS; shard++) {
                bytes += Long.parseLong(cluster.shard(shard)
                        .value("SELECT pg_total_relation_size('early') + pg_total_relation_size('late')"));
                String found = cluster.shard(shard).value("SELECT drover.survey_sizes()");
                cluster.shard(0)
                        .execute(
                                "SELECT drover.record_size_survey(id, $$%s$$, 0) FROM (SELECT id FROM drover.shard ORDER BY id OFFSET %d LIMIT 1) s"
                                        .formatted(found, shard));
            }

            assertThat(cluster.router()
                            .column("SELECT concat_ws(' ', table_name, estimated_rows, bytes) FROM drover.table_sizes"))
                    .containsExactly("\"Events\" 1000 " + bytes);
        }
    }
}
