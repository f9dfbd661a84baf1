package dev.drover.acceptance.differential;

import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.drover.acceptance.harness.HandPlacement;
import dev.drover.acceptance.harness.TestCluster;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;

/** The cases, with the keys that they use most in slots of their own, the whale split, and the stock in ranges. */
class PlacedCasesTest {
    private static final Pattern QUICK = Pattern.compile("view|merge|copy-to|scope|limit-drops");
    private static final Pattern PICKED = Pattern.compile(System.getProperty("drover.cases", ""));

    /** These steps expect the foreign key from orders to customers, which a split rules out. */
    private static final Pattern NEEDS_FOREIGN_KEY =
            Pattern.compile("INTO orders VALUES \\(5000,|FROM customers WHERE customer_id > 188");

    private TestCluster cluster;

    @BeforeEach
    void start() throws Exception {
        cluster = TestCluster.start(3);
        cluster.loadShop();
        cluster.onBoth("ALTER TABLE orders DROP CONSTRAINT orders_customer_id_fkey");
    }

    @AfterEach
    void stop() throws Exception {
        cluster.close();
    }

    @TestFactory
    Stream<DynamicTest> aSampleInMoves() throws Exception {
        return cases(true, QUICK, Protocol.EXTENDED_BINARY);
    }

    @TestFactory
    @Tag("soak")
    Stream<DynamicTest> everyCaseAtRest() throws Exception {
        return cases(false, PICKED, Protocol.EXTENDED_BINARY);
    }

    @TestFactory
    @Tag("soak")
    Stream<DynamicTest> everyCaseInMoves() throws Exception {
        return cases(true, PICKED, Protocol.SIMPLE);
    }

    private Stream<DynamicTest> cases(boolean inMoves, Pattern picked, Protocol protocol) throws Exception {
        HandPlacement placement = new HandPlacement(cluster, inMoves);
        placement.range("stock", "product_id", "{5,20,35}");
        placement.isolate("customers", "17", "2", "3");
        placement.split("customers", "1", "{orders.order_id,order_items.order_id}");
        List<String> notBuilt = new ArrayList<>(DifferentialTest.notBuilt());
        // It locks the rows of a join that no shard can make alone any more.
        notBuilt.add("query-locking-reads");
        return DifferentialTest.cases().stream()
                .filter(subject -> picked.matcher(subject.name()).find())
                .map(subject -> new Case(
                        subject.name(),
                        subject.steps().stream()
                                .filter(step ->
                                        !NEEDS_FOREIGN_KEY.matcher(step.sql()).find())
                                .toList()))
                .map(subject -> dynamicTest(
                        subject.name(),
                        () -> DifferentialTest.check(cluster, subject, protocol, notBuilt.contains(subject.name()))));
    }
}
