package dev.drover.server.cli;

import dev.drover.router.catalog.AdminSession;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What the commands on single keys and on ranges share: following their job, and then its moves. */
record Remapping(AdminSession session, Output output) {
    private static final String PLAN = "keyspace, slots, source, target, bytes_total AS at_most_bytes";
    private static final String MOVED = "id, keyspace, slots, source, target, rows_copied, bytes_copied, pause_ms";
    private static final String KEY = """
            SELECT slot, drover.owner_of(keyspace_id, slot) AS shard
            FROM drover.remap r, drover.remapped_slots(r) slots, generate_series(lower(slots), upper(slots) - 1) slot
            WHERE id = ? ORDER BY slot""";

    /** Starts a job that folds slots together. The way back from that is to part them again, so it has no window. */
    void fold(String function, KeyOptions key, FoldOptions options) throws InterruptedException {
        follow(session.value(
                "SELECT " + function + "(?::regclass, ?, pg_catalog.pg_size_bytes(?::text), ?)",
                key.table,
                key.key,
                options.maxRate,
                options.dryRun));
    }

    /** Starts a job whose moves have these options, which go after the function's own arguments. */
    void move(String function, String placeholders, MoveOptions options, @Nullable Object... own)
            throws InterruptedException {
        follow(options.call(session, function, placeholders, own).getFirst());
    }

    private void follow(String job) throws InterruptedException {
        long id = Long.parseLong(job);
        JobWatch.follow(session, id, output);
        boolean dryRun = session.isTrue("(SELECT dry_run FROM drover.remaps WHERE id = ?)", id);
        List<String> moves = session.column("SELECT unnest(moves) FROM drover.remaps WHERE id = ?", id);
        MoveWatch watch = new MoveWatch(session, output);
        watch.follow(moves, dryRun ? "state = 'planned'" : MoveWatch.SERVING);
        List<String> obstacles = session.column(
                "SELECT DISTINCT unnest(m.refusals) FROM drover.remaps r JOIN drover.moves m ON m.id = ANY (r.moves) WHERE r.id = ?",
                id);
        List<Map<String, @Nullable Object>> slots = Rows.read(session, KEY, id);
        String text = moves.isEmpty()
                ? "No row has to move.\n"
                : Output.table(dryRun ? "Plan" : "Moved", watch.rows(dryRun ? PLAN : MOVED, moves));
        output.result(
                Map.of(
                        "id",
                        id,
                        "dry_run",
                        dryRun,
                        "moves",
                        watch.rows("*", moves),
                        "slots",
                        slots,
                        "obstacles",
                        obstacles),
                text + (dryRun ? Rebalancing.verdict(obstacles) : "\n" + Output.table("Now in", slots)));
    }
}
