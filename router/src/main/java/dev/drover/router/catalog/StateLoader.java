package dev.drover.router.catalog;

import dev.drover.planner.placement.Shard;
import dev.drover.router.login.ShardAddress;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Reads each next {@link ClusterState}, and tells when there is one to read. One thread uses it at a time. */
final class StateLoader {
    private static final int SHARD_WAIT_SECONDS = 3;
    /** Looking for DDL that no router ran may take this share of the time. */
    private static final int IDLE_PER_POLL = 100;

    private final AdminPool pool;
    private final ShardAddress homeAddress;
    /** The shards that have yet to say what their OIDs are. */
    private final Map<Integer, CompletableFuture<LocalOids>> late = new HashMap<>();

    private long nextPollNanos = System.nanoTime();

    private record Reading(Roster roster, Definitions definitions, LocalOids.Renewal oids) {}

    StateLoader(AdminPool pool, ShardAddress homeAddress) {
        this.pool = pool;
        this.homeAddress = homeAddress;
    }

    ClusterState load(@Nullable ClusterState last) {
        return load(last, false);
    }

    private ClusterState load(@Nullable ClusterState last, boolean trustsEpochs) {
        Reading read = pool.atHome(home -> home.inSnapshot(() -> read(home, last, trustsEpochs)));
        Set<Integer> behind = Set.copyOf(late.keySet());
        late.clear();
        for (Roster.Member shard : read.roster().shards()) {
            if (shard.id() != Shard.HOME_ID) {
                late.put(
                        shard.id(),
                        last == null || behind.contains(shard.id())
                                ? ask(shard, LocalOids::read)
                                : ask(
                                        shard,
                                        session -> read.oids().elsewhere().apply(last.localOids(shard.id()), session)));
            }
        }
        CompletableFuture.allOf(late.values().toArray(CompletableFuture<?>[]::new))
                .exceptionally(askedAgainLater -> null)
                .completeOnTimeout(null, SHARD_WAIT_SECONDS, TimeUnit.SECONDS)
                .join();
        return assemble(read.roster(), read.definitions(), read.oids().home(), last);
    }

    private Reading read(AdminSession home, @Nullable ClusterState last, boolean trustsEpochs) {
        Roster roster = pool.roster(home);
        Changes changes = trustsEpochs
                        && last != null
                        && roster.shards().equals(last.roster().shards())
                ? Changes.read(
                        home,
                        "drover.changed_since(" + last.epoch() + ", ARRAY"
                                + last.roster().announcements().keySet() + "::int8[])")
                : Changes.ANY;
        return new Reading(
                roster,
                (last == null ? Definitions.builtIn(home) : last.definitions()).reread(home, changes),
                (last == null ? LocalOids.UNKNOWN : last.localOids(Shard.HOME_ID)).renew(home, changes));
    }

    /** The given state itself if it is still true. */
    ClusterState poll(ClusterState last) {
        if (!last.definitions().isComplete()) {
            return load(last);
        }
        ClusterState next = pool.atHome(pool::roster).equals(last.roster()) ? withLateOids(last) : load(last, true);
        return schemaChanged(next) ? load(next) : next;
    }

    private ClusterState withLateOids(ClusterState last) {
        for (Roster.Member shard : last.roster().shards()) {
            late.computeIfPresent(
                    shard.id(),
                    (id, answer) -> answer.isCompletedExceptionally() ? ask(shard, LocalOids::read) : answer);
        }
        return late.values().stream().anyMatch(StateLoader::hasAnswered)
                ? assemble(last.roster(), last.definitions(), last.localOids(Shard.HOME_ID), last)
                : last;
    }

    private boolean schemaChanged(ClusterState known) {
        long start = System.nanoTime();
        if (start - nextPollNanos < 0) {
            return false;
        }
        long version = pool.atHome(home -> home.number("SELECT drover.schema_version()"));
        nextPollNanos = start + Math.min((System.nanoTime() - start) * IDLE_PER_POLL, TimeUnit.SECONDS.toNanos(5));
        return version != known.definitions().versions().digest();
    }

    private CompletableFuture<LocalOids> ask(Roster.Member shard, Function<AdminSession, LocalOids> question) {
        return CompletableFuture.supplyAsync(() -> pool.call(shard.address(), question), Thread::startVirtualThread);
    }

    private static boolean hasAnswered(CompletableFuture<LocalOids> answer) {
        return answer.isDone() && !answer.isCompletedExceptionally();
    }

    private ClusterState assemble(Roster roster, Definitions definitions, LocalOids home, @Nullable ClusterState last) {
        Map<Integer, LocalOids> oids = new HashMap<>();
        for (Roster.Member shard : roster.shards()) {
            CompletableFuture<LocalOids> answer = late.get(shard.id());
            if (answer != null && hasAnswered(answer)) {
                oids.put(shard.id(), answer.join());
                late.remove(shard.id());
            } else if (last != null) {
                oids.put(shard.id(), last.localOids(shard.id()));
            }
        }
        oids.put(Shard.HOME_ID, home);
        return new ClusterState(roster, homeAddress, definitions, oids);
    }
}
