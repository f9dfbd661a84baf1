package dev.drover.acceptance.generator;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.generator.Choices.Recipe;
import dev.drover.acceptance.generator.Judge.Kind;
import dev.drover.acceptance.generator.Judge.Verdict;
import dev.drover.acceptance.harness.TestCluster;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.EnumMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** One statement for each seed from -Ddrover.seed on. scripts/compare-queries makes a long run. */
class GeneratedQueriesTest {
    private static final long FIRST_SEED = Long.getLong("drover.seed", 1);
    private static final int SHRUNK_OF_EACH_KIND = Integer.getInteger("drover.examples", 2);
    private static final int PROGRESS_EVERY = 1_000;

    private static TestCluster cluster;
    private static Tables tables;

    private final Map<Kind, Integer> totals = new EnumMap<>(Kind.class);
    private final Map<String, Integer> causes = new TreeMap<>();

    @BeforeAll
    static void start() throws Exception {
        cluster = TestCluster.start(3);
        tables = Tables.create(cluster.router(), cluster.oracle());
    }

    @AfterAll
    static void stop() throws Exception {
        cluster.close();
    }

    @Test
    void queries() throws Exception {
        compare(Integer.getInteger("drover.queries", 150), recipe -> Trial.query(recipe, tables));
    }

    @Test
    void writes() throws Exception {
        compare(Integer.getInteger("drover.writes", 120), recipe -> Trial.write(recipe, tables));
    }

    private void compare(int count, Function<Recipe, Trial> trials) throws Exception {
        int withRows;
        try (Judge judge = new Judge(trials, cluster.router(), cluster.oracle())) {
            for (int done = 1; done <= count; done++) {
                judge(judge, FIRST_SEED + done - 1);
                if (done % PROGRESS_EVERY == 0) {
                    System.out.println(LocalTime.now(ZoneOffset.UTC).withNano(0) + " " + done + " done: " + totals);
                }
            }
            withRows = judge.withRows();
        }
        causes.forEach((cause, times) -> System.out.printf("%7d %s%n", times, cause));
        System.out.printf(
                "%d statements: %d wrong, %.2f%% refused, %.2f%% rejected by PostgreSQL too%n",
                count, totals.getOrDefault(Kind.WRONG, 0), percent(Kind.REFUSED), percent(Kind.INVALID));
        assertThat(totals).as("the output shows each with its seed").doesNotContainKey(Kind.WRONG);
        assertThat(percent(Kind.REFUSED)).isLessThan(2);
        assertThat(percent(Kind.INVALID)).isLessThan(5);
        assertThat(withRows).as("statements that returned or changed rows").isGreaterThanOrEqualTo(count / 2);
    }

    private void judge(Judge judge, long seed) throws Exception {
        Verdict verdict = judge.judge(seed, Set.of());
        totals.merge(verdict.kind(), 1, Integer::sum);
        String cause = verdict.kind() + " " + verdict.summary();
        boolean isNew = verdict.kind() != Kind.RIGHT && causes.merge(cause, 1, Integer::sum) <= SHRUNK_OF_EACH_KIND;
        if (verdict.kind() == Kind.WRONG || (verdict.kind() == Kind.REFUSED && isNew)) {
            // Each try at shrinking a slow query would wait for its timeout.
            Verdict shown = isNew && !verdict.summary().startsWith("57014") ? judge.shrink(seed, verdict) : verdict;
            System.out.printf("%s, -Ddrover.seed=%d%n%s%n%n", cause, seed, shown.report());
        }
    }

    private double percent(Kind kind) {
        return 100.0
                * totals.getOrDefault(kind, 0)
                / totals.values().stream().mapToInt(Integer::intValue).sum();
    }
}
