package dev.drover.operations;

import dev.drover.operations.rollout.Drift;
import dev.drover.planner.SqlError;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.resource.SqlFile;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;

/** Compares each shard's schema with the home shard's, for {@code drover.schema_drift}. */
public final class SchemaSurvey {
    private static final String OUTLINE = SqlFile.read(SchemaSurvey.class, "schema-outline.sql");
    private static final String UNFINISHED = SqlFile.read(SchemaSurvey.class, "unfinished.sql");
    private static final Duration PERIOD = Duration.ofSeconds(20);
    private static final Duration PAUSE = Duration.ofMillis(300);
    private static final int ATTEMPTS = 100;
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
        Set<String> wanted = outline(catalog, true);
        for (Member member : Member.all(catalog, home)) {
            Set<String> present = Set.of();
            Drift drift = Drift.NONE;
            List<String> unfinished = List.of();
            String problem = null;
            try (AdminSession shard = AdminSession.open(member.url(), ANSWER_LIMIT_MILLIS)) {
                present = member.id() == 0 ? wanted : outline(member.url(), true);
                if (!present.equals(wanted)) {
                    drift = Drift.between(() -> outline(catalog, true), () -> outline(member.url(), true));
                }
                unfinished = shard.column(UNFINISHED);
            } catch (SqlError e) {
                problem = e.getMessage();
            }
            home.execute(
                    "SELECT drover.record_schema_survey(?, ?::timestamptz, ?, ?, ?, ?, ?)",
                    member.id(),
                    startedAt,
                    present.toArray(String[]::new),
                    drift.missing().toArray(String[]::new),
                    drift.unexpected().toArray(String[]::new),
                    unfinished.toArray(String[]::new),
                    problem);
        }
    }

    /** Why no rows may move between two shards. Across major versions, equal definitions are printed differently. */
    public static List<String> obstacles(DatabaseUrl catalog, AdminSession home, int sourceId, int targetId) {
        Map<Integer, Member> members =
                Member.all(catalog, home).stream().collect(Collectors.toMap(Member::id, member -> member));
        Member source = Objects.requireNonNull(members.get(sourceId));
        Member target = Objects.requireNonNull(members.get(targetId));
        try (Sessions sessions = new Sessions(List.of(source, target))) {
            if (ServerCheck.major(sessions.on(sourceId)) != ServerCheck.major(sessions.on(targetId))) {
                return List.of();
            }
        }
        return Drift.between(() -> outline(source.url(), false), () -> outline(target.url(), false))
                .describe(source.name(), target.name());
    }

    /** Printing a definition locks its relation, so this gives way to DDL, and starts over if that drops an object. */
    public static Set<String> outline(DatabaseUrl shard, boolean withAmbient) {
        try (AdminSession session = AdminSession.open(shard, ANSWER_LIMIT_MILLIS)) {
            session.script("SET lock_timeout = '200ms'; SET jit = off");
            for (int attempt = 1; ; attempt++) {
                try {
                    return new TreeSet<>(session.column(OUTLINE, withAmbient));
                } catch (SqlError e) {
                    if (attempt == ATTEMPTS || session.isBroken()) {
                        throw e;
                    }
                    LockSupport.parkNanos(PAUSE.toNanos());
                }
            }
        }
    }
}
