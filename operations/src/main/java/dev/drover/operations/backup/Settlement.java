package dev.drover.operations.backup;

import dev.drover.operations.Gently;
import dev.drover.operations.Member;
import dev.drover.operations.Sessions;
import dev.drover.operations.backup.SlotBook.Keyspace;
import dev.drover.operations.check.Problem;
import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.NewShard;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Brings guards and catalog to one owner for each slot after a restore, and ends the moves that the restore has broken.
 * It can be repeated after a failure. Slots are given back before the streams go, as those show that a copy is whole.
 */
public final class Settlement {
    private final Sessions sessions;
    private final AdminSession home;
    private final SlotBook book;
    private final List<Problem> report = new ArrayList<>();
    private @Nullable Member stale;
    private List<Member> involved;
    private String moves = "{}";

    /** The sessions must also reach a shard that routers refuse. The caller publishes an epoch afterwards. */
    public Settlement(Sessions sessions) {
        this.sessions = sessions;
        home = sessions.on(0);
        book = new SlotBook(sessions);
        involved = sessions.members();
    }

    /** For shards that are all from one cut. */
    void all() {
        Gently.beginWithoutDdl(home);
        for (Keyspace keyspace : book.keyspaces()) {
            for (Member member : sessions.members()) {
                if (!book.claimed(member, keyspace).equals(book.given(member, keyspace))) {
                    throw SqlError.of(
                                    SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                                    "shard " + member.name() + " and the catalog disagree on who owns keyspace "
                                            + keyspace.name())
                            .with(
                                    SqlError.HINT,
                                    "Recover every shard to one point that \"drover backup point\" has made.");
                }
            }
        }
        moves = everyMove();
        finish();
    }

    /**
     * For one shard that is older than the others, which keep what they own. Returns what disagreed.
     *
     * @param first runs in the transaction at home, before anything is read from the catalog
     */
    public List<Problem> around(Member restored, Runnable first, boolean dryRun) {
        stale = restored;
        Gently.beginWithoutDdl(home);
        home.script("SET LOCAL idle_in_transaction_session_timeout = 0");
        String held = on(restored)
                .value(
                        "SELECT coalesce(json_object_agg(id, drover.claimed_slots(id)), '{}') FROM drover.guarded_keyspace");
        first.run();
        moves = restored.id() == 0
                ? everyMove()
                : home.value(
                        "SELECT ARRAY(SELECT id FROM drover.open_move WHERE ? IN (source_id, target_id))",
                        restored.id());
        involved = sessions.members().stream()
                .filter(member -> restored.id() == 0
                        || member.equals(restored)
                        || home.isTrue(
                                "EXISTS (SELECT FROM drover.move WHERE id = ANY (?::bigint[]) AND ? IN (source_id, target_id))",
                                moves,
                                member.id()))
                .toList();
        Reassignment owners = new Reassignment(sessions, involved, moves);
        for (Keyspace keyspace : book.keyspaces()) {
            owners.assign(
                    keyspace,
                    restored,
                    home.value("SELECT coalesce(?::json ->> ?::text, '{}')", held, keyspace.id()),
                    dryRun);
        }
        report.addAll(owners.report());
        if (dryRun) {
            home.script("ROLLBACK");
        } else {
            finish();
        }
        return report;
    }

    private AdminSession on(Member member) {
        return sessions.on(member.id());
    }

    private String everyMove() {
        List<String> ids =
                new ArrayList<>(home.column("SELECT id FROM drover.open_move UNION SELECT id FROM drover.transit"));
        sessions.members().forEach(member -> ids.addAll(on(member).column("SELECT id FROM drover.moving_slots")));
        return "{" + String.join(",", ids) + "}";
    }

    /** A second attempt can't tell any more which rows were lost, so a later step's failure must say it. */
    public static SqlError withLosses(SqlError failure, List<Problem> report) {
        List<String> lines = new ArrayList<>(
                Problem.lines(report.stream().filter(each -> !each.repaired()).toList()));
        if (failure.fields().containsKey(SqlError.DETAIL)) {
            lines.addFirst(failure.fields().get(SqlError.DETAIL));
        }
        return lines.isEmpty() ? failure : failure.with(SqlError.DETAIL, String.join("\n", lines));
    }

    private void finish() {
        home.script("SET LOCAL idle_in_transaction_session_timeout = 0");
        endJobs();
        if (stale != null && stale.id() == 0) {
            cancelBackfills(stale);
        }
        involved.forEach(
                member -> streams(member).forEach(name -> on(member).execute("SELECT drover.unsubscribe(?)", name)));
        for (Member member : involved) {
            for (String name : streams(member)) {
                on(member).script("DROP PUBLICATION IF EXISTS " + name);
                on(member).execute("SELECT drover.drop_slots(?), drover.drop_origin(?)", name, name);
                on(member).execute("DELETE FROM drover.move_marker WHERE stream = ?", name);
            }
        }
        for (Member member : involved.reversed()) {
            if (member.id() != 0) {
                on(member).script("BEGIN");
            }
            if (member.equals(stale)) {
                report.addAll(new Rejoining(sessions, member).catchUp());
            } else {
                book.keyspaces().forEach(keyspace -> abandonMoves(member, keyspace));
                NewShard.guardAsListed(home, on(member));
            }
            if (member.id() != 0) {
                on(member).script("COMMIT");
            }
        }
        home.execute("DELETE FROM drover.transit WHERE id = ANY (?::bigint[])", moves);
        home.execute(
                "UPDATE drover.cutover SET undecided = ARRAY(SELECT unnest(undecided) EXCEPT SELECT unnest(?::bigint[]))",
                moves);
        home.script("SELECT drover.publish(); COMMIT");
        involved.forEach(this::restoreIdentities);
    }

    /** A table that is busy keeps the replica identity that it was lent until its next move ends. */
    private void restoreIdentities(Member member) {
        for (String table : on(member)
                .column(
                        "SELECT relation FROM drover.guarded_table WHERE keyspace_id NOT IN (SELECT keyspace_id FROM drover.moving_slots)")) {
            try {
                on(member).execute("SELECT drover.restore_identity(?::regclass, 200)", table);
            } catch (SqlError e) {
                if (!e.is(SqlState.LOCK_NOT_AVAILABLE)) {
                    throw e;
                }
            }
        }
    }

    /** A runner whose claim's connection ends stops what it is doing. A backfill can be resumed. */
    private void endJobs() {
        home.execute("""
                UPDATE drover.move m SET step = 'done', outcome = CASE WHEN slots <@ drover.slots_of(keyspace_id, target_id) THEN 'moved' ELSE 'cancelled' END,
                    message = 'A restore ended it.'
                WHERE id = ANY (?::bigint[]) AND id IN (SELECT id FROM drover.open_move)""", moves);
        home.execute("""
                UPDATE drover.job SET finished_at = now(), claims = claims + 1, state = CASE kind WHEN 'move' THEN 'done' ELSE 'failed' END,
                    error = CASE WHEN kind <> 'move' THEN '{"C": "57014", "M": "a restore ended it"}'::jsonb END
                WHERE finished_at IS NULL AND (id = ANY (?::bigint[]) OR ?)
                RETURNING (SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
                           WHERE pid = runner_pid AND backend_start <= claimed_at AND pid <> pg_backend_pid())""", moves, stale == null || stale.id() == 0);
    }

    /** The record of their progress may be older than the other shards' rows, which would be changed twice. */
    private void cancelBackfills(Member restored) {
        for (String id : home.column(
                "UPDATE drover.backfill_state SET cancelled = true WHERE NOT complete AND NOT cancelled RETURNING id")) {
            report.add(Problem.of(
                    "cancelled backfill",
                    restored.name(),
                    "backfill " + id,
                    null,
                    "It may have come further on the other shards than the home shard knows.",
                    "Start a new one, with a condition that leaves out the rows that are done."));
        }
    }

    /** A shard that went back in time may have streams of moves that ended long ago. */
    private List<String> streams(Member member) {
        return on(member).column("""
                SELECT stream FROM (SELECT pubname::text FROM pg_publication UNION SELECT stream FROM drover.stream_subscription
                                    UNION SELECT stream FROM drover.stream_slot) s (stream)
                WHERE stream ~ '^drover_move_\\d+(_back)?$' AND (? OR substring(stream FROM '\\d+')::bigint = ANY (?::bigint[]))""", member.equals(stale), moves);
    }

    private void abandonMoves(Member member, Keyspace keyspace) {
        String copies = on(member)
                .value(
                        "SELECT drover.abandon_moves(?::bigint[], ?, ?::int4multirange)",
                        moves,
                        keyspace.id(),
                        book.given(member, keyspace));
        if (!copies.equals(SlotBook.NOTHING)) {
            on(member)
                    .execute(
                            "SELECT drover.purge_rows(t, drover.rows_in(t, ?::int4multirange)) FROM drover.moving_tables(?) t",
                            copies,
                            keyspace.id());
        }
    }
}
