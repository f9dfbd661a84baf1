package dev.drover.acceptance.differential;

import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.drover.acceptance.harness.HandMove;
import dev.drover.acceptance.harness.TestCluster;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;

/** The cases, while the shop's slots are held in every phase of a move and shards hold stale copies of its rows. */
class MovingCasesTest {
    private static final Pattern QUICK = Pattern.compile("^move-|view|cursor|merge|copy-to|lock|refresh");

    private static TestCluster cluster;

    @BeforeAll
    static void startMoves() throws Exception {
        cluster = TestCluster.start(3);
        cluster.loadShop();
        HandMove.holdEveryPhase(cluster, "customers");
        HandMove.holdEveryPhase(cluster, "stock");
    }

    @AfterAll
    static void stop() throws Exception {
        cluster.close();
    }

    @TestFactory
    Stream<DynamicTest> eachKindOfStatementIsFiltered() throws Exception {
        return cases(QUICK, Protocol.EXTENDED_BINARY);
    }

    @TestFactory
    @Tag("soak")
    Stream<DynamicTest> everyCaseAnswersAsOnePostgresDoes() throws Exception {
        return cases(Pattern.compile(System.getProperty("drover.cases", "")), Protocol.SIMPLE);
    }

    private static Stream<DynamicTest> cases(Pattern picked, Protocol protocol) throws Exception {
        List<String> notBuilt = DifferentialTest.notBuilt();
        return DifferentialTest.cases().stream()
                .filter(subject -> picked.matcher(subject.name()).find())
                .map(subject -> dynamicTest(
                        subject.name(),
                        () -> DifferentialTest.check(cluster, subject, protocol, notBuilt.contains(subject.name()))));
    }
}
