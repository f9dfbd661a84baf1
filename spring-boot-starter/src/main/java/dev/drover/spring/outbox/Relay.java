package dev.drover.spring.outbox;

import dev.drover.spring.store.Background;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Delivers events. Any number of relays may run: each leases a stream's first undelivered event, and none can take the
 * next until that one is acknowledged. No transaction is open while a handler runs, so a slow one delays no move.
 */
public final class Relay extends Background {
    private static final Logger LOG = LoggerFactory.getLogger(Relay.class);
    private static final int POLL_STREAMS = 1_000;
    private static final int EVENTS_IN_A_TURN = 100;
    private static final Duration BUSY_PAUSE = Duration.ofMillis(20);
    private static final Duration STOP_LIMIT = Duration.ofSeconds(10);

    private final EventLog log;
    private final Map<String, OutboxHandler> handlers;
    private final RelaySettings settings;
    private final ObservationRegistry observations;
    private volatile StreamQueue queue = new StreamQueue();

    /** The handlers are by channel. Other channels' events are left to instances that have a handler for them. */
    public Relay(
            EventLog log,
            Map<String, OutboxHandler> handlers,
            RelaySettings settings,
            ObservationRegistry observations) {
        super(STOP_LIMIT);
        this.log = log;
        this.handlers = Map.copyOf(handlers);
        this.settings = settings;
        this.observations = observations;
    }

    @Override
    protected void begin() {
        if (handlers.isEmpty()) {
            return;
        }
        StreamQueue streams = new StreamQueue();
        queue = streams;
        log.onCommit(stream -> {
            if (handlers.containsKey(stream.channel())) {
                streams.offer(stream);
            }
        });
        spawn("drover-relay-poll", () -> poll(streams));
        for (int i = 0; i < settings.concurrency(); i++) {
            spawn("drover-relay-" + i, () -> work(streams));
        }
    }

    @Override
    protected void wake() {
        queue.close();
    }

    private void poll(StreamQueue streams) {
        boolean failing = false;
        boolean more;
        do {
            more = false;
            try {
                List<EventStream> due = log.due(handlers.keySet(), POLL_STREAMS);
                due.forEach(streams::offer);
                more = due.size() == POLL_STREAMS;
                failing = false;
            } catch (RuntimeException e) {
                if (!failing) {
                    LOG.warn("Could not read drover_outbox, which DroverTables.create makes; still trying", e);
                }
                failing = true;
            }
        } while (more ? awaitRoom(streams) : pause(settings.pollInterval()));
    }

    private boolean awaitRoom(StreamQueue streams) {
        long deadline = System.nanoTime() + settings.pollInterval().toNanos();
        while (pause(BUSY_PAUSE)) {
            if (streams.isEmpty() || System.nanoTime() - deadline > 0) {
                return true;
            }
        }
        return false;
    }

    private void work(StreamQueue streams) {
        for (Optional<EventStream> next = streams.take(); next.isPresent(); next = streams.take()) {
            try {
                if (takeTurn(next.get())) {
                    streams.offer(next.get());
                }
            } catch (RuntimeException e) {
                LOG.warn("Could not update drover_outbox; the event comes again when its lease ends", e);
            } catch (InterruptedException e) {
                return;
            }
        }
    }

    /** Returns whether the stream may have more, which then waits behind the other streams. */
    private boolean takeTurn(EventStream stream) throws InterruptedException {
        long askedNanos = System.nanoTime();
        Optional<OutboxEvent> leased = log.lease(stream, settings.lease());
        for (int count = 1; leased.isPresent(); count++) {
            OutboxEvent event = leased.get();
            // The lease runs from before any wait for it, and another relay steps in when it ends.
            Duration limit = settings.handlerLimit(Duration.ofNanos(System.nanoTime() - askedNanos));
            if (!limit.isPositive()) {
                return false;
            }
            Throwable failure = deliver(stream.channel(), event, limit);
            if (failure != null) {
                Duration delay = settings.delayAfter(event.attempt());
                LOG.warn(
                        "Event {} failed at attempt {}; it comes again in {}",
                        event.id(),
                        event.attempt(),
                        delay,
                        failure);
                log.postpone(stream, event, delay, failure);
                return false;
            }
            if (count == EVENTS_IN_A_TURN || !isRunning()) {
                log.acknowledge(stream, event);
                return true;
            }
            askedNanos = System.nanoTime();
            leased = log.acknowledgeAndLease(stream, event, settings.lease());
        }
        return false;
    }

    /** On a thread of its own, so that a handler that hangs doesn't keep the worker. */
    private @Nullable Throwable deliver(String channel, OutboxEvent event, Duration limit) throws InterruptedException {
        OutboxHandler handler = Objects.requireNonNull(handlers.get(channel));
        FutureTask<OutboxEvent> delivery = new FutureTask<>(() -> {
            Observation.createNotStarted("drover.outbox.delivery", observations)
                    .lowCardinalityKeyValue("channel", channel)
                    .highCardinalityKeyValue("type", event.type())
                    .highCardinalityKeyValue("event.id", event.id().toString())
                    .observeChecked(() -> handler.handle(event));
            return event;
        });
        Thread.ofVirtual().name("drover-handler").start(delivery);
        try {
            delivery.get(limit.toNanos(), TimeUnit.NANOSECONDS);
            return null;
        } catch (ExecutionException e) {
            return e.getCause();
        } catch (TimeoutException e) {
            return new TimeoutException("the handler took longer than " + limit + "; see drover.outbox.timeout");
        } finally {
            delivery.cancel(true);
        }
    }
}
