package dev.drover.spring.outbox;

import java.time.Duration;

/** How a relay works; {@code DroverProperties} describes each setting. */
public record RelaySettings(
        int concurrency, Duration pollInterval, Duration timeout, Duration retryDelay, Duration maxRetryDelay) {

    /** Longer than the handler may take, so that a relay that is alive is done before another steps in. */
    Duration lease() {
        return timeout.plus(timeout.dividedBy(4));
    }

    /** The timeout, or less if getting the lease has used up much of it. */
    Duration handlerLimit(Duration sinceAsked) {
        Duration left = lease().minus(timeout.dividedBy(8)).minus(sinceAsked);
        return left.compareTo(timeout) < 0 ? left : timeout;
    }

    Duration delayAfter(int attempts) {
        Duration doubled = retryDelay.multipliedBy(1L << Math.min(attempts - 1, 30));
        return doubled.compareTo(maxRetryDelay) < 0 ? doubled : maxRetryDelay;
    }
}
