package dev.drover.acceptance.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Endpoint;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;

/** scripts/faults says what the properties mean. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class FaultsTest {
    private static final long SEED = Long.getLong("drover.seed", 1);
    private static final Duration LENGTH = Duration.ofSeconds(Long.getLong("drover.seconds", 60));
    private static final Duration PAUSE = Duration.ofMillis(Long.getLong("drover.pause", 1000));
    private static final Duration GAP = Duration.ofSeconds(Long.getLong("drover.gap", 8));
    private static final Path LOGS = Path.of(System.getProperty("drover.logs", "target/faults"));
    private static final String UNGUARDED = "SET session_replication_role = replica";

    private Fleet fleet;

    @BeforeAll
    void start() throws Exception {
        fleet = new Fleet(LOGS);
        Run.createTables(fleet.proxy(0));
    }

    @AfterAll
    void stop() throws Exception {
        fleet.close();
    }

    @Test
    @Order(1)
    void everyPromiseHolds() throws Exception {
        Run run = new Run(fleet, SEED, PAUSE);
        run.awaitRounds();
        run.startMoves();
        Verdict.log(new Nemesis(fleet, run.verdict).run(SEED, LENGTH, GAP) + " faults");
        run.awaitCutover();
        run.awaitRounds();

        assertThat(run.finish(Duration.ofMinutes(1)))
                .as(
                        "scripts/faults --seed %d --seconds %d; the logs are in %s",
                        SEED, LENGTH.toSeconds(), LOGS.toAbsolutePath())
                .isEmpty();
    }

    /** It spoils the data, and so comes last. */
    @Test
    @Order(2)
    void eachKindOfViolationIsNoticed() throws Exception {
        Endpoint router = fleet.proxy(0);
        String earlier = router.value("SELECT coalesce(max(id), 0) FROM transfer");
        Run run = new Run(fleet, SEED, PAUSE);
        run.awaitRounds();

        router.execute(
                "DELETE FROM transfer WHERE id > " + earlier, "UPDATE account SET balance = balance + 1 WHERE id = 40");
        for (Endpoint shard : fleet.shards.subList(0, 2)) {
            shard.execute(UNGUARDED, "INSERT INTO member SELECT 1000000 + %1$s, %1$s, 'twice'".formatted(shard.port()));
            shard.execute("ALTER TABLE probes DISABLE TRIGGER USER");
        }
        fleet.shards
                .getLast()
                .execute("CREATE PUBLICATION drover_forgotten", "BEGIN", "PREPARE TRANSACTION 'forgotten'");
        for (String kind : List.of("torn read", "duplicate", "two owners")) {
            Await.until(() -> run.verdict.violations().toString().contains(kind), true);
        }

        assertThat(String.join("\n", run.finish(Duration.ZERO)))
                .contains(
                        "lost write", "drover_forgotten", "prepared transaction forgotten", "what drover check found");
    }
}
