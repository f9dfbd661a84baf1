package dev.drover.router.shadow;

import dev.drover.planner.Heap;
import dev.drover.router.login.ShardAddress;
import dev.drover.router.login.ShardSecret;
import dev.drover.router.login.Transport;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * One router's queue of transactions for the second cluster. Clients' threads only add to it, and what doesn't fit is
 * dropped. Transactions start in the order in which they committed, and overlap where their order can't show.
 */
public final class Shadow implements AutoCloseable {
    /** A session with this set to off isn't mirrored. The shadow's own have it, so nothing can go round in a circle. */
    public static final String SETTING = "drover.shadow";

    static final int CONNECTIONS = 16;

    private static final long MAX_QUEUED_BYTES = Heap.share(16, 64 << 20);

    /**
     * Where traffic goes.
     *
     * @param share of the transactions that only read
     * @param writes whether every transaction that writes goes too
     */
    public record Target(ShardAddress address, double share, boolean writes) {}

    /** What has happened since the last report. {@code problem} is why the shadow couldn't be used last time. */
    public record Report(
            List<Comparisons.Line> lines,
            long droppedReads,
            long droppedWrites,
            @Nullable String problem) {}

    private final Target target;
    private final EventLoopGroup loops = Transport.newLoops(1);
    private final EventLoop loop = loops.next();
    private final AtomicLong queuedBytes = new AtomicLong();
    private final AtomicLong droppedReads = new AtomicLong();
    private final AtomicLong droppedWrites = new AtomicLong();
    private final Deque<Recording> waiting = new ArrayDeque<>();
    private final List<Recording> running = new ArrayList<>();
    private final Comparisons comparisons = new Comparisons();
    private final Connections connections;
    private @Nullable String problem;

    public Shadow(Target target, UUID routerId) {
        this.target = target;
        connections = new Connections(loop, target.address(), routerId);
    }

    public Target target() {
        return target;
    }

    /** Null if the transaction that is about to start is left out. */
    public @Nullable Recording record(String role, ShardSecret secret) {
        return target.writes() || samples() ? new Recording(this, role, secret) : null;
    }

    boolean samples() {
        return ThreadLocalRandom.current().nextDouble() < target.share();
    }

    boolean reserve(long bytes) {
        if (queuedBytes.addAndGet(bytes) <= MAX_QUEUED_BYTES) {
            return true;
        }
        free(bytes);
        return false;
    }

    void free(long bytes) {
        queuedBytes.addAndGet(-bytes);
    }

    void countDropped(boolean writes) {
        (writes ? droppedWrites : droppedReads).incrementAndGet();
    }

    void replay(Recording recording) {
        try {
            loop.execute(() -> {
                waiting.add(recording);
                startMore();
            });
        } catch (RejectedExecutionException shadowingHasStopped) {
            countDropped(recording.writes());
        }
    }

    private void startMore() {
        while (!waiting.isEmpty()
                && running.size() < CONNECTIONS
                && running.stream().noneMatch(waiting.element()::conflictsWith)) {
            Recording next = waiting.remove();
            running.add(next);
            Replay.run(loop, connections, next, comparisons).thenAcceptAsync(trouble -> ended(next, trouble), loop);
        }
    }

    private void ended(Recording recording, @Nullable String trouble) {
        problem = trouble;
        if (trouble != null) {
            countDropped(recording.writes());
        }
        running.remove(recording);
        recording.keepFirst(0);
        startMore();
    }

    /** It blocks for a moment. */
    public Report takeReport() {
        return CompletableFuture.supplyAsync(
                        () -> new Report(
                                comparisons.take(), droppedReads.getAndSet(0), droppedWrites.getAndSet(0), problem),
                        loop)
                .join();
    }

    /** Gives up what is queued or under way. */
    @Override
    public void close() {
        loop.execute(() -> {
            waiting.clear();
            connections.close();
        });
        loops.shutdownGracefully(100, 1000, TimeUnit.MILLISECONDS);
    }
}
