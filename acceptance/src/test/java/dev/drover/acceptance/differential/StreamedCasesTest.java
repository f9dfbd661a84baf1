package dev.drover.acceptance.differential;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.operations.ClusterJobs;
import dev.drover.operations.JobRunner;
import dev.drover.operations.move.PausePoint;
import dev.drover.router.login.DatabaseUrl;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.junit.jupiter.api.Test;

/** The move- cases in a real move: their rows are copied, changed while the stream runs, and read from the new owner. */
class StreamedCasesTest {
    private final CompletableFuture<Boolean> following = new CompletableFuture<>();
    private final CompletableFuture<Boolean> changed = new CompletableFuture<>();

    @Test
    void changesDuringAMoveArriveWhole() throws Exception {
        try (TestCluster cluster = TestCluster.start(3)) {
            cluster.loadShop();
            run(cluster, step -> !isChange(step) && !isCheck(step));
            DatabaseUrl catalog = DatabaseUrl.parse(cluster.shard(0).url());
            JobRunner runner =
                    JobRunner.start(catalog, new ClusterJobs(catalog, major -> Optional.empty()), this::pause);
            try (runner) {
                cluster.router().execute("SELECT drover.move_slots('customers', '0-2730', 's3')");
                following.get(1, TimeUnit.MINUTES);
                run(cluster, StreamedCasesTest::isChange);
                changed.complete(true);
                Await.until(
                        () -> cluster.router()
                                .column("SELECT DISTINCT shard FROM drover.slots WHERE keyspace = 'customers'"),
                        List.of("s3"));
                assertThat(cluster.shard(2).value("SELECT count(*) FROM bc_big"))
                        .isEqualTo("12");
                run(cluster, StreamedCasesTest::isCheck);
            } finally {
                changed.complete(true);
            }
        }
    }

    private void pause(PausePoint point) {
        if (point == PausePoint.FOLLOWING) {
            following.complete(true);
            changed.join();
        }
    }

    private static boolean isChange(Case.Step step) {
        return step.sql().startsWith("UPDATE") || step.sql().startsWith("DELETE");
    }

    private static boolean isCheck(Case.Step step) {
        return step.sql().startsWith("SELECT") && !step.sql().contains("create_distributed_table");
    }

    private static void run(TestCluster cluster, Predicate<Case.Step> picked) throws Exception {
        List<Case.Step> steps = DifferentialTest.cases().stream()
                .filter(subject -> subject.name().startsWith("move-"))
                .flatMap(subject -> subject.steps().stream())
                .filter(step -> !step.sql().startsWith("DROP") && picked.test(step))
                .toList();
        assertThat(steps).isNotEmpty();
        DifferentialTest.check(cluster, new Case("move-", steps), Protocol.SIMPLE, false);
    }
}
