package dev.drover.acceptance.commit;

import dev.drover.acceptance.harness.TestServer;
import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Shard;
import dev.drover.router.backend.Backend;
import dev.drover.router.backend.PoolLimits;
import dev.drover.router.backend.Pools;
import dev.drover.router.commit.Barrier;
import dev.drover.router.commit.Commit;
import dev.drover.router.commit.Deadlocks;
import dev.drover.router.commit.Recovery;
import dev.drover.router.exec.ShardLink;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ShardAddress;
import dev.drover.router.login.ShardSecret;
import dev.drover.router.login.Transport;
import io.netty.channel.EventLoop;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A router cut down to its part in commits. It reaches each server through a tripwire; closing it is a crash. */
final class Committer implements AutoCloseable, Pools.Registry {
    private static final Duration NEVER = Duration.ofHours(1);

    final List<Deadlocks.Waiter> waiters = new CopyOnWriteArrayList<>();
    final Barrier barrier;

    private final EventLoop loop = Transport.newLoops(1).next();
    private final Pools pools = new Pools(loop, this, new PoolLimits(1, Duration.ofMinutes(1), Duration.ofMinutes(1)));
    private final Map<Shard, Tripwire> wires = new HashMap<>();
    private final Recovery recovery;
    private final Deadlocks deadlocks;

    /** One that settles nothing but its own commits, and so can't run ahead of a test. */
    Committer(Ledger ledger) throws IOException {
        this(ledger, NEVER, NEVER);
    }

    /** The same, whose commits don't wait for a shard that they have lost. */
    static Committer impatient(Ledger ledger) throws IOException {
        return new Committer(ledger, NEVER, Duration.ZERO);
    }

    /** One that keeps looking for unfinished commits. */
    static Committer recovering(Ledger ledger) throws IOException {
        return new Committer(ledger, Duration.ofMillis(30), NEVER);
    }

    private Committer(Ledger ledger, Duration round, Duration patience) throws IOException {
        Map<Shard, DatabaseUrl> urls = new HashMap<>();
        for (Shard shard : Ledger.SHARDS) {
            wires.put(shard, new Tripwire(ledger.server(shard).port()));
            urls.put(shard, new DatabaseUrl(address(shard), TestServer.ADMIN, TestServer.PASSWORD));
        }
        recovery = new Recovery(() -> urls, round, patience);
        deadlocks = new Deadlocks(() -> urls, () -> CompletableFuture.completedFuture(List.copyOf(waiters)));
        barrier = new Barrier(loop, shard -> connect(shard, TestServer.ADMIN));
    }

    Tripwire wire(Shard shard) {
        return wires.get(shard);
    }

    <T> CompletableFuture<T> onLoop(Supplier<CompletableFuture<T>> work) {
        return CompletableFuture.supplyAsync(work, loop)
                .thenCompose(started -> started)
                .orTimeout(1, TimeUnit.MINUTES);
    }

    /** The clerk's transaction on one shard, after these statements. */
    ShardLink begin(Shard shard, String sql) {
        ShardLink link = onLoop(() -> connect(shard, Ledger.CLERK).thenApply(ShardLink::standalone))
                .join();
        run(link, "BEGIN; " + sql).join();
        return link;
    }

    /** The clerk's transaction on every shard, home first. */
    List<ShardLink> insertEverywhere(int entry, String first) {
        return Ledger.SHARDS.stream()
                .map(shard -> begin(shard, first + "; INSERT INTO entry VALUES (" + entry + ")"))
                .toList();
    }

    CompletableFuture<?> run(ShardLink link, String sql) {
        return onLoop(() -> link.command(sql));
    }

    /** Commits, and then lets the connections go as a session would. */
    CompletableFuture<Optional<SqlError>> commit(List<ShardLink> links, @Nullable Shard mustDecide) {
        return onLoop(() -> Commit.run(loop, recovery, links, mustDecide)
                .whenComplete((warning, failure) -> links.forEach(ShardLink::release)));
    }

    CompletableFuture<Backend> connect(Shard shard, String role) {
        return pools.connect(shard, role, new ShardSecret.Password(TestServer.PASSWORD), Map.of());
    }

    @Override
    public ShardAddress address(Shard shard) {
        return new ShardAddress("127.0.0.1", wire(shard).port(), shard.name());
    }

    @Override
    public CompletableFuture<Void> register(Shard shard, int pid) {
        return CompletableFuture.completedFuture(null);
    }

    @Override
    public void close() throws IOException {
        recovery.close();
        deadlocks.close();
        for (Tripwire wire : wires.values()) {
            wire.close();
        }
        loop.shutdownGracefully();
    }
}
