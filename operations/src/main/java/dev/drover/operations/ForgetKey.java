package dev.drover.operations;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** The job behind {@code drover.forget_key}: see forgetting.sql. */
final class ForgetKey {
    private static final int PATIENCE_SECONDS = 60;
    private static final Duration PAUSE = Duration.ofMillis(250);
    private static final String COPIES_STEP = "Waiting for the deletion to reach the copies of move ";

    private final DatabaseUrl catalog;
    private final Claim claim;
    private final Job job;

    ForgetKey(DatabaseUrl catalog, Claim claim) {
        this.catalog = catalog;
        this.claim = claim;
        job = claim.job();
    }

    /** Returns how long the job has to wait, or nothing if it is done. */
    Optional<Duration> run() {
        String key = job.arguments().get("key");
        if (key == null) {
            return Optional.empty();
        }
        String keyspace = job.argument("keyspace");
        Optional<String> wait = awaitCopies()
                .or(() -> claim
                        .home()
                        .column(
                                "SELECT why FROM drover.give_up_slots(?, ?::int, ?) why WHERE why IS NOT NULL",
                                job.id(),
                                keyspace,
                                key)
                        .stream()
                        .findFirst());
        if (wait.isEmpty()) {
            claim.home().execute("SELECT drover.erase_key(?, ?::int, ?)", job.id(), keyspace, key);
        }
        wait.filter(step -> !step.equals(job.step())).ifPresent(claim::progress);
        return wait.map(step -> PAUSE);
    }

    /** Copies are looked for until the job first waits for something else. */
    private Optional<String> awaitCopies() {
        if (job.step() != null && !job.step().startsWith(COPIES_STEP)) {
            return Optional.empty();
        }
        try (AdminSession home = AdminSession.open(catalog, 0);
                Sessions sessions = new Sessions(Member.all(catalog, home))) {
            String behind = String.join(", ", sweep(home, sessions));
            if (!behind.isEmpty()
                    && home.isTrue(
                            "(SELECT requested_at < now() - ? * interval '1 s' FROM drover.job WHERE id = ?)",
                            PATIENCE_SECONDS,
                            job.id())) {
                throw SqlError.of(
                                SqlState.OBJECT_IN_USE,
                                "the key's rows are deleted, but move " + behind + " may still have copies of them")
                        .with(SqlError.DETAIL, "The move has not caught up, or the key has been written again.")
                        .with(SqlError.HINT, "The copies go when it catches up. Run the command again to be sure.");
            }
            return behind.isEmpty() ? Optional.empty() : Optional.of(COPIES_STEP + behind);
        }
    }

    private Set<String> sweep(AdminSession home, Sessions sessions) {
        String keyspace = job.argument("keyspace");
        Set<String> behind = new TreeSet<>(home.column(
                "SELECT drover.moves_behind(?::int, requested_at) FROM drover.job WHERE id = ?", keyspace, job.id()));
        for (Member member : sessions.members()) {
            AdminSession shard = sessions.on(member.id());
            if (shard.isTrue("EXISTS (SELECT FROM drover.moving_slots)")) {
                shard.script("SET session_replication_role = replica");
                behind.addAll(shard.column("SELECT drover.forget_copies(?::int, ?)", keyspace, job.argument("key")));
            }
        }
        return behind;
    }
}
