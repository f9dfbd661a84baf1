package dev.drover.operations.failover;

import dev.drover.operations.Member;
import dev.drover.operations.Sessions;
import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.router.commit.Recovery;
import dev.drover.router.login.DatabaseUrl;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/** The commits that an older copy of a shard has prepared or was to decide. No router settles them while it refuses that. */
public final class DoubtfulCommits {
    private static final String PREPARED = """
            EXISTS (SELECT FROM pg_prepared_xacts WHERE database = current_database() AND gid ~ '^drover'
                    AND ?::text IN (split_part(gid, ':', 3), split_part(gid, ':', 5)))""";
    private static final Duration LIMIT = Duration.ofSeconds(30);
    private static final Duration POLL = Duration.ofMillis(100);

    private DoubtfulCommits() {}

    /** Their locks would be in the way of a repair. The members' URLs must reach the copy. */
    public static void settle(List<Member> members, int shardId, Consumer<String> progress) {
        try (Sessions sessions = new Sessions(members)) {
            List<Member> waiting = members.stream()
                    .filter(member -> isWaiting(sessions, member, shardId))
                    .toList();
            if (waiting.isEmpty()) {
                return;
            }
            progress.accept("Settling its commits in doubt");
            Map<Shard, DatabaseUrl> urls = new HashMap<>();
            members.forEach(member -> urls.put(new Shard(member.id(), member.name()), member.url()));
            Recovery recovery = new Recovery(() -> urls);
            try {
                long deadline = System.nanoTime() + LIMIT.toNanos();
                while (waiting.stream().anyMatch(member -> isWaiting(sessions, member, shardId))) {
                    if (System.nanoTime() - deadline > 0) {
                        throw SqlError.of(
                                        SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                                        "shard \"" + sessions.member(shardId).name()
                                                + "\" has commits that stay in doubt")
                                .with(
                                        SqlError.HINT,
                                        "\"drover status\" says why. Repair it when the shards that decide them are up.");
                    }
                    LockSupport.parkNanos(POLL.toNanos());
                }
            } finally {
                recovery.close();
            }
        }
    }

    /** Routers settle those of another shard that is down once it is back. */
    private static boolean isWaiting(Sessions sessions, Member member, int shardId) {
        try {
            return sessions.on(member.id()).isTrue(PREPARED, shardId);
        } catch (SqlError e) {
            if (member.id() == shardId) {
                throw e;
            }
            return false;
        }
    }
}
