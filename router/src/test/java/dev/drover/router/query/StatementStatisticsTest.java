package dev.drover.router.query;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.planner.sql.Shape;
import dev.drover.planner.sql.Source;
import dev.drover.router.query.StatementStatistics.Totals;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class StatementStatisticsTest {
    private final StatementStatistics statistics = new StatementStatistics();

    @Test
    void sumsCallsOfOneShapeWithoutTheirValues() {
        statistics.record("ann", Source.of("SELECT 1 WHERE a = 'secret'").shape(), 10, 1);
        statistics.record("ann", Source.of("SELECT 2 WHERE a = 'other'").shape(), 30, 3);

        assertThat(statistics.take()).containsExactly(new Totals("ann", "SELECT ? WHERE a = ?", 2, 1, 4, 40, 30));
        assertThat(statistics.take()).isEmpty();
    }

    @Test
    void countsShapesPastItsBoundTogether() {
        for (int i = 0; i < StatementStatistics.MAX_SHAPES + 50; i++) {
            statistics.record("ann", new Shape("SELECT c" + i), 1, 1);
        }

        List<Totals> totals = statistics.take();
        assertThat(totals).hasSize(StatementStatistics.MAX_SHAPES + 1);
        assertThat(totals).contains(new Totals("ann", StatementStatistics.OTHER_SHAPES, 50, 0, 50, 50, 1));
    }

    @Test
    void losesNoCallWhileCountsAreTaken() {
        Shape shape = new Shape("SELECT");
        CompletableFuture<Void> calling = CompletableFuture.runAsync(
                () -> IntStream.range(0, 200_000).forEach(i -> statistics.record("ann", shape, 1, 1)));
        long calls = 0;
        boolean done;
        do {
            done = calling.isDone();
            calls += statistics.take().stream().mapToLong(Totals::calls).sum();
        } while (!done);

        assertThat(calls).isEqualTo(200_000);
    }
}
