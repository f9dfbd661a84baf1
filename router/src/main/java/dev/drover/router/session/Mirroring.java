package dev.drover.router.session;

import dev.drover.planner.route.Effects;
import dev.drover.planner.route.Plan;
import dev.drover.planner.route.SoleKey;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Command;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Utility;
import dev.drover.router.exec.Outcome;
import dev.drover.router.login.ClientLogin;
import dev.drover.router.login.ScramKeys;
import dev.drover.router.shadow.Recorded;
import dev.drover.router.shadow.Recording;
import dev.drover.router.shadow.RowDigest;
import dev.drover.router.shadow.Shadow;
import java.util.EnumSet;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Records a client's transactions for the shadow, while there is one. Nothing here waits, or fails a statement. */
final class Mirroring {
    private static final Logger LOG = LoggerFactory.getLogger(Mirroring.class);
    private static final Set<Effects.Kind> REPEATABLE_EFFECTS = EnumSet.of(
            Effects.Kind.ADVANCES_SEQUENCE,
            Effects.Kind.TRANSACTION_ADVISORY_LOCK,
            Effects.Kind.NOTIFY,
            Effects.Kind.OPAQUE);

    private final Session session;
    private ClientLogin.@Nullable Client client;
    private @Nullable Recording recording;
    private @Nullable RowDigest digest;
    private boolean inTransaction;
    private boolean wasSuspended;

    Mirroring(Session session) {
        this.session = session;
    }

    void loggedIn(ClientLogin.Client as) {
        // Any other secret is the router's own password, which a shadow must not be able to ask for.
        client = as.keys() instanceof ScramKeys ? as : null;
    }

    void statementStarts(Run run) {
        if (recording != null && run.statement().commandOrNull() instanceof Command.PrepareTransaction) {
            // It may yet be rolled back.
            recording.addUnrepeatableWrite();
        }
        if (inTransaction) {
            return;
        }
        inTransaction = true;
        Shadow shadow = session.services().observers().shadow();
        if (shadow != null
                && client != null
                && !"off".equalsIgnoreCase(session.settings().get(Shadow.SETTING))) {
            recording = shadow.record(client.role(), client.keys());
            digest = recording == null ? null : new RowDigest();
            wasSuspended = false;
            session.output().digestInto(digest);
        }
    }

    /** The outcome is null after a failure, which leaves nothing for the shadow to repeat. */
    void statementEnded(Run run, @Nullable Outcome outcome) {
        if (recording != null && digest != null) {
            try {
                RowDigest.Sum rows = digest.take();
                if (outcome != null && recording.isOpen()) {
                    record(recording, run, outcome, rows);
                }
            } catch (RuntimeException e) {
                LOG.warn("Could not record a statement for the shadow", e);
                recording.addUnrepeatableWrite();
            }
        }
        if (session.transactionOrNull() == null) {
            end(outcome != null, null);
        }
    }

    void transactionEnded(@Nullable Transaction transaction, boolean committed) {
        end(
                committed,
                recording != null && transaction != null && transaction.explicit ? transaction.beginSql() : null);
    }

    private void end(boolean committed, @Nullable String beginSql) {
        inTransaction = false;
        if (recording != null) {
            recording.end(committed, beginSql);
            recording = null;
            digest = null;
            session.output().digestInto(null);
        }
    }

    private void record(Recording into, Run run, Outcome outcome, RowDigest.Sum rows) {
        Command command = run.statement().commandOrNull();
        if (command instanceof Command.Savepoint || command instanceof Command.Release) {
            into.savepoints(session.transaction().savepointCount());
        } else if (command instanceof Command.RollbackTo) {
            into.rolledBack(session.transaction().savepointCount());
        } else if (command instanceof Command.SetConstraints) {
            into.add(recorded(run, false, false, 0, rows));
        } else if (run.isPlanned() && command == null) {
            recordPlanned(into, run, outcome, rows);
        } else if (run.lifetime.mayWrite && !(command instanceof Command.Notify)) {
            into.addUnrepeatableWrite();
        }
    }

    private void recordPlanned(Recording into, Run run, Outcome outcome, RowDigest.Sum rows) {
        Plan plan = run.plan();
        // The rows of a result that is fetched in parts can't be told from those of the statements in between.
        wasSuspended |= outcome.isSuspended();
        boolean whole = !wasSuspended || !ShapeNotes.of(plan).mayReturnRows;
        if (whole && isRepeatable(run) && (plan.isPure() || plan.mayWrite())) {
            boolean sorted =
                    plan.statement() instanceof Query query && query.orderBy().isPresent();
            long count = outcome == Forward.DELIVERED ? rows.rows() : outcome.rows();
            into.add(recorded(run, plan.mayWrite(), sorted, count, rows));
        } else if (plan.mayWrite() && !plan.callsCatalog()) {
            into.addUnrepeatableWrite();
        }
    }

    /** A copy of the cluster has the same foreign servers, which must not get a write twice. */
    private boolean isRepeatable(Run run) {
        Plan plan = run.plan();
        return (plan.statement() instanceof Query
                        || plan.statement() instanceof Dml
                        || plan.statement() instanceof Utility.Call
                        || plan.statement() instanceof Utility.Truncate)
                && !Definitions.changesSchema(run)
                && !session.hasPrivateSchema()
                && ShapeNotes.of(plan).currentOf == null
                && plan.effects().settings().isEmpty()
                && REPEATABLE_EFFECTS.containsAll(plan.effects().kinds())
                && plan.relations().stream()
                        .noneMatch(relation -> relation.kind() == Relation.Kind.FOREIGN_TABLE
                                || relation.name().schema().equals("drover"));
    }

    private Recorded recorded(Run run, boolean writes, boolean sorted, long count, RowDigest.Sum rows) {
        Metering.Started started = run.lifetime.started;
        SoleKey key = started == null || started.shards().size() > 1 ? null : started.key();
        return new Recorded(
                Objects.requireNonNull(run.statement().source),
                run.parameters(),
                run.resultFormats(),
                session.settings().effective(),
                key,
                writes,
                sorted,
                count,
                rows,
                run.lifetime.ageNanos());
    }
}
