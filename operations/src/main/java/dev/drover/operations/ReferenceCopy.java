package dev.drover.operations;

import dev.drover.operations.rows.Rows;
import dev.drover.planner.sql.Quote;
import dev.drover.router.catalog.AdminSession;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * Fills a new shard's reference tables while the application writes to them. It copies a snapshot, replays the home
 * shard's log of changes until little is left, and keeps writers off only for that rest.
 */
final class ReferenceCopy {
    private static final String EXACT_TEXT = Rows.SETTINGS + "; SET idle_in_transaction_session_timeout = 0";
    private static final String STAGE = "COPY drover.reference_changes (relation, old_image, new_image) FROM STDIN";
    private static final Duration SHORT_ROUND = Duration.ofMillis(100);
    private static final int MOST_ROUNDS = 20;

    private final AdminSession home;
    private final AdminSession shard;
    private final Job job;
    private final List<String> tables;
    private final List<String> resume = new ArrayList<>();

    /**
     * @param home a session for this alone
     * @param shard in the transaction that fills the new shard
     */
    ReferenceCopy(AdminSession home, AdminSession shard, Job job) {
        this.job = job;
        this.home = home;
        this.shard = shard;
        tables = tables(home);
    }

    static List<String> tables(AdminSession home) {
        return home.column("SELECT relation FROM drover.reference_leaf ORDER BY 1");
    }

    static void stopLog(AdminSession home) {
        home.script("SELECT setval('drover.reference_log_switch', 0); DELETE FROM drover.reference_log");
    }

    boolean isEmpty() {
        return tables.isEmpty();
    }

    void start() {
        home.script(EXACT_TEXT + "; SELECT setval('drover.reference_log_switch', 1)");
        // Whoever wrote before the log was on has ended once the tables could be locked.
        for (String table : tables) {
            home.execute("SELECT drover.lock_gently(ARRAY[?::regclass], 'SHARE', keep => false)", table);
        }
        home.execute("SELECT drover.require_trusted_code('copy the reference tables',"
                + " ARRAY(SELECT relation::regclass FROM drover.reference_leaf))");
        // The rows meet their foreign keys as a whole, but not table by table.
        shard.script(EXACT_TEXT + "; SET LOCAL session_replication_role = replica");
        for (String table : tables) {
            resume.addAll(shard.column("SELECT drover.suspend_behavior(?::regclass)", table));
            inSnapshot(table, () -> copy(table));
            shard.script("ANALYZE " + table);
        }
    }

    void catchUp() {
        for (int round = 0; round < MOST_ROUNDS; round++) {
            long start = System.nanoTime();
            changed().forEach(table -> inSnapshot(table, () -> replay(table)));
            if (System.nanoTime() - start < SHORT_ROUND.toNanos()) {
                return;
            }
        }
    }

    /** Makes the copies equal. Writers then wait until the session at home ends. */
    void finish() {
        home.script("BEGIN; SET LOCAL idle_in_transaction_session_timeout = '2min'");
        Gently.lock(home, tables, "SHARE");
        changed().forEach(this::replay);
        resume.forEach(shard::script);
    }

    /** Fails if the session that keeps writers off has ended. */
    void requireLocks() {
        home.script("SELECT");
    }

    private List<String> changed() {
        return home
                .column("SELECT relation FROM drover.reference_leaf"
                        + " WHERE relation::regclass IN (SELECT relation FROM drover.reference_log)")
                .stream()
                .filter(tables::contains)
                .toList();
    }

    /** The lock comes first, as a snapshot from before a TRUNCATE would show the table empty. */
    private void inSnapshot(String table, Runnable work) {
        home.script("BEGIN ISOLATION LEVEL REPEATABLE READ; LOCK " + table + " IN ACCESS SHARE MODE");
        work.run();
        // What a runner that has lost its claim took from the log belongs to the next one.
        job.requireClaim(home);
        home.script("COMMIT");
    }

    private void replay(String table) {
        if (!home.isTrue(
                "EXISTS (SELECT FROM drover.reference_log WHERE relation = ?::regclass AND sign = 0)", table)) {
            home.copyTo(shard, takeLog(table), STAGE);
            if (shard.isTrue("drover.catch_up(?::regclass)", table)) {
                return;
            }
        }
        shard.script("DELETE FROM ONLY " + table);
        copy(table);
    }

    private void copy(String table) {
        home.execute("DELETE FROM drover.reference_log WHERE relation = ?::regclass", table);
        home.copyTo(shard, "COPY " + table + " TO STDOUT", "COPY " + table + " FROM STDIN");
    }

    private static String takeLog(String table) {
        return """
            COPY (
                WITH taken AS (DELETE FROM drover.reference_log WHERE relation = %s::regclass RETURNING *)
                SELECT 0, CASE WHEN net < 0 THEN image END, CASE WHEN net > 0 THEN image END
                FROM (SELECT image, sum(sign) AS net FROM taken GROUP BY image) images, generate_series(1, abs(net))
            ) TO STDOUT""".formatted(Quote.literal(table));
    }
}
