package dev.drover.operations;

import dev.drover.planner.SqlError;
import dev.drover.router.Router;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.JsonSource;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.shadow.Shadow;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Has a router mirror traffic for as long as the catalog says so, and records what it finds there. */
public final class Shadowing implements AutoCloseable {
    private static final Duration PERIOD = Duration.ofSeconds(2);

    private record Run(long id, String url, double share, boolean writes) {}

    private final Router router;
    private final Routine routine;
    private @Nullable Run run;
    private boolean closed;

    public Shadowing(DatabaseUrl catalog, Router router) {
        this.router = router;
        routine = Routine.start(catalog, "drover_shadow", PERIOD, this::follow);
    }

    private synchronized void follow(AdminSession home) {
        if (closed) {
            return;
        }
        Run wanted = home.jsonColumn(Run.class, """
                SELECT json_build_object('id', id, 'url', url, 'share', share, 'writes', writes)
                FROM drover.shadow_run WHERE stopped_at IS NULL""").stream().findFirst().orElse(null);
        Run current = run;
        Shadow shadow = router.observers().shadow();
        if (current != null && shadow != null) {
            Shadow.Report report = shadow.takeReport();
            boolean goesOn = current.equals(wanted);
            if (!goesOn) {
                stop();
            }
            report(home, current, goesOn, report);
        }
        if (wanted != null && !wanted.equals(current)) {
            start(home, wanted);
        }
    }

    private void start(AdminSession home, Run wanted) {
        String problem = null;
        try {
            Shadow.Target target =
                    new Shadow.Target(DatabaseUrl.parse(wanted.url).address(), wanted.share, wanted.writes);
            router.observers().mirrorTo(new Shadow(target, router.catalog().routerId()));
        } catch (SqlError e) {
            problem = e.getMessage();
        }
        run = wanted;
        report(home, wanted, problem == null, new Shadow.Report(List.of(), 0, 0, problem));
    }

    private void report(AdminSession home, Run of, boolean mirrors, Shadow.Report report) {
        home.execute(
                "SELECT drover.report_shadow(?, ?, ?, ?::jsonb)",
                of.id,
                router.catalog().routerId(),
                mirrors,
                JsonSource.MAPPER.writeValueAsString(report));
    }

    private void stop() {
        Shadow shadow = router.observers().shadow();
        router.observers().mirrorTo(null);
        run = null;
        if (shadow != null) {
            shadow.close();
        }
    }

    @Override
    public void close() {
        routine.close();
        synchronized (this) {
            closed = true;
            stop();
        }
    }
}
