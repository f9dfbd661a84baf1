package dev.drover.operations;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.Installer;
import dev.drover.router.catalog.Publisher;
import dev.drover.router.login.DatabaseUrl;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/** The job behind {@code drover.remove_shard}: takes a drained shard out of the catalog, and Drover out of it. */
final class RemoveShard {
    private static final Duration WAIT = Duration.ofSeconds(10);
    private static final Duration POLL = Duration.ofMillis(10);
    private static final int ANSWER_LIMIT_MILLIS = 60_000;

    /** Only a superuser can end a superuser's. */
    private static final String END_CONNECTIONS = """
            SELECT pg_terminate_backend(pid) FROM drover.backend JOIN pg_stat_activity USING (pid)
            JOIN pg_roles r ON r.oid = usesysid
            WHERE backend_start <= registered_at AND (NOT rolsuper OR current_setting('is_superuser')::boolean)""";

    private final DatabaseUrl catalog;
    private final Job job;
    private final String name;
    private final Consumer<String> progress;

    RemoveShard(DatabaseUrl catalog, Job job, Consumer<String> progress) {
        this.catalog = catalog;
        this.job = job;
        this.name = job.argument("name");
        this.progress = progress;
    }

    void run() {
        Member removed;
        try (AdminSession home = AdminSession.open(catalog, 0);
                AdminSession locks = AdminSession.open(catalog, 0);
                Publisher publisher = new Publisher(catalog)) {
            if (job.step() != null && !home.isTrue("EXISTS (SELECT FROM drover.shard WHERE name = ?)", name)) {
                publisher.epochs().publish();
                return;
            }
            Gently.beginWithoutDdl(home);
            home.execute("SELECT id FROM drover.shard WHERE name = ? FOR UPDATE", name);
            home.execute("SELECT drover.require_removable(?), drover.require_no_moves(?)", name, name);
            progress.accept("Taking it out of the catalog");
            try (Sessions sessions = new Sessions(Member.all(catalog, home))) {
                removed = sessions.members().stream()
                        .filter(member -> member.name().equals(name))
                        .findFirst()
                        .orElseThrow();
                List<AdminSession> others = sessions.members().stream()
                        .filter(member -> !member.equals(removed))
                        .map(member -> sessions.on(member.id()))
                        .toList();
                // Only DDL and writers of reference tables still commit there.
                locks.script("BEGIN; SET LOCAL idle_in_transaction_session_timeout = '2min'");
                Gently.lock(locks, ReferenceCopy.tables(locks), "SHARE");
                others.forEach(shard -> awaitDecisions(shard, removed));
            }
            home.execute("DELETE FROM drover.shard WHERE id = ?", removed.id());
            Installer.outdateSnapshots(home);
            home.script("COMMIT");
            publisher.epochs().publish();
        }
        retire(removed);
    }

    /** A prepared transaction can't be settled once the shard that decides it is gone. */
    private void awaitDecisions(AdminSession shard, Member removed) {
        String names = shard.value("SELECT ARRAY(SELECT gid FROM pg_prepared_xacts WHERE gid ~ '^drover')");
        if (!await(shard, "EXISTS (SELECT FROM pg_prepared_xacts WHERE gid = ANY (?::text[]))", names)) {
            throw SqlError.of(
                            SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                            "commits are in doubt, and shard \"" + removed.name() + "\" may have to decide them")
                    .with(SqlError.HINT, "Remove it when \"drover status\" shows none.");
        }
    }

    /** The cluster no longer needs the shard, so it may be down. */
    private void retire(Member removed) {
        progress.accept("Taking Drover out of its database");
        try (AdminSession shard = AdminSession.open(removed.url(), ANSWER_LIMIT_MILLIS)) {
            await(
                    shard,
                    "EXISTS (SELECT FROM drover.backend JOIN pg_stat_activity USING (pid) WHERE state <> ?)",
                    "idle");
            shard.execute(END_CONNECTIONS);
            shard.script("SET lock_timeout = " + WAIT.toMillis());
            Installer.removeFrom(shard);
        } catch (SqlError e) {
            progress.accept(
                    "Its database keeps schema drover and its copies of the reference tables: " + e.getMessage());
        }
    }

    private static boolean await(AdminSession shard, String busy, String argument) {
        long deadline = System.nanoTime() + WAIT.toNanos();
        while (shard.isTrue(busy, argument)) {
            if (System.nanoTime() - deadline > 0) {
                return false;
            }
            LockSupport.parkNanos(POLL.toNanos());
        }
        return true;
    }
}
