package dev.drover.acceptance.query;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.TestCluster;
import dev.drover.acceptance.tpch.Tpch;
import java.sql.Connection;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class TpchTest {
    /** The smallest scale at which every query has rows to show. */
    private static final double SCALE = 0.01;

    private static TestCluster cluster;

    @BeforeAll
    static void load() throws Exception {
        cluster = TestCluster.start(2);
        try (Connection router = cluster.router().connect();
                Connection oracle = cluster.oracle().connect()) {
            Tpch.load(router, SCALE, true);
            Tpch.load(oracle, SCALE, false);
        }
    }

    @AfterAll
    static void stop() throws Exception {
        cluster.close();
    }

    static IntStream numbers() {
        return IntStream.rangeClosed(1, Tpch.QUERY_COUNT);
    }

    @ParameterizedTest
    @MethodSource("numbers")
    void answersAsOnePostgresDoes(int number) throws Exception {
        String query = Tpch.query(number);
        assertThat(cluster.router().rows(query))
                .isNotEmpty()
                .isEqualTo(cluster.oracle().rows(query));
    }
}
