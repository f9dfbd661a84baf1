package dev.drover.acceptance.generator;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.generator.Judge.Kind;
import dev.drover.acceptance.generator.Judge.Verdict;
import dev.drover.acceptance.harness.HandMove;
import dev.drover.acceptance.harness.HandPlacement;
import dev.drover.acceptance.harness.TestCluster;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Generated statements, while slots are held in every phase of a move. -Ddrover.queries and -Ddrover.writes say how many. */
class MovingQueriesTest {
    private static final long FIRST_SEED = Long.getLong("drover.seed", 1);
    private static final int QUERIES = Integer.getInteger("drover.queries", 60);
    private static final int WRITES = Integer.getInteger("drover.writes", 30);

    @Test
    void noRowIsSeenTwiceOrMissed() throws Exception {
        try (TestCluster cluster = TestCluster.start(3)) {
            Tables tables = Tables.create(cluster.router(), cluster.oracle());
            for (String table : List.of("account", "label", "token")) {
                HandMove.holdEveryPhase(cluster, table);
            }
            judge(cluster, tables);
        }
    }

    @Test
    @Tag("soak")
    void norWithIsolatedKeysASplitKeyAndRangesInMoves() throws Exception {
        judgePlaced(true);
    }

    @Test
    @Tag("soak")
    void norWithThoseAtRest() throws Exception {
        judgePlaced(false);
    }

    private static void judgePlaced(boolean inMoves) throws Exception {
        try (TestCluster cluster = TestCluster.start(3)) {
            Tables tables = Tables.create(cluster.router(), cluster.oracle());
            cluster.onBoth("ALTER TABLE event ALTER id SET NOT NULL", "ALTER TABLE sparse ALTER id SET NOT NULL");
            HandPlacement placement = new HandPlacement(cluster, inMoves);
            placement.range("part", "id", "{2,5,9}");
            placement.isolate("label", "é", "it's");
            placement.isolate("account", "1", "4");
            placement.split("account", "3", "{entry.id,event.id,sparse.id}");
            judge(cluster, tables);
        }
    }

    private static void judge(TestCluster cluster, Tables tables) throws Exception {
        try (Judge queries = new Judge(recipe -> Trial.query(recipe, tables), cluster.router(), cluster.oracle());
                Judge writes = new Judge(recipe -> Trial.write(recipe, tables), cluster.router(), cluster.oracle())) {
            assertThat(refusals(queries, QUERIES)).hasSizeLessThanOrEqualTo(QUERIES / 25);
            assertThat(refusals(writes, WRITES)).hasSizeLessThanOrEqualTo(WRITES / 10);
        }
    }

    /** Fails at the first wrong answer. */
    private static List<String> refusals(Judge judge, int count) throws Exception {
        List<String> refused = new ArrayList<>();
        for (long seed = FIRST_SEED; seed < FIRST_SEED + count; seed++) {
            Verdict verdict = judge.judge(seed, Set.of());
            assertThat(verdict.kind())
                    .as("-Ddrover.seed=%d%n%s", seed, verdict.report())
                    .isNotEqualTo(Kind.WRONG);
            if (verdict.kind() == Kind.REFUSED) {
                refused.add(seed + ": " + verdict.summary());
            }
        }
        return refused;
    }
}
