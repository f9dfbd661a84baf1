package dev.drover.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.spring.outbox.EventLog;
import dev.drover.spring.outbox.Outbox;
import dev.drover.spring.outbox.OutboxEvent;
import dev.drover.spring.outbox.Relay;
import dev.drover.spring.outbox.RelaySettings;
import dev.drover.spring.store.Store;
import dev.drover.spring.store.Sweeper;
import io.micrometer.observation.ObservationRegistry;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.transaction.IllegalTransactionStateException;

class OutboxTest extends BankTestBase {
    private static final Duration SHORT = Duration.ofMillis(20);

    @Autowired
    Outbox outbox;

    @Autowired
    Bank.Inbox inbox;

    @Autowired
    Store store;

    @Autowired
    Relay relay;

    @Test
    void onlyCommittedEventsArrive() {
        long account = open();

        assertThatThrownBy(() -> outbox.publish(account, "Paid", 0))
                .isInstanceOf(IllegalTransactionStateException.class);
        transactions.executeWithoutResult(status -> {
            outbox.publish(account, "Paid", 1);
            status.setRollbackOnly();
        });
        UUID id = publish(account, 2);

        eventually(() -> assertThat(payloads(account)).containsExactly(2));
        assertThat(inbox.of(account).getFirst())
                .extracting("id", "sequence", "type")
                .containsExactly(id, 1L, "Paid");
    }

    @Test
    void aLaterTransactionCannotOvertakeAnOpenOne() {
        long account = openOn("s1");

        CompletableFuture<UUID> later = transactions.execute(status -> {
            outbox.publish(account, "Paid", 1);
            CompletableFuture<UUID> waiting = inBackground(() -> publish(account, 2));
            awaitLockWait();
            outbox.publish(account, "Paid", 3);
            return waiting;
        });
        later.join();

        eventually(() -> assertThat(payloads(account)).containsExactly(1, 3, 2));
    }

    @Test
    void aFailingEventHoldsUpItsOwnKeyAlone() {
        long failing = openOn("s2");
        long healthy = openOn("s2");
        List<OutboxEvent> attempts = new CopyOnWriteArrayList<>();
        inbox.before.put(failing, event -> {
            attempts.add(event);
            throw new IOException("refused");
        });
        UUID first = publish(failing, 1);
        publish(failing, 2);
        eventually(() -> assertThat(attempts).hasSizeGreaterThan(2));

        publish(healthy, 1);
        eventually(() -> assertThat(payloads(healthy)).containsExactly(1));
        assertThat(attempts).allMatch(event -> event.id().equals(first));

        inbox.before.remove(failing);
        eventually(() -> assertThat(payloads(failing)).containsExactly(1, 2));
    }

    @Test
    void severalRelaysDeliverEachEventOnceAndInOrder() {
        List<Long> keys = Stream.generate(this::open).limit(6).toList();
        List<Relay> others = List.of(relay(Duration.ofMinutes(1)), relay(Duration.ofMinutes(1)));
        try {
            keys.stream()
                    .map(key -> inBackground(() -> IntStream.range(0, 15)
                            .mapToObj(n -> publish(key, n))
                            .toList()))
                    .toList()
                    .forEach(CompletableFuture::join);

            List<Integer> expected = IntStream.range(0, 15).boxed().toList();
            eventually(() -> keys.forEach(key -> assertThat(payloads(key)).isEqualTo(expected)));
        } finally {
            others.forEach(Relay::stop);
        }
    }

    @Test
    void aHandlerThatHangsIsInterruptedAndItsEventComesAgain() {
        long account = open();
        CountDownLatch never = new CountDownLatch(1);
        inbox.before.put(account, event -> {
            if (event.attempt() == 1) {
                never.await();
            }
        });
        relay.stop();
        Relay impatient = relay(Duration.ofMillis(300));
        try {
            publish(account, 1);

            eventually(() -> assertThat(inbox.of(account)).isNotEmpty().allMatch(event -> event.attempt() > 1));
        } finally {
            impatient.stop();
            relay.start();
        }
    }

    @Test
    void aLeaseThatRanOutWhileItWasAwaitedIsNotUsed() {
        long account = openOn("s1");
        relay.stop();
        publish(account, 1);
        Relay late = transactions.execute(status -> {
            sql.sql("SELECT FROM drover_outbox WHERE shard_key = ? FOR UPDATE")
                    .param(account)
                    .query()
                    .listOfRows();
            Relay waiting = relay(Duration.ofMillis(800));
            awaitLockWait();
            sql.sql("SELECT pg_sleep(1)").query().listOfRows();
            return waiting;
        });
        try {
            eventually(() -> assertThat(inbox.of(account)).isNotEmpty());
            assertThat(inbox.of(account)).allMatch(event -> event.attempt() > 1);
        } finally {
            late.stop();
            relay.start();
        }
    }

    @Test
    void theEventOfARelayThatDiedComesAgainWhenItsLeaseEnds() {
        long account = open();
        transactions.executeWithoutResult(status -> {
            outbox.publish(account, "Paid", 1);
            sql.sql("UPDATE drover_outbox SET attempts = 1, due_at = now() + interval '200ms' WHERE shard_key = ?")
                    .param(account)
                    .update();
            outbox.publish(account, "Paid", 2);
        });

        eventually(() ->
                assertThat(inbox.of(account)).extracting(OutboxEvent::attempt).containsExactly(2, 1));
    }

    @Test
    void sequencesGoOnAfterOldEventsAreDeleted(@Autowired Sweeper sweeper) {
        long account = open();
        publish(account, 1);
        eventually(() -> assertThat(sql.sql(
                                "UPDATE drover_outbox SET delivered_at = '2000-01-01' WHERE shard_key = ? AND delivered_at IS NOT NULL")
                        .param(account)
                        .update())
                .isOne());

        sweeper.sweep();
        publish(account, 2);

        assertThat(sql.sql("SELECT sequence FROM drover_outbox WHERE shard_key = ?")
                        .param(account)
                        .query(Long.class)
                        .list())
                .containsExactly(2L);
    }

    private Relay relay(Duration timeout) {
        RelaySettings settings = new RelaySettings(2, SHORT, timeout, SHORT, SHORT);
        Relay other = new Relay(new EventLog(store), Map.of(Outbox.EVENTS, inbox), settings, ObservationRegistry.NOOP);
        other.start();
        return other;
    }

    private UUID publish(long account, int payload) {
        return transactions.execute(status -> outbox.publish(account, "Paid", payload));
    }

    private List<Integer> payloads(long account) {
        return inbox.of(account).stream()
                .map(event -> event.payload().as(Integer.class))
                .toList();
    }
}
