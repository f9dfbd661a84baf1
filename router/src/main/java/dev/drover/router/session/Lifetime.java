package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.ShardMap;
import dev.drover.planner.route.Footprint;
import dev.drover.planner.route.Plan;
import dev.drover.planner.sql.Source;
import dev.drover.router.catalog.ClusterState;
import dev.drover.router.exec.Futures;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A statement's outermost attempt: its deadline, how it is interrupted, and what it and its parts depend on. */
final class Lifetime extends Attempt {
    /** Whether a cursor goes on using what the statement has borrowed. */
    boolean outlivesStatement;

    Metering.@Nullable Started started;
    /** Whether its own plan or a part's may write. */
    boolean mayWrite;

    final long startNanos = System.nanoTime();
    private @Nullable CompletableFuture<?> pending;
    private @Nullable Future<?> deadline;
    private @Nullable SqlError interruptedBy;
    private @Nullable Source source;
    private Set<Integer> relations = Set.of();
    private List<Footprint.Part> parts = List.of();
    private int shards;
    private long epoch;
    private long wholeMapEpoch = Long.MAX_VALUE;
    private boolean shardsDecide;
    private boolean shardsKeepTime;

    Lifetime(Session session) {
        super(session, null);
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
        Transaction transaction = joined();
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

    @Override
    void fail(SqlError error) {
        if (failure() != null) {
            return;
        }
        SqlError cause = interruptedBy != null && error.is(SqlState.QUERY_CANCELED) ? interruptedBy : error;
        CompletableFuture<?> waiting = pending;
        end();
        super.fail(cause);
        if (waiting != null) {
            waiting.completeExceptionally(cause);
        }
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
