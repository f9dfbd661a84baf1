package dev.drover.router.load;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class KeyGateTest {
    private static final long SECOND = 1_000_000_000;

    @Test
    void waitersGoInOrderAndOneThatGaveUpKeepsNoPlace() {
        KeyGate gate = new KeyGate(1);
        assertThat(gate.enter()).isNull();
        CompletableFuture<Void> gaveUp = gate.enter();
        CompletableFuture<Void> second = gate.enter();
        CompletableFuture<Void> third = gate.enter();

        gaveUp.cancel(false);
        gate.leave();
        assertThat(second).isCompleted();
        assertThat(third).isNotDone();

        gate.leave();
        assertThat(third).isCompleted();
        gate.leave();
        assertThat(gate.isUnused()).isTrue();
    }

    @Test
    void aHigherLimitLetsWaitersIn() {
        KeyGate gate = new KeyGate(1);
        gate.enterWithoutWaiting();
        CompletableFuture<Void> waiter = gate.enter();

        gate.limit(2, 0);

        assertThat(waiter).isCompleted();
    }

    @Test
    void aRateAllowsOneSecondsBurstThenSpacesStatementsThenRefuses() {
        KeyGate gate = new KeyGate(KeyGate.UNLIMITED);
        gate.limit(KeyGate.UNLIMITED, 2);
        long now = System.nanoTime() + 60 * SECOND;

        assertThat(LongStream.range(0, 7).map(i -> gate.book(now, SECOND)))
                .containsExactly(0L, 0L, 0L, SECOND / 2, SECOND, -1L, -1L);
        assertThat(gate.book(now + 2 * SECOND, SECOND)).isZero();
    }
}
