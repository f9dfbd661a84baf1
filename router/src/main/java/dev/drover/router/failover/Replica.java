package dev.drover.router.failover;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.router.login.ShardAddress;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One of a shard's replicas, and how far this router has seen it follow the primary. */
public final class Replica {
    /** Shorter than a router's lease, so that one that was frozen and expelled asks again before it reads. */
    private static final long TRUSTED_NANOS = TimeUnit.SECONDS.toNanos(2);

    private record Sighting(
            ServerState state,
            @Nullable String problem,
            @Nullable Following following) {}

    private record Following(
            Server primary,
            long askedNanos,
            OptionalLong freshAsOfNanos,
            OptionalLong laggingSinceNanos,
            long lagBytes,
            long requiredEpoch) {
        @Nullable
        Double lagSeconds() {
            if (laggingSinceNanos.isEmpty()) {
                return null;
            }
            return lagBytes == 0 ? 0 : Math.max(0, askedNanos - laggingSinceNanos.getAsLong()) / 1e9;
        }
    }

    private final Site site;
    private final ShardAddress address;
    /** Clients' writes from before then may not have been noted. */
    private final long listedNanos = System.nanoTime();

    private volatile Sighting last = new Sighting(ServerState.DOWN, "it has not answered yet", null);
    private volatile long position;

    Replica(Site site, ShardAddress address) {
        this.site = site;
        this.address = address;
    }

    public Shard shard() {
        return site.shard();
    }

    public ShardAddress address() {
        return address;
    }

    /** Whether connections to it are worth keeping. */
    public boolean isStreaming() {
        Following following = last.following();
        return following != null && following.primary().equals(site.server());
    }

    /** Whether it has all that was committed before that time, and a router at that epoch may read it. */
    public boolean covers(long sinceNanos, long epoch, long nowNanos) {
        Following following = last.following();
        return following != null
                && following.primary() == site.server()
                && nowNanos - following.askedNanos() < TRUSTED_NANOS
                && following.requiredEpoch() <= epoch
                && following.freshAsOfNanos().isPresent()
                && following.freshAsOfNanos().getAsLong() - sinceNanos > 0
                && following.freshAsOfNanos().getAsLong() - listedNanos > 0;
    }

    /** Fails unless a new connection has reached a standby with all that this one is believed to have. */
    public void verify(Standing found, long believedPosition) {
        if (!found.standby() || !follows(found, site.server()) || found.position() < believedPosition) {
            throw SqlError.of(
                    SqlState.CANNOT_CONNECT_NOW,
                    "the server at " + address.hostAndPort() + " is not the replica that it was");
        }
    }

    /** The WAL that it had replayed when it was last asked. */
    public long position() {
        return position;
    }

    /** On another timeline the same position can stand for other commits. */
    private boolean follows(Standing found, Server primary) {
        return site.owns(found) && found.system().equals(primary.system()) && found.timeline() == primary.timeline();
    }

    void saw(Standing found, long askedNanos) {
        Server primary;
        Positions positions;
        synchronized (site) {
            primary = site.server();
            positions = site.positions();
        }
        position = found.position();
        if (!site.owns(found)
                || !(found.system().equals(primary.system()) || primary.system().isEmpty())) {
            last = new Sighting(ServerState.FOREIGN, "it is no copy of this shard's primary", null);
        } else if (!found.standby()) {
            last = new Sighting(
                    ServerState.DEPOSED, "it is a primary of its own, on timeline " + found.timeline(), null);
        } else if (!follows(found, primary)) {
            last = new Sighting(
                    ServerState.STANDBY,
                    "it is on timeline " + found.timeline() + ", and the primary on " + primary.timeline(),
                    null);
        } else {
            last = new Sighting(
                    ServerState.STREAMING,
                    null,
                    new Following(
                            primary,
                            askedNanos,
                            positions.freshAsOf(found.position()),
                            positions.laggingSince(found.position()),
                            positions.bytesAhead(found.position()),
                            found.requiredEpoch()));
        }
    }

    /** It serves no read until it has been seen again. */
    public void lost(String problem) {
        last = new Sighting(ServerState.DOWN, problem, null);
    }

    ServerReport report() {
        Sighting seen = last;
        Following following = seen.following();
        return new ServerReport(
                shard(),
                address,
                false,
                seen.state(),
                following == null ? null : following.lagBytes(),
                following == null ? null : following.lagSeconds(),
                seen.problem());
    }
}
