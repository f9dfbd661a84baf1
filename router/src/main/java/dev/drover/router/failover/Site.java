package dev.drover.router.failover;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.router.login.ShardAddress;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One shard's servers as this router knows them: which is the primary, and whether it may be used. Safe for any thread. */
public final class Site {
    private static final Logger LOG = LoggerFactory.getLogger(Site.class);
    /** So long after a primary has fallen silent, statements that wait for it are given up. */
    private static final long LONGEST_SILENCE_NANOS = TimeUnit.SECONDS.toNanos(10);

    /** What held before a server was asked for its standing, and so must hold in its answer. */
    public record Expected(Server server, long generation, long stamp) {}

    private record Trouble(ServerState state, SqlError error, long sinceNanos, boolean silent) {}

    private final Servers servers;
    private final Shard shard;
    private final Allowance allowance = new Allowance();
    private final RecentWrites writes = new RecentWrites();
    private volatile Listing.Entry listed;
    private volatile Server server;
    private volatile @Nullable Trouble trouble;
    private volatile List<Replica> replicas = List.of();
    private Listing.Address address;
    private long generation;
    private long stamp;
    private Positions positions = new Positions();

    Site(Servers servers, Listing.Entry entry) {
        this.servers = servers;
        shard = new Shard(entry.id(), entry.name());
        listed = entry;
        address = entry.primary().address();
        generation = entry.primary().generation();
        server = serverAt(entry.primary());
    }

    public Shard shard() {
        return shard;
    }

    public Server server() {
        return server;
    }

    public List<Replica> replicas() {
        return replicas;
    }

    public Allowance allowance() {
        return allowance;
    }

    public RecentWrites writes() {
        return writes;
    }

    Listing.Entry listed() {
        return listed;
    }

    synchronized Positions positions() {
        return positions;
    }

    /** The primary as the catalog should list it. */
    synchronized Listing.Place place() {
        return new Listing.Place(address, generation, server.system(), server.timeline());
    }

    boolean owns(Standing standing) {
        return standing.isOf(servers.cluster(), shard.id());
    }

    // Whether it may be used

    public boolean isServing() {
        return trouble == null;
    }

    boolean isBehind() {
        Trouble now = trouble;
        return now != null && now.state() == ServerState.BEHIND;
    }

    /** Whether new work is to wait, because a failover may be under way. */
    public boolean isHeld() {
        Trouble now = trouble;
        return now != null
                && now.state() != ServerState.BEHIND
                && now.state() != ServerState.FOREIGN
                && System.nanoTime() - now.sinceNanos() < TimeUnit.MILLISECONDS.toNanos(listed.holdMillis());
    }

    /** The reason, if the primary gives no answer at all, so that trying it would only take time. */
    public @Nullable SqlError silence() {
        Trouble now = trouble;
        return now != null && now.silent() ? now.error() : null;
    }

    /** Whether a connection that was made to that server must be closed, whatever it is doing. */
    public boolean disowns(Server connected) {
        Trouble now = trouble;
        return !connected.equals(server)
                || (now != null
                        && (now.state() != ServerState.DOWN
                                || (now.silent() && System.nanoTime() - now.sinceNanos() > LONGEST_SILENCE_NANOS)));
    }

    public synchronized Expected expected() {
        return new Expected(server, generation, stamp);
    }

    /** Takes in what a connection to the primary's address has found. Returns its server, or fails with 57P03 if it must not be used. */
    public Server admit(Expected expected, Standing found) {
        if (owns(found)) {
            servers.hearOfHome(found.home());
        }
        Server admitted = judge(expected, found);
        servers.home().requireStamp(found.stamp());
        return admitted;
    }

    private synchronized Server judge(Expected expected, Standing found) {
        Server reached = new Server(expected.server().address(), found.system(), found.timeline());
        if (!expected.server().equals(server) && !reached.equals(server)) {
            throw SqlError.of(SqlState.CANNOT_CONNECT_NOW, "its primary has just changed");
        } else if (!owns(found)) {
            throw refuse(ServerState.FOREIGN, "is not this shard", "Give its address with \"drover shard set-url\".");
        } else if (found.standby()) {
            throw refuse(
                    ServerState.STANDBY,
                    "is a standby",
                    "Promote a server. If Drover doesn't know it as a replica, name it with \"drover shard set-url\".");
        } else if (isReplaced(found)) {
            throw refuse(
                    ServerState.DEPOSED,
                    "is a former primary, which another has replaced",
                    "Name the primary with \"drover shard set-url\".");
        } else if (found.stamp() < expected.stamp()) {
            throw refuse(
                    ServerState.BEHIND,
                    "is an older copy: it is at epoch " + found.stamp() + ", and the shard had reached "
                            + expected.stamp(),
                    "Name a later copy with \"drover shard set-url\", or accept this one with \"drover shard repair "
                            + shard.name() + "\".");
        }
        stamp = Math.max(stamp, found.stamp());
        change(reached);
        if (trouble != null) {
            LOG.info(
                    "Shard {} serves again, at {}",
                    shard.name(),
                    server.address().hostAndPort());
            trouble = null;
        }
        return server;
    }

    /** A later timeline is no successor if a person has since named a server that it never followed. */
    private boolean isReplaced(Standing found) {
        return found.deposed()
                || (found.system().equals(server.system()) && found.timeline() < server.timeline())
                || (server.precedes(found) && found.generation() < generation);
    }

    private SqlError refuse(ServerState state, String what, String hint) {
        SqlError error = SqlError.of(
                        SqlState.CANNOT_CONNECT_NOW,
                        "the server at " + server.address().hostAndPort() + " " + what)
                .with(SqlError.HINT, hint);
        note(state, error, false);
        return error;
    }

    /** A new connection to that server has failed. */
    public synchronized void unreachable(Server tried, SqlError error, boolean silent) {
        if (tried.equals(server)) {
            note(ServerState.DOWN, error, silent);
        }
    }

    private void note(ServerState state, SqlError error, boolean silent) {
        Trouble earlier = trouble;
        trouble = new Trouble(state, error, earlier == null ? System.nanoTime() : earlier.sinceNanos(), silent);
        if (earlier == null || earlier.state() != state) {
            LOG.warn("Shard {} is not serving: {}", shard.name(), error.getMessage());
            servers.changed();
        }
    }

    /** The shard is known to have lived through this epoch. */
    synchronized void requireStamp(long epoch) {
        stamp = Math.max(stamp, epoch);
    }

    // Which server it is

    /** Follows the catalog, except where this router has seen a later primary than that knows. */
    synchronized void adopt(Listing.Entry entry) {
        Listing.Place place = entry.primary();
        boolean sameSystem = place.system().equals(server.system());
        boolean later = place.generation() > generation
                || (place.generation() == generation
                        && (sameSystem || server.system().isEmpty())
                        && place.timeline() > server.timeline());
        boolean moved = !place.address().equals(listed.primary().address())
                && !servers.isReachedOtherwise(shard, listed.primary().address())
                && place.generation() == generation
                && !(sameSystem && place.timeline() < server.timeline());
        boolean budgetChanged = entry.budget() != allowance.budget();
        listed = entry;
        requireStamp(entry.stamp());
        allowance.setBudget(entry.budget());
        if (budgetChanged) {
            servers.changed();
        }
        if (later || (moved && !place.address().equals(address))) {
            moveTo(place);
        }
        listReplicas();
    }

    /** Another shard has told where a person has pointed this one. */
    synchronized void hear(Listing.Place place) {
        if (place.generation() > generation) {
            moveTo(place);
            listReplicas();
        }
    }

    /** A promotion starts a later timeline. One that has lost too much is followed only for want of better. */
    synchronized void sawReplica(Replica replica, Standing found) {
        if (!found.standby()
                && !isReplaced(found)
                && owns(found)
                && server.precedes(found)
                && (found.stamp() >= stamp || !isServing())) {
            candidates()
                    .filter(each -> reach(each).equals(replica.address()))
                    .findFirst()
                    .ifPresent(promoted -> {
                        moveTo(new Listing.Place(promoted, generation, found.system(), found.timeline()));
                        listReplicas();
                    });
        }
    }

    private void moveTo(Listing.Place place) {
        address = place.address();
        generation = place.generation();
        change(serverAt(place));
    }

    private void change(Server next) {
        if (next.equals(server)) {
            return;
        }
        Server former = server;
        server = next;
        positions = new Positions();
        Trouble earlier = trouble;
        if (earlier != null) {
            // Nothing is known against the new one, but it has yet to answer.
            trouble = new Trouble(ServerState.DOWN, earlier.error(), earlier.sinceNanos(), false);
        }
        if (!former.system().isEmpty() || !former.address().equals(next.address())) {
            LOG.warn(
                    "The primary of shard {} is now {}, on timeline {}",
                    shard.name(),
                    next.address().hostAndPort(),
                    next.timeline());
            servers.countFailover();
        }
        servers.changed();
    }

    private Stream<Listing.Address> candidates() {
        Stream<Listing.Address> all = listed.replicas().stream();
        // Until the catalog has heard of a promotion, it lists the former primary.
        return (listed.replicas().contains(address)
                        ? Stream.concat(all, Stream.of(listed.primary().address()))
                        : all)
                .filter(each -> !each.equals(address));
    }

    private void listReplicas() {
        List<Replica> known = replicas;
        replicas = candidates()
                .map(this::reach)
                .map(at -> known.stream()
                        .filter(replica -> replica.address().equals(at))
                        .findFirst()
                        .orElseGet(() -> new Replica(this, at)))
                .toList();
        known.stream()
                .filter(replica -> !replicas.contains(replica))
                .forEach(replica -> replica.lost("it is no replica any more"));
    }

    private Server serverAt(Listing.Place place) {
        return new Server(reach(place.address()), place.system(), place.timeline());
    }

    private ShardAddress reach(Listing.Address at) {
        return servers.reach(shard, at);
    }

    ServerReport report() {
        Trouble now = trouble;
        return new ServerReport(
                shard,
                server.address(),
                true,
                now == null ? ServerState.SERVING : now.state(),
                null,
                null,
                now == null ? null : now.error().getMessage());
    }
}
