package dev.drover.operations;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import java.time.Duration;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/** The job behind {@code drover.forget_key}: it sees to it that no move keeps a copy of a deleted key's rows. */
final class ForgetKey {
    private static final Duration PATIENCE = Duration.ofSeconds(60);
    private static final Duration POLL = Duration.ofMillis(250);

    private final DatabaseUrl catalog;
    private final Job job;
    private final Consumer<String> progress;

    ForgetKey(DatabaseUrl catalog, Job job, Consumer<String> progress) {
        this.catalog = catalog;
        this.job = job;
        this.progress = progress;
    }

    void run() {
        if (!job.arguments().containsKey("key")) {
            return;
        }
        try (AdminSession home = AdminSession.open(catalog, 0);
                Sessions sessions = new Sessions(Member.all(catalog, home))) {
            long deadline = System.nanoTime() + PATIENCE.toNanos();
            Set<String> behind = sweep(home, sessions);
            while (!behind.isEmpty()
                    && System.nanoTime() < deadline
                    && !Thread.currentThread().isInterrupted()) {
                progress.accept("Waiting for the deletion to reach the copies of move " + String.join(", ", behind));
                LockSupport.parkNanos(POLL.toNanos());
                behind = sweep(home, sessions);
            }
            if (!behind.isEmpty()) {
                throw SqlError.of(
                                SqlState.OBJECT_IN_USE,
                                "the key's rows are deleted, but move " + String.join(", ", behind)
                                        + " may still have copies of them")
                        .with(SqlError.DETAIL, "The move has not caught up, or the key has been written again.")
                        .with(SqlError.HINT, "The copies go when it catches up. Run the command again to be sure.");
            }
            // The key may itself be personal data.
            home.execute("UPDATE drover.job SET arguments = arguments - 'key' WHERE id = ?", job.id());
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
