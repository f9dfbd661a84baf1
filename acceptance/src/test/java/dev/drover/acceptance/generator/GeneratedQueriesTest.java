package dev.drover.acceptance.generator;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.generator.Judge.Kind;
import dev.drover.acceptance.generator.Judge.Verdict;
import dev.drover.acceptance.harness.TestCluster;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.EnumMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

/** One query for each seed from -Ddrover.seed on, -Ddrover.queries in all. scripts/compare-queries makes a long run. */
class GeneratedQueriesTest {
    private static final long FIRST_SEED = Long.getLong("drover.seed", 1);
    private static final int QUERIES = Integer.getInteger("drover.queries", 300);
    private static final int SHRUNK_OF_EACH_KIND = Integer.getInteger("drover.examples", 2);
    private static final int PROGRESS_EVERY = 1_000;

    private final Map<Kind, Integer> totals = new EnumMap<>(Kind.class);
    private final Map<String, Integer> causes = new TreeMap<>();

    @Test
    void noAnswerIsWrongAndFewAreRefused() throws Exception {
        try (TestCluster cluster = TestCluster.start(3);
                Judge judge = new Judge(
                        Tables.create(cluster.router(), cluster.oracle()), cluster.router(), cluster.oracle())) {
            for (int done = 1; done <= QUERIES; done++) {
                long seed = FIRST_SEED + done - 1;
                Verdict verdict = judge.judge(seed, Set.of());
                totals.merge(verdict.kind(), 1, Integer::sum);
                String cause = verdict.kind() + " " + verdict.summary();
                int alike = verdict.kind() == Kind.RIGHT ? 0 : causes.merge(cause, 1, Integer::sum);
                if (verdict.kind() == Kind.WRONG || (verdict.kind() == Kind.REFUSED && alike <= SHRUNK_OF_EACH_KIND)) {
                    // Each try at shrinking a slow query would wait for its timeout.
                    boolean shrink =
                            alike <= SHRUNK_OF_EACH_KIND && !verdict.summary().startsWith("57014");
                    Verdict shown = shrink ? judge.shrink(seed, verdict) : verdict;
                    System.out.printf("%s, -Ddrover.seed=%d%n%s%n%n", cause, seed, shown.report());
                }
                if (done % PROGRESS_EVERY == 0) {
                    System.out.println(LocalTime.now(ZoneOffset.UTC).withNano(0) + " " + done + " queries: " + totals);
                }
            }
        }
        causes.forEach((cause, count) -> System.out.printf("%7d %s%n", count, cause));
        System.out.printf(
                "%d queries: %d wrong, %.2f%% refused, %.2f%% rejected by PostgreSQL too%n",
                QUERIES, totals.getOrDefault(Kind.WRONG, 0), percent(Kind.REFUSED), percent(Kind.INVALID));
        assertThat(totals).as("the output shows each with its seed").doesNotContainKey(Kind.WRONG);
        assertThat(percent(Kind.REFUSED)).isLessThan(2);
        assertThat(percent(Kind.INVALID)).isLessThan(5);
    }

    private double percent(Kind kind) {
        return 100.0 * totals.getOrDefault(kind, 0) / QUERIES;
    }
}
