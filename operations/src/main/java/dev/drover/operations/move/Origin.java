package dev.drover.operations.move;

import dev.drover.router.catalog.AdminSession;

/** A replication origin on what a move itself writes, by which the readers of other publications can skip it. */
final class Origin {
    private Origin() {}

    /** Runs work that writes rows without firing their triggers. Only one session at a time can have the origin. */
    static void asReplica(AdminSession session, Move move, Runnable work) {
        boolean marked = session.isTrue("drover.take_origin(?, ?)", move.name(), move.keyspaceId());
        session.script("SET session_replication_role = replica; SET enable_seqscan = off; SET lock_timeout = '500ms'");
        work.run();
        session.script("RESET session_replication_role; RESET enable_seqscan; SET lock_timeout = 0");
        if (marked) {
            session.execute("SELECT pg_replication_origin_session_reset()");
            session.execute("SELECT drover.drop_origin(?)", move.name());
        }
    }
}
