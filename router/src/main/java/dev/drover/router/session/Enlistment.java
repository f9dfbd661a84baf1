package dev.drover.router.session;

import dev.drover.planner.route.Plan;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Utility;
import dev.drover.router.exec.Access;

/** Readies a shard's part in the transaction for a statement, and records what the statement may do there. */
final class Enlistment {
    private Enlistment() {}

    /** Unless the statement is alone, what is sent next is in a transaction there. */
    static Participant use(Run run, Participant participant, Access access, boolean alone) {
        Session session = run.session;
        Plan plan = run.isPlanned() ? run.plan() : null;
        run.attempt.requireAlive();
        participant.hasWork = true;
        if (!alone) {
            Transaction transaction = run.attempt.transaction();
            keepMap(run, transaction);
            if (plan != null && transaction.relations.isEmpty()) {
                // The first statement of an implicit transaction was planned before there was one.
                transaction.relations.addAll(ShapeNotes.of(plan).relations);
            }
        }
        if (access == Access.WRITE) {
            wroteOn(run, participant);
            session.cursors().noteWrite(plan);
        }
        participant.wroteForeignTable |= plan != null && plan.mayWriteForeignTable();
        if (!run.effects().isEmpty()) {
            session.effects().before(run, participant, alone);
            if (!alone) {
                session.dispatcher().substitutions().currvals.note(run, participant);
            }
        }
        if (!alone) {
            participant.enter();
        } else if (plan != null && (plan.statement() instanceof Query || plan.statement() instanceof Dml)) {
            session.driverScope().sendAhead(participant.backend());
        }
        return participant;
    }

    static void wroteOn(Run run, Participant participant) {
        participant.wrote = true;
        run.session.replicaReads().writing(run, participant.shard());
    }

    private static void keepMap(Run run, Transaction transaction) {
        if (transaction.keptMap == null
                && transaction.keepsSnapshot()
                && !(run.isPlanned() && run.plan().statement() instanceof Utility.Lock)) {
            run.session.ownership().beforeSnapshot(run, transaction);
        }
    }
}
