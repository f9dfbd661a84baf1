package dev.drover.acceptance.harness;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.Callable;

/** Waits for what another thread or process brings about. */
public final class Await {
    private static final Duration LIMIT = Duration.ofSeconds(60);

    private Await() {}

    public static <T> void until(Callable<T> actual, T expected) throws Exception {
        long deadline = System.nanoTime() + LIMIT.toNanos();
        T last = actual.call();
        while (!Objects.equals(last, expected) && System.nanoTime() < deadline) {
            Thread.sleep(25);
            last = actual.call();
        }
        assertThat(last).isEqualTo(expected);
    }
}
