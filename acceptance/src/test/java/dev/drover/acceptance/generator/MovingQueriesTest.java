package dev.drover.acceptance.generator;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.generator.Judge.Kind;
import dev.drover.acceptance.generator.Judge.Verdict;
import dev.drover.acceptance.harness.HandMove;
import dev.drover.acceptance.harness.TestCluster;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Generated queries, while slots are held in every phase of a move. -Ddrover.queries says how many. */
class MovingQueriesTest {
    private static final long FIRST_SEED = Long.getLong("drover.seed", 1);
    private static final int QUERIES = Integer.getInteger("drover.queries", 80);

    @Test
    void noRowIsSeenTwiceOrMissed() throws Exception {
        try (TestCluster cluster = TestCluster.start(3);
                Judge judge = new Judge(
                        Tables.create(cluster.router(), cluster.oracle()), cluster.router(), cluster.oracle())) {
            for (String table : List.of("account", "label", "token")) {
                HandMove.holdEveryPhase(cluster, table);
            }
            List<String> wrong = new ArrayList<>();
            List<String> refused = new ArrayList<>();
            for (long seed = FIRST_SEED; seed < FIRST_SEED + QUERIES; seed++) {
                Verdict verdict = judge.judge(seed, Set.of());
                if (verdict.kind() == Kind.WRONG) {
                    wrong.add("-Ddrover.seed=" + seed + "\n" + verdict.report());
                } else if (verdict.kind() == Kind.REFUSED) {
                    refused.add(seed + ": " + verdict.summary());
                }
            }
            assertThat(wrong).isEmpty();
            assertThat(refused).hasSizeLessThanOrEqualTo(QUERIES / 25);
        }
    }
}
