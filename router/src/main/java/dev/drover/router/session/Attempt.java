package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.ShardMap;
import dev.drover.planner.route.Footprint;
import dev.drover.planner.route.Plan;
import dev.drover.planner.sql.Source;
import dev.drover.router.backend.Backend;
import dev.drover.router.backend.Lease;
import dev.drover.router.backend.Pool;
import dev.drover.router.backend.Settings;
import dev.drover.router.catalog.ClusterState;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.ShardLink;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The life of a statement and its parts: what it holds and waits for, its deadline, and how it is interrupted. */
final class Attempt {
    /** Whether a cursor goes on using what the statement has borrowed. */
    boolean outlivesStatement;

    Metering.@Nullable Started started;
    /** Whether its own plan or a part's may write. */
    boolean mayWrite;

    private final Session session;
    private final long startNanos = System.nanoTime();
    private @Nullable Transaction transaction;
    private @Nullable CompletableFuture<?> pending;
    private @Nullable Future<?> deadline;
    private @Nullable SqlError failure;
    private @Nullable SqlError interruptedBy;
    private @Nullable Source source;
    private Set<Integer> relations = Set.of();
    private List<Footprint.Part> parts = List.of();
    private int shards;
    private long epoch;
    private long wholeMapEpoch = Long.MAX_VALUE;
    private boolean shardsDecide;
    private boolean shardsKeepTime;
    private List<Lease> borrowed = List.of();
    private List<CompletableFuture<?>> waits = List.of();
    private List<CompletableFuture<?>> approaches = List.of();

    Attempt(Session session) {
        this.session = session;
    }

    /** Runs one stretch of the statement's work, which a cancel or statement_timeout can end. */
    <T> CompletableFuture<T> watch(Supplier<CompletableFuture<T>> work) {
        CompletableFuture<T> own = new CompletableFuture<>();
        pending = own;
        shardsDecide = false;
        shardsKeepTime = false;
        session.running().add(this);
        Transaction current = session.transactionOrNull();
        if (current != null) {
            current.noteWork();
        }
        Futures.attempt(work).whenComplete((result, thrown) -> {
            if (thrown != null) {
                fail(Session.asError(Futures.cause(thrown)));
            } else if (pending == own) {
                end();
                own.complete(result);
            }
        });
        long timeoutMillis =
                own.isDone() || shardsKeepTime ? 0 : session.settings().millis("statement_timeout");
        if (timeoutMillis > 0) {
            SqlError timeout = SqlError.of(SqlState.QUERY_CANCELED, "canceling statement due to statement timeout");
            deadline = session.loop().schedule(() -> interrupt(timeout), timeoutMillis, TimeUnit.MILLISECONDS);
        }
        return own;
    }

    private void end() {
        pending = null;
        session.running().remove(this);
        if (deadline != null) {
            deadline.cancel(false);
            deadline = null;
        }
    }

    /** From here on the work may commit, so only the shards can say whether a cancel came in time. */
    void letShardsDecide() {
        shardsDecide = true;
        shardsKeepTime = true;
    }

    /** The work is one statement on one shard, which applies statement_timeout itself. */
    void letShardsKeepTime() {
        shardsKeepTime = true;
    }

    /** Goes back to work that can simply be abandoned. */
    void decideHere() {
        shardsDecide = false;
    }

    /** Completes once the request can no longer strike a later statement. */
    CompletableFuture<?> interrupt(SqlError reason) {
        if (!shardsDecide) {
            fail(reason);
        } else if (pending != null && transaction != null) {
            interruptedBy = reason;
            return Futures.all(transaction.participants().stream()
                    .map(each -> each.backend().cancel())
                    .toList());
        }
        return Session.DONE;
    }

    /** Completes, never with a failure, when the current stretch of work has ended. */
    CompletableFuture<?> ended() {
        return pending == null ? Session.DONE : pending.handle((result, thrown) -> null);
    }

    /** Ends it, whatever the shards are doing. */
    void fail(SqlError error) {
        if (failure != null) {
            return;
        }
        SqlError cause = interruptedBy != null && error.is(SqlState.QUERY_CANCELED) ? interruptedBy : error;
        failure = cause;
        CompletableFuture<?> waiting = pending;
        end();
        List.copyOf(waits).forEach(wait -> wait.completeExceptionally(cause));
        releaseBorrowed();
        if (waiting != null) {
            waiting.completeExceptionally(cause);
        }
    }

    @Nullable
    SqlError failure() {
        return failure;
    }

    void requireAlive() {
        if (failure != null) {
            throw failure;
        }
    }

    /** The client's transaction, begun if need be, unless the one that this statement was in has ended. */
    Transaction transaction() {
        requireAlive();
        if (transaction == null) {
            transaction = session.transaction();
        } else if (transaction != session.transactionOrNull()) {
            throw ShardLink.transactionEnded();
        }
        return transaction;
    }

    /** Has the wait given up if the statement fails. */
    <T> CompletableFuture<T> waitFor(CompletableFuture<T> wait) {
        if (failure != null) {
            wait.completeExceptionally(failure);
        } else if (!wait.isDone()) {
            waits = waits.isEmpty() ? new ArrayList<>() : waits;
            waits.add(wait);
            wait.whenComplete((result, thrown) -> waits.removeIf(CompletableFuture::isDone));
        }
        return wait;
    }

    /** Notes a request for a shard or its slots, whose caller will go on to use that shard. */
    <T> CompletableFuture<T> approach(CompletableFuture<T> request) {
        if (!request.isDone()) {
            approaches = approaches.isEmpty() ? new ArrayList<>() : approaches;
            approaches.removeIf(CompletableFuture::isDone);
            approaches.add(request);
        }
        return request;
    }

    /**
     * For a statement that goes on after an error. Work on several shards fails with the first of them, and what was
     * still on its way to the others would otherwise land after the rollback that is meant to undo it.
     */
    CompletableFuture<?> whenStill() {
        List<Participant> participants = transaction().participants();
        List<CompletableFuture<?>> busy = new ArrayList<>();
        approaches.stream()
                .filter(each -> !each.isDone())
                .forEach(each -> busy.add(each.handle((got, failed) -> null)));
        List.copyOf(participants).stream().filter(Participant::isBusy).forEach(each -> busy.add(each.stopWorkGently()));
        return busy.isEmpty() ? Session.DONE : Futures.all(busy).thenComposeAsync(ended -> whenStill(), session.loop());
    }

    CompletableFuture<Lease> borrow(Shard shard) {
        return borrow(session.pool(shard), session.settings().effective());
    }

    CompletableFuture<Lease> borrow(Pool pool, Settings settings) {
        Transaction current = session.transactionOrNull();
        boolean holdsAnother = !borrowed.isEmpty() || (current != null && current.holdsConnections());
        return waitFor(pool.acquire(settings, holdsAnother, null)).thenApply(lease -> {
            borrowed = borrowed.isEmpty() ? new ArrayList<>() : borrowed;
            borrowed.add(lease);
            if (failure != null) {
                releaseBorrowed();
                throw failure;
            }
            return lease;
        });
    }

    void giveBack(Lease lease) {
        if (!borrowed.isEmpty() && borrowed.remove(lease)) {
            lease.backend().abandonWork();
            lease.release();
        }
    }

    void releaseBorrowed() {
        while (!borrowed.isEmpty()) {
            giveBack(borrowed.getLast());
        }
    }

    boolean holds(Backend backend) {
        if (failure != null) {
            return false;
        }
        if (transaction != null && transaction == session.transactionOrNull() && transaction.holds(backend)) {
            return true;
        }
        return borrowed.stream().anyMatch(lease -> lease.backend() == backend);
    }

    /** Records the statement's own plan. Its parts' plans touch no more relations, but only they may name its keys. */
    void planned(Source text, Plan plan, ClusterState under) {
        mayWrite |= plan.mayWrite();
        if (source == null) {
            source = text;
            relations = ShapeNotes.of(plan).relations;
            epoch = under.epoch();
        }
        List<Footprint.Part> more = plan.footprint().parts();
        parts = parts.isEmpty()
                ? more
                : Stream.concat(parts.stream(), more.stream()).distinct().toList();
    }

    /** It relies on where the map puts every keyspace, and not only its plan's. */
    void dependsOnAllOf(ShardMap map) {
        wholeMapEpoch = Math.min(wholeMapEpoch, map.epoch());
    }

    void forgetPlan() {
        relations = Set.of();
        parts = List.of();
    }

    void touches(int shardCount) {
        shards = Math.max(shards, shardCount);
    }

    long ageNanos() {
        return System.nanoTime() - startNanos;
    }

    /** Adds the finished statement to drover.statements. */
    void count() {
        if (source != null && shards > 0) {
            String role = session.settings().currentRole();
            session.services().statistics().record(role, source.shape(), ageNanos(), shards);
            shards = 0;
        }
    }

    /** Whether a change to these relations, or with none to slots in transit, must wait for this statement. */
    boolean predates(long announcement, Set<Integer> changing) {
        if (changing.isEmpty()) {
            return wholeMapEpoch < announcement || (epoch < announcement && usesKeyspaceInTransit());
        }
        return epoch < announcement && !Collections.disjoint(relations, changing);
    }

    private boolean usesKeyspaceInTransit() {
        return session.services().catalog().current().map().transits().stream()
                .anyMatch(transit ->
                        parts.stream().anyMatch(part -> part.keyspace().id() == transit.keyspaceId()));
    }
}
