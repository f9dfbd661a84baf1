package dev.drover.acceptance.jdbc;

import static dev.drover.acceptance.jdbc.Application.column;
import static dev.drover.acceptance.jdbc.Application.execute;
import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.jdbc.KeyScope;
import dev.drover.jdbc.Shards;
import dev.drover.operations.JobRunner;
import dev.drover.router.login.DatabaseUrl;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class MoveUnderLoadTest extends WithoutProxy {
    private static final int ACCOUNTS = 40;

    private final AtomicBoolean moving = new AtomicBoolean(true);
    private final AtomicInteger entries = new AtomicInteger();

    @Test
    @SuppressWarnings("try") // The runner works by being there.
    void theApplicationSeesNoErrorAndLosesNoRow() throws Exception {
        Endpoint admin = cluster.shard(0);
        Shards shards = Shards.on(source).keyspace("accounts");
        Random keys = new Random(1);
        try (JobRunner jobs = JobRunner.start(DatabaseUrl.parse(admin.url()), major -> Optional.empty());
                ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            List<Future<?>> load = List.of(
                    threads.submit(repeat(() -> assertThat(transferAndSum()).isEqualTo("4000"))),
                    threads.submit(repeat(() -> {
                        int key = keys.nextInt(ACCOUNTS) + 1;
                        shards.forKey(key, () -> {
                            execute(source, "INSERT INTO entries (account) VALUES (" + key + ")");
                            assertThat(column(source, "SELECT id FROM accounts"))
                                    .containsExactly(Integer.toString(key));
                        });
                        entries.incrementAndGet();
                    })));
            try {
                String move =
                        admin.value("SELECT drover.move_slots('accounts', '2048-4095', 's1', rollback_window => '0')");
                Await.until(() -> admin.value("SELECT state FROM drover.moves WHERE id = " + move), "done");
            } finally {
                moving.set(false);
            }
            for (Future<?> each : load) {
                each.get();
            }
        }
        assertThat(bank.onShard(1).column("SELECT id FROM accounts")).isEmpty();
        assertThat(bank.onShard(0).value("SELECT count(*) FROM entries")).isEqualTo(entries.toString());
        assertThat(transferAndSum()).isEqualTo("4000");
    }

    private Callable<Boolean> repeat(KeyScope.Task<SQLException> work) {
        return () -> {
            do {
                work.run();
            } while (moving.get());
            return true;
        };
    }
}
