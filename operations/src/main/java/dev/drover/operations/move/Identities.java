package dev.drover.operations.move;

import dev.drover.router.catalog.AdminSession;
import java.util.concurrent.atomic.AtomicBoolean;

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
        shard.column(
                        "SELECT t::text FROM drover.moving_tables(?) t WHERE drover.stream_may_stray(t)",
                        run.move().keyspaceId())
                .forEach(table -> alter(run, side, table, "drover.confine_stream"));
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

    /** All keys wait behind an attempt, so none is made in vain while a long reader, such as pg_dump, has the table. */
    private static void alter(Run run, Side side, String table, String function) {
        AtomicBoolean tried = new AtomicBoolean();
        Patience.forLock(
                run, "a moment in which no transaction uses table " + table + " on shard " + side.name(), millis -> {
                    if (tried.getAndSet(true)) {
                        run.awaitListed(
                                side,
                                "drover.table_users(?::regclass, ?::text[])",
                                table,
                                "a transaction on table " + table);
                    }
                    side.session().execute("SELECT " + function + "(?::regclass, ?)", table, millis);
                });
    }
}
