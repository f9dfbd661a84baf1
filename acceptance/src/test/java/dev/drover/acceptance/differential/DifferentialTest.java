package dev.drover.acceptance.differential;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.drover.acceptance.harness.TestCluster;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;

/** Every case of every file in the folder "cases". -Ddrover.cases=REGEX picks by "name PROTOCOL". */
class DifferentialTest {
    private static TestCluster cluster;

    @BeforeAll
    static void loadTheShop() throws Exception {
        cluster = TestCluster.start(3);
        cluster.loadShop();
    }

    @AfterAll
    static void stop() throws Exception {
        cluster.close();
    }

    @TestFactory
    Stream<DynamicTest> answersAsOnePostgresDoes() throws Exception {
        return tests(true);
    }

    @TestFactory
    @Tag("soak")
    Stream<DynamicTest> andOverTheOtherProtocols() throws Exception {
        return tests(false);
    }

    /** Each case has one protocol for every run, and with -Ddrover.cases all of them. */
    private static boolean isUsual(Case subject, Protocol protocol) {
        return System.getProperty("drover.cases") != null
                || protocol
                        == List.of(Protocol.values())
                                .get(Math.floorMod(subject.name().hashCode(), Protocol.values().length));
    }

    private static Stream<DynamicTest> tests(boolean usual) throws Exception {
        List<String> notBuilt = notBuilt();
        Pattern picked = Pattern.compile(System.getProperty("drover.cases", ""));
        return cases().stream()
                .flatMap(subject -> Stream.of(Protocol.values())
                        .filter(protocol -> isUsual(subject, protocol) == usual)
                        .map(protocol -> dynamicTest(
                                subject.name() + " " + protocol,
                                () -> check(cluster, subject, protocol, notBuilt.contains(subject.name())))))
                .filter(test -> picked.matcher(test.getDisplayName()).find());
    }

    @Test
    void everyNameStandsForOneCase() throws Exception {
        assertThat(cases().stream().map(Case::name)).doesNotHaveDuplicates().containsAll(notBuilt());
    }

    static void check(TestCluster cluster, Case subject, Protocol protocol, boolean notBuilt)
            throws IOException, SQLException {
        List<String> faults = CaseRun.faults(subject, protocol, notBuilt, cluster.router(), cluster.oracle());
        assertThat(faults)
                .withFailMessage(() -> subject.name() + " " + protocol + "\n" + String.join("\n", faults))
                .isEmpty();
    }

    static List<Case> cases() throws IOException, URISyntaxException {
        List<Case> cases = new ArrayList<>();
        try (Stream<Path> files = Files.list(resource("cases"))) {
            for (Path file : files.filter(path -> path.toString().endsWith(".sql"))
                    .sorted()
                    .toList()) {
                cases.addAll(Case.parse(Files.readString(file)));
            }
        }
        return cases;
    }

    static List<String> notBuilt() throws IOException, URISyntaxException {
        return Files.readAllLines(resource("refused-or-right.txt")).stream()
                .map(line -> line.replaceFirst("#.*", "").strip())
                .filter(name -> !name.isEmpty())
                .toList();
    }

    private static Path resource(String name) throws URISyntaxException {
        return Path.of(DifferentialTest.class.getResource(name).toURI());
    }
}
