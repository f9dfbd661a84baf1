package dev.drover.operations.move;

import dev.drover.router.catalog.AdminSession;

/** Lends tables the replica identity that a move's row filter needs, and gives them their own back. */
final class Identities {
    private Identities() {}

    static void lend(Run run, Side side) {
        AdminSession shard = side.session();
        for (String table : shard.column(
                "SELECT t::text FROM drover.moving_tables(?) t WHERE NOT drover.identity_fits(t)",
                run.move().keyspaceId())) {
            for (String build : shard.column("SELECT drover.identity_builds(?::regclass)", table)) {
                run.afterOlderTransactions(side, () -> shard.script(build));
            }
            alter(run, side, table, "drover.lend_identity");
        }
    }

    /** Unless another move is going to need them. */
    static void restore(Run run, Side side) {
        Move move = run.move();
        boolean needed = run.ledger()
                .home()
                .isTrue(
                        "EXISTS (SELECT FROM drover.open_move WHERE id <> ? AND keyspace_id = ?"
                                + " AND ? IN (source_id, target_id) AND step <> 'cleaning up')",
                        move.id(),
                        move.keyspaceId(),
                        side.id());
        if (!needed) {
            side.tables().forEach(table -> alter(run, side, table, "drover.restore_identity"));
        }
    }

    private static void alter(Run run, Side side, String table, String function) {
        Patience.forLock(
                run,
                "a moment in which no transaction uses table " + table + " on shard " + side.name(),
                millis -> side.session().execute("SELECT " + function + "(?::regclass, ?)", table, millis));
    }
}
