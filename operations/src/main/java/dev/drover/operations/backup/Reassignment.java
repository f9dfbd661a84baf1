package dev.drover.operations.backup;

import dev.drover.operations.Member;
import dev.drover.operations.Sessions;
import dev.drover.operations.backup.SlotBook.Keyspace;
import dev.drover.operations.check.Problem;
import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.AdminSession;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;

/** Decides who owns the slots of a shard that went back in time, and reports the rows that are lost. */
final class Reassignment {
    private static final String RECOVER =
            "Restore a backup of the whole cluster to other servers, and insert these rows from there through a router.";

    private static final String STREAM_LAGS = """
            EXISTS (SELECT FROM drover.stream_slot
                    WHERE stream ~ '^drover_move_[0-9]+_back$' AND active_pid IS NOT NULL AND confirmed_flush_lsn < ?::pg_lsn)""";
    private static final Duration STREAM_LIMIT = Duration.ofMinutes(1);
    private static final Duration POLL = Duration.ofMillis(50);

    private final Sessions sessions;
    private final AdminSession home;
    private final SlotBook book;
    private final List<Member> involved;
    private final String moves;
    private final List<Problem> report = new ArrayList<>();

    /** @param moves the ids of those that the restore has broken, as an array's text */
    Reassignment(Sessions sessions, List<Member> involved, String moves) {
        this.sessions = sessions;
        this.involved = involved;
        this.moves = moves;
        home = sessions.on(0);
        book = new SlotBook(sessions);
    }

    List<Problem> report() {
        return report;
    }

    /** The catalog says what the others own, unless it is what went back in time. */
    void assign(Keyspace keyspace, Member restored, String held, boolean dryRun) {
        String rest = restored.id() == 0 ? takeClaims(keyspace) : book.given(restored, keyspace);
        for (Member other :
                involved.stream().filter(member -> !member.equals(restored)).toList()) {
            String copies = "SELECT drover.handed_over_slots(?::bigint[], ?, ?)";
            String whole = book.slots("? * ?", rest, on(other).value(copies, moves, keyspace.id(), true));
            String partial = book.slots(
                    "? * ? - ? - ?", rest, on(other).value(copies, moves, keyspace.id(), false), whole, held);
            String back = book.slots("? + ? + ? * ?", whole, partial, rest, book.claimed(other, keyspace));
            note(
                    "slots given back",
                    other,
                    keyspace,
                    whole,
                    "They had just moved to shard " + restored.name()
                            + ", and this shard's copies for a rollback are the newest.",
                    false);
            note(
                    "lost rows",
                    other,
                    keyspace,
                    partial,
                    "They had moved to shard " + restored.name()
                            + " since. This shard has them again, but a clean-up may have deleted some of their rows.",
                    true);
            rest = book.slots("? - ?", rest, back);
            book.give(keyspace, restored, rest);
            book.give(keyspace, other, book.slots("? + ?", book.given(other, keyspace), back));
            if (!dryRun) {
                if (restored.id() == 0 && !whole.equals(SlotBook.NOTHING)) {
                    drainStreamsBack(keyspace);
                }
                on(other)
                        .execute(
                                "SELECT drover.take_back_slots(?::bigint[], ?, ?::int4multirange)",
                                moves,
                                keyspace.id(),
                                back);
            }
        }
        book.give(keyspace, restored, rest);
        String mapping = book.mapping(keyspace);
        String renumbered = on(restored)
                .value(
                        "SELECT drover.new_slots_with_rows(?, ?::jsonb, ?::int4multirange)",
                        keyspace.id(),
                        mapping,
                        rest);
        note(
                "slots that moved away",
                restored,
                keyspace,
                book.slots("? - ?", held, rest),
                "Other shards own them now.",
                false);
        note(
                "lost rows",
                restored,
                keyspace,
                book.slots("? - ? - ?", rest, held, renumbered),
                "They came to this shard after the time that it was restored to, so it lacks their rows.",
                true);
        for (String folded : on(restored)
                .column("SELECT drover.folded_in(?, ?::jsonb, ?::int4multirange)", keyspace.id(), mapping, rest)) {
            report.add(Problem.of(
                    "lost rows",
                    restored.name(),
                    "keyspace " + keyspace.name(),
                    null,
                    "The rows of " + folded + " came to this shard after the time that it was restored to.",
                    RECOVER));
        }
    }

    /** A home shard that has lost only its catalog may have newer rows than a stream has brought back so far. */
    private void drainStreamsBack(Keyspace keyspace) {
        home.execute(
                "SELECT drover.lock_gently(ARRAY(SELECT relation FROM drover.placed_table WHERE keyspace_id = ?), 'SHARE')",
                keyspace.id());
        String end = home.value("SELECT pg_current_wal_flush_lsn()");
        long deadline = System.nanoTime() + STREAM_LIMIT.toNanos();
        while (home.isTrue(STREAM_LAGS, end)) {
            if (System.nanoTime() - deadline > 0) {
                throw SqlError.of(
                                SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                                "a move's stream back from the home shard has not caught up within a minute")
                        .with(SqlError.HINT, "Run this again when pg_stat_replication there shows that it has.");
            }
            LockSupport.parkNanos(POLL.toNanos());
        }
    }

    /** Gives the other shards the slots that their guards claim, and returns the rest. */
    private String takeClaims(Keyspace keyspace) {
        String rest = home.value(
                "SELECT range_agg(int4range(first_slot, last_slot, '[]')) FROM drover.slot_range WHERE keyspace_id = ?",
                keyspace.id());
        List<Member> others = involved.subList(1, involved.size());
        Map<Member, String> claims =
                others.stream().collect(Collectors.toMap(other -> other, other -> book.claimed(other, keyspace)));
        home.execute("DELETE FROM drover.slot_range WHERE keyspace_id = ?", keyspace.id());
        for (Member other : others) {
            String claimed = claims.getOrDefault(other, SlotBook.NOTHING);
            if (!book.slots("? - ?", claimed, rest).equals(SlotBook.NOTHING)) {
                throw SqlError.of(
                                SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                                "shard " + other.name() + " claims slots of keyspace " + keyspace.name()
                                        + " that another claims, or the catalog's copy lacks")
                        .with(
                                SqlError.HINT,
                                "If several shards went back in time, restore the whole cluster to one moment.");
            }
            book.give(keyspace, other, claimed);
            rest = book.slots("? - ?", rest, claimed);
        }
        return rest;
    }

    /** A global index's entries are made again from its table, so its slots are no news. */
    private void note(String what, Member shard, Keyspace keyspace, String slots, String meaning, boolean lost) {
        String index = "? IN (SELECT keyspace_id FROM drover.global_index)";
        if (!slots.equals(SlotBook.NOTHING)
                && involved.stream().noneMatch(member -> on(member).isTrue(index, keyspace.id()))) {
            String object = "keyspace " + keyspace.name();
            String detail = "Slots " + book.slots("drover.format_slots(?)", slots) + ". " + meaning;
            report.add(
                    lost
                            ? Problem.of(what, shard.name(), object, null, detail, RECOVER)
                            : Problem.mended(what, shard.name(), object, detail));
        }
    }

    private AdminSession on(Member member) {
        return sessions.on(member.id());
    }
}
