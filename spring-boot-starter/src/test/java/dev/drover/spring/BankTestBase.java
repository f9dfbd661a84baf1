package dev.drover.spring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.junit.DroverTest;
import dev.drover.junit.TestCluster;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.awaitility.core.ThrowingRunnable;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.transaction.support.TransactionTemplate;

/** One context and one cluster for all subclasses. Each test opens accounts of its own. */
@SpringBootTest(classes = Bank.class, properties = "spring.config.name=starter-test")
@DroverTest
abstract class BankTestBase {
    static final TestCluster CLUSTER = TestCluster.shared("", 3);

    @Autowired
    JdbcClient sql;

    @Autowired
    TransactionTemplate transactions;

    @Autowired
    Bank.Accounts accounts;

    long open() {
        return accounts.save(new Bank.Account(null, 100)).id();
    }

    long openOn(String shard) {
        return Stream.generate(this::open)
                .filter(id -> CLUSTER.shardOf("accounts", id).equals(shard))
                .findFirst()
                .orElseThrow();
    }

    long balanceOf(long account) {
        return accounts.findById(account).orElseThrow().balance();
    }

    long withdraw(long account) {
        return sql.sql("UPDATE accounts SET balance = balance - 1 WHERE id = ? RETURNING balance")
                .param(account)
                .query(Long.class)
                .single();
    }

    /** Returns when a statement on the home shard waits for a lock. */
    void awaitLockWait() {
        eventually(() -> assertThat(sql.sql("SELECT count(*) FROM pg_locks WHERE NOT granted")
                        .query(Long.class)
                        .single())
                .isPositive());
    }

    static void eventually(ThrowingRunnable assertion) {
        Awaitility.await()
                .pollInterval(Duration.ofMillis(20))
                .atMost(Duration.ofSeconds(40))
                .untilAsserted(assertion);
    }

    static <T> CompletableFuture<T> inBackground(Supplier<T> work) {
        return CompletableFuture.supplyAsync(work, task -> new Thread(task).start());
    }
}
