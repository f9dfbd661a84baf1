package dev.drover.operations;

import dev.drover.planner.SqlError;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.resource.SqlFile;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.locks.LockSupport;

/** Compares each shard's schema with the home shard's, for {@code drover.schema_drift}. */
public final class SchemaSurvey {
    private static final String OUTLINE = SqlFile.read(SchemaSurvey.class, "schema-outline.sql");
    private static final Duration PERIOD = Duration.ofSeconds(20);
    private static final Duration SECOND_LOOK = Duration.ofMillis(500);
    private static final int ANSWER_LIMIT_MILLIS = 60_000;

    private SchemaSurvey() {}

    public static Routine start(DatabaseUrl catalog) {
        return Routine.start(catalog, "drover_drift", PERIOD, home -> {
            if (home.isTrue("drover.claim_schema_survey()")) {
                run(catalog, home);
            }
        });
    }

    static void run(DatabaseUrl catalog, AdminSession home) {
        String startedAt = home.value("SELECT clock_timestamp()");
        Set<String> wanted = outline(catalog);
        for (Member member : Member.all(catalog, home)) {
            Set<String> present = Set.of();
            Set<String> missing = new TreeSet<>();
            Set<String> unexpected = new TreeSet<>();
            String problem = null;
            try {
                present = member.id() == 0 ? wanted : outline(member.url());
                if (!present.equals(wanted)) {
                    // Shards commit DDL one after another, so only a difference that lasts is drift.
                    missing = without(wanted, present);
                    unexpected = without(present, wanted);
                    LockSupport.parkNanos(SECOND_LOOK.toNanos());
                    wanted = outline(catalog);
                    present = outline(member.url());
                    missing.retainAll(without(wanted, present));
                    unexpected.retainAll(without(present, wanted));
                }
            } catch (SqlError e) {
                problem = e.getMessage();
                missing.clear();
                unexpected.clear();
            }
            home.execute(
                    "SELECT drover.record_schema_survey(?, ?::timestamptz, ?, ?, ?, ?)",
                    member.id(),
                    startedAt,
                    present.toArray(String[]::new),
                    missing.toArray(String[]::new),
                    unexpected.toArray(String[]::new),
                    problem);
        }
    }

    /** Printing a definition locks its relation, so this gives way to DDL. */
    private static Set<String> outline(DatabaseUrl shard) {
        try (AdminSession session = AdminSession.open(shard, ANSWER_LIMIT_MILLIS)) {
            session.script("SET lock_timeout = '200ms'; SET jit = off");
            List<String> lines = session.column(OUTLINE, true);
            return new TreeSet<>(lines);
        }
    }

    private static Set<String> without(Set<String> lines, Set<String> others) {
        Set<String> rest = new TreeSet<>(lines);
        rest.removeAll(others);
        return rest;
    }
}
