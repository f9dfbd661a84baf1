package dev.drover.operations.backup;

import dev.drover.operations.Member;
import dev.drover.operations.Sessions;
import dev.drover.operations.check.Problem;
import dev.drover.planner.SqlError;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.NewShard;
import java.util.ArrayList;
import java.util.List;

/** Gives a shard that went back in time the guards, global indexes and sequences that the cluster has by now. */
final class Rejoining {
    /** As drover.describe_global_index has them, which only the home shard knows. */
    private static final String INDEXES = """
            SELECT ARRAY(
                SELECT json_build_object('id', id, 'schema', nspname, 'table', relname, 'index', index_name,
                    'keyspaceId', keyspace_id, 'blockBase', block_base, 'blockWidth', block_width, 'ready', ready)
                FROM drover.global_index JOIN pg_class c ON c.oid = relation JOIN pg_namespace n ON n.oid = relnamespace ORDER BY id)""";

    private final Sessions sessions;
    private final Member member;
    private final AdminSession home;
    private final AdminSession shard;
    private final List<Problem> report = new ArrayList<>();

    Rejoining(Sessions sessions, Member member) {
        this.sessions = sessions;
        this.member = member;
        home = sessions.on(0);
        shard = sessions.on(member.id());
    }

    /** In the transactions that are open on the shard and at home. No stream may lead from the shard. */
    List<Problem> catchUp() {
        AdminSession current =
                sessions.on(sessions.members().get(member.id() == 0 ? 1 : 0).id());
        shard.execute(
                "SELECT drover.drop_index(g) FROM drover.global_index g WHERE id <> ALL (?::int[])",
                current.value("SELECT ARRAY(SELECT id FROM drover.global_index)"));
        shard.script(
                "UPDATE drover.gate SET state = 'away'; DELETE FROM drover.spoilt_move; DELETE FROM drover.guarded_keyspace");
        NewShard.guardAsListed(home, shard);
        shard.execute(
                "SELECT drover.keep_indexes(?::json)",
                home.value(
                        "SELECT json_build_object('sealed', drover.seal_index_plan(?::json[], '{}'))",
                        current.value(INDEXES)));
        List<AdminSession> holders = reachableShards();
        home.column("SELECT sequence FROM drover.divided_sequence JOIN pg_class c ON c.oid = sequence")
                .forEach(sequence -> skipUsedIds(sequence, holders));
        shard.column("SELECT drover.moving_tables(id) FROM drover.guarded_keyspace ORDER BY id")
                .forEach(this::purge);
        return report;
    }

    private void purge(String table) {
        long deleted = shard.number("""
                SELECT drover.purge_rows(relation, 'NOT ' || drover.rows_in(relation, owned))
                FROM drover.guarded_table JOIN drover.guarded_keyspace k ON k.id = keyspace_id WHERE relation = ?::regclass""", table);
        if (deleted > 0 && !table.startsWith("drover_index.")) {
            report.add(Problem.mended(
                    "stale rows",
                    member.name(),
                    table,
                    "Deleted " + deleted + " rows of " + table + " that other shards own now."));
        }
    }

    private List<AdminSession> reachableShards() {
        List<AdminSession> reached = new ArrayList<>();
        for (Member other : sessions.members()) {
            try {
                reached.add(sessions.on(other.id()));
            } catch (SqlError e) {
                report.add(Problem.of(
                        "unseen ids",
                        other.name(),
                        "the sequences",
                        null,
                        "It is down, so shard " + member.name() + " may give out ids again that it holds.",
                        "Repair that shard again when this one is up."));
            }
        }
        return reached;
    }

    /** The shard takes its latest range, and goes on after each id of it that any shard holds. */
    private void skipUsedIds(String sequence, List<AdminSession> holders) {
        for (String range : home.column("""
                SELECT first_value || ' ' || last_value FROM drover.sequence_range WHERE sequence = ?::regclass AND shard_id = ?
                ORDER BY first_value DESC LIMIT 1""", sequence, member.id())) {
            long low = Long.parseLong(range.substring(0, range.indexOf(' ')));
            long high = Long.parseLong(range.substring(range.indexOf(' ') + 1));
            long drawn = shard.number("SELECT drover.hold_sequence(?::regclass)", sequence);
            // A schema that was copied from another shard has that one's range.
            long used =
                    shard.isTrue("(SELECT seqmin <= ? FROM pg_sequence WHERE seqrelid = ?::regclass)", high, sequence)
                            ? drawn
                            : 0;
            for (AdminSession holder : holders) {
                for (String id : holder.column("SELECT drover.highest_id(?::regclass, ?, ?)", sequence, low, high)) {
                    used = Math.max(used, Long.parseLong(id));
                }
            }
            shard.execute("SELECT drover.bound_sequence(?::regclass, ?, ?, nullif(?, 0))", sequence, low, high, used);
        }
    }
}
