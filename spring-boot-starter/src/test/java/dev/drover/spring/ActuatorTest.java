package dev.drover.spring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.junit.TestCluster;
import dev.drover.spring.actuate.DroverMeters;
import dev.drover.spring.actuate.ShardsHealth;
import dev.drover.spring.command.Commands;
import dev.drover.spring.outbox.EventLog;
import dev.drover.spring.outbox.Outbox;
import dev.drover.spring.store.Store;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.health.contributor.HealthIndicator;

class ActuatorTest extends BankTestBase {
    @Autowired
    ShardsHealth health;

    @Autowired
    Store store;

    @Autowired
    Outbox outbox;

    @Test
    void aShardThatIsDownShowsAndHoldsUpOnlyItsOwnEvents(@Autowired Bank.Inbox inbox) throws IOException {
        long account = openOn("s2");
        assertThat(statuses()).containsExactly("s1 UP", "s2 UP", "s3 UP");

        try (TestCluster.Outage ignored = CLUSTER.stop("s3")) {
            // No relay hears of this commit, so only a poll can find the event.
            transactions.execute(status -> new Outbox(new EventLog(store)).publish(account, "Paid", 1));

            assertThat(statuses()).containsExactly("s1 UP", "s2 UP", "s3 DOWN");
            assertThat(freshMeters()
                            .get("drover.shards")
                            .tag("state", "down")
                            .gauge()
                            .value())
                    .isEqualTo(1);
            eventually(() -> assertThat(inbox.of(account)).hasSize(1));
        }
        eventually(() -> assertThat(statuses()).containsExactly("s1 UP", "s2 UP", "s3 UP"));
    }

    @Test
    void healthIsKnownWithoutTheHomeShard() throws IOException {
        try (TestCluster.Outage ignored = CLUSTER.stop("s1")) {
            assertThat(statuses()).containsExactly("s1 DOWN", "s2 UP", "s3 UP");
        }
        eventually(() -> assertThat(statuses()).containsExactly("s1 UP", "s2 UP", "s3 UP"));
    }

    @Test
    void metersShowTheBacklog(@Autowired Bank.Inbox inbox) {
        long account = open();
        inbox.before.put(account, event -> {
            throw new IOException("refused");
        });
        transactions.executeWithoutResult(status -> {
            outbox.publish(account, "Paid", 1);
            outbox.publish(account, "Paid", 2);
        });

        eventually(() -> {
            MeterRegistry meters = freshMeters();
            assertThat(meters.get("drover.outbox.pending").gauge().value()).isEqualTo(2);
            assertThat(meters.get("drover.outbox.failing").gauge().value()).isEqualTo(1);
            assertThat(meters.get("drover.outbox.age").gauge().value()).isPositive();
            assertThat(meters.get("drover.sagas.running").gauge().value()).isZero();
            assertThat(meters.get("drover.statements")
                            .tag("shards", "one")
                            .functionCounter()
                            .count())
                    .isPositive();
        });
        inbox.before.remove(account);
    }

    @Test
    void scopesAndCommandsAreObserved(
            @Autowired MeterRegistry meters, @Autowired Bank.Teller teller, @Autowired Commands commands) {
        long account = open();
        for (int attempt = 0; attempt < 2; attempt++) {
            teller.serve(account, () -> commands.execute(account, "id", null, Long.class, () -> withdraw(account)));
        }

        assertThat(meters.get("drover.scope")
                        .tags("method", "Teller.serve", "error", "none")
                        .timer()
                        .count())
                .isPositive();
        assertThat(meters.get("drover.command")
                        .tag("outcome", "replayed")
                        .timer()
                        .count())
                .isPositive();
        assertThat(meters.get("drover.shards").tag("state", "up").gauge().value())
                .isEqualTo(3);
        assertThat(meters.get("hikaricp.connections.max").gauge().value()).isEqualTo(10);
    }

    private MeterRegistry freshMeters() {
        MeterRegistry meters = new SimpleMeterRegistry();
        new DroverMeters(() -> store).bindTo(meters);
        return meters;
    }

    private List<String> statuses() {
        return health.stream()
                .map(entry -> entry.name() + " "
                        + ((HealthIndicator) entry.contributor()).health().getStatus())
                .toList();
    }
}
