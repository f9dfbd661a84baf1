package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.route.Plan;
import dev.drover.planner.route.PlanContext;
import dev.drover.planner.sql.Lexer;
import dev.drover.planner.sql.Template;
import dev.drover.router.catalog.ClusterState;
import dev.drover.router.ddl.SchemaChange;
import dev.drover.router.exec.Futures;
import java.util.Collections;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Gets a statement its plan: from the cache if it can, and otherwise after asking PostgreSQL what the planner needs. */
final class Planning {
    /** Longer statements are planned off the event loop, which other clients need meanwhile. */
    static final int MAX_CHARS_ON_LOOP = 32 << 10;

    /** A longer unnamed statement finds its plan in the cache each time. */
    private static final int MAX_CHARS_OF_HELD_PLAN = 4 << 10;

    private static final long MAX_WAIT_FOR_DDL_MILLIS = TimeUnit.MINUTES.toMillis(30);
    /** A transaction may hold a lock that the DDL waits for, in a deadlock that no shard can see. */
    private static final long MAX_WAIT_HOLDING_LOCKS_MILLIS = TimeUnit.SECONDS.toMillis(10);

    private final Session session;
    private final PlanContexts contexts;

    Planning(Session session) {
        this.session = session;
        contexts = new PlanContexts(session);
    }

    /** The session's context, if that takes no waiting. */
    @Nullable
    PlanContext knownContext() {
        return contexts.known(session.cluster());
    }

    /** Gives the run its plan if that takes no waiting. */
    boolean tryPlan(Run run) {
        session.driverScope().apply();
        ClientStatement statement = run.statement();
        ClusterState cluster = session.cluster();
        PlanContext context = contexts.known(cluster);
        if (context == null || mustReread() || !session.descriptions().isCurrent(statement)) {
            return false;
        }
        Plan plan = statement.planUnder(context);
        if (plan == null && run.source().text().length() > MAX_CHARS_ON_LOOP) {
            return false;
        }
        if (plan == null) {
            plan = make(run, context);
            statement.keep(plan, context);
        }
        if (needsTypes(run, plan) || mustWait(plan, cluster)) {
            return false;
        }
        if (!statement.isNamed && run.source().text().length() > MAX_CHARS_OF_HELD_PLAN) {
            // An idle client would hold it until its next statement.
            statement.forgetPlan();
        }
        adopt(run, plan, context, cluster);
        return true;
    }

    CompletableFuture<Run> plan(Run run) {
        try {
            if (tryPlan(run)) {
                return CompletableFuture.completedFuture(run);
            }
        } catch (SqlError error) {
            return reworded(run, error);
        }
        return nextObstacle(run).thenCompose(cleared -> {
            run.attempt.requireAlive();
            return plan(run);
        });
    }

    private CompletableFuture<?> nextObstacle(Run run) {
        ClientStatement statement = run.statement();
        ClusterState cluster = session.cluster();
        if (mustReread()) {
            return run.attempt.transaction().changeSchema().run(run, SchemaChange::reread);
        }
        PlanContext context = contexts.known(cluster);
        if (context == null) {
            return contexts.load(run);
        }
        if (!session.descriptions().isCurrent(statement)) {
            return session.descriptions().ask(run);
        }
        Plan plan = statement.planUnder(context);
        if (plan == null) {
            return CompletableFuture.supplyAsync(() -> make(run, context), Thread::startVirtualThread)
                    .handleAsync((made, failure) -> remember(run, context, made, failure), session.loop())
                    .thenCompose(remembered -> remembered);
        }
        if (needsTypes(run, plan)) {
            return session.descriptions()
                    .ofShape(run, plan)
                    .thenAccept(description -> statement.resolveTypes(description.parameterTypes()));
        }
        return awaitChange(run, cluster);
    }

    private CompletableFuture<Run> remember(Run run, PlanContext context, Plan made, @Nullable Throwable failure) {
        if (failure != null) {
            return reworded(run, Session.asError(failure));
        }
        run.statement().keep(made, context);
        return CompletableFuture.completedFuture(run);
    }

    private Plan make(Run run, PlanContext context) {
        return session.services().planner().plan(run.source(), typed(run, context));
    }

    private static PlanContext typed(Run run, PlanContext context) {
        int[] types = run.statement().parameterTypes;
        PlanContext typed = types.length == 0 ? context : context.withParameterTypes(types);
        return run.isScoped() ? typed.withScopeApplied() : typed;
    }

    private void adopt(Run run, Plan plan, PlanContext context, ClusterState cluster) {
        contexts.requireKeyspace(plan);
        run.resolveTypes(run.statement().parameterTypes);
        Plan adopted = plan;
        Template scoped = plan.scoped();
        if (scoped != null) {
            run.applyScope(Lexer.split(scoped.render(run.source()), run.source().standardConformingStrings())
                    .getFirst());
            adopted = make(run, context);
        }
        run.plannedAs(adopted, cluster);
        Transaction transaction = session.transactionOrNull();
        if (transaction != null) {
            transaction.relations.addAll(ShapeNotes.of(adopted).relations);
        }
    }

    /** Binary values of user-defined types hold OIDs, which can only be translated if the type is known. */
    private static boolean needsTypes(Run run, Plan plan) {
        ClientStatement statement = run.statement();
        return !statement.hasAllTypes()
                && (plan.needsParameterTypes() || run.parameters().formats().anyBinary());
    }

    private boolean mustReread() {
        Transaction transaction = session.transactionOrNull();
        return transaction != null && transaction.schemaChanges != null && transaction.schemaChanges.needsRereading();
    }

    /** A transaction that has used a relation holds a lock on it, so that no change to it can commit first. */
    private boolean mustWait(Plan plan, ClusterState cluster) {
        if (cluster.changing().isEmpty() || Collections.disjoint(ShapeNotes.of(plan).relations, cluster.changing())) {
            return false;
        }
        Transaction transaction = session.transactionOrNull();
        return transaction == null
                || (transaction.schemaChanges == null
                        && Collections.disjoint(transaction.relations, cluster.changing()));
    }

    private CompletableFuture<?> awaitChange(Run run, ClusterState cluster) {
        Transaction transaction = session.transactionOrNull();
        long limitMillis = transaction != null && transaction.anyAtWork() != null
                ? MAX_WAIT_HOLDING_LOCKS_MILLIS
                : MAX_WAIT_FOR_DDL_MILLIS;
        long lockTimeoutMillis = session.settings().millis("lock_timeout");
        long millis = lockTimeoutMillis > 0 ? Math.min(lockTimeoutMillis, limitMillis) : limitMillis;
        CompletableFuture<Run> changed = run.attempt.waitFor(new CompletableFuture<>());
        SqlError timeout = SqlError.of(SqlState.LOCK_NOT_AVAILABLE, "canceling statement due to lock timeout")
                .with(SqlError.DETAIL, "It waited " + millis + " ms for a transaction that is changing its tables.");
        Future<?> timer =
                session.loop().schedule(() -> changed.completeExceptionally(timeout), millis, TimeUnit.MILLISECONDS);
        session.services().catalog().changed(cluster).thenRunAsync(() -> changed.complete(run), session.loop());
        return changed.whenComplete((done, failure) -> timer.cancel(false));
    }

    /** A syntax error is PostgreSQL's to word. If PostgreSQL finds none, the statement is one that Drover can't read. */
    <T> CompletableFuture<T> reworded(Run run, SqlError error) {
        if (!error.is(SqlState.SYNTAX_ERROR)) {
            return CompletableFuture.failedFuture(error);
        }
        return Futures.attempt(
                        () -> session.descriptions().describe(run, run.source().text(), run.statement().parameterTypes))
                .thenApply(accepted -> {
                    throw SqlError.refusal(
                            "read this statement",
                            "Its parser says: " + error.getMessage(),
                            "Spell that part another way.");
                });
    }
}
