package dev.drover.router.failover;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.Installer;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ShardAddress;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Every shard's servers, as one router knows them. It watches them itself, so it follows a promotion while the home
 * shard is down, and the home shard's own.
 */
public final class Servers implements AutoCloseable {
    private static final Duration FIRST_LOOK_LIMIT = Duration.ofSeconds(3);
    private static final Duration PERIOD = Duration.ofMillis(250);

    private final DatabaseUrl login;
    private final boolean tlsForAllShards;
    private final boolean admin;
    private final String cluster;
    /** The catalog's address of the home shard, if this router was given another way there. */
    private final Listing.@Nullable Address homeAlias;

    private final UUID secret = UUID.randomUUID();
    private final Map<Integer, SiteGuide> guides = new ConcurrentHashMap<>();
    private final Map<Object, Watch> watches = new ConcurrentHashMap<>();
    private final List<Runnable> listeners = new CopyOnWriteArrayList<>();
    private final LongAdder failovers = new LongAdder();
    private final LongAdder replicaReads = new LongAdder();
    private final Thread supervisor = Thread.ofVirtual().name("drover-servers").unstarted(this::supervise);
    private volatile boolean anyReplicas;
    private volatile boolean closed;

    private Servers(DatabaseUrl login, boolean tlsForAllShards, AdminSession first) {
        this.login = login;
        this.tlsForAllShards = tlsForAllShards;
        Installer.requireFormat(first);
        admin = first.isTrue("drover.session_is_admin()");
        Listing listing = Listing.read(first);
        Standing standing = Standing.read(first);
        cluster = listing.cluster();
        boolean isReplica = listing.home().replicas().stream()
                .anyMatch(replica -> replica.reachable().isSameDatabase(login.address()));
        homeAlias = isReplica || standing.standby() || standing.deposed()
                ? null
                : listing.home().primary().address();
        adopt(listing);
        hearOfHome(standing.home());
    }

    /** Starts from the home shard, or from a standby or former primary of it. It blocks. */
    public static Servers open(DatabaseUrl url, boolean tlsForAllShards) {
        Servers servers;
        try (AdminSession first =
                AdminSession.open(url, (int) FIRST_LOOK_LIMIT.multipliedBy(10).toMillis())) {
            servers = new Servers(url.direct(), tlsForAllShards, first);
        }
        servers.arrangeWatches();
        CompletableFuture.allOf(servers.watches.values().stream()
                        .map(watch -> watch.firstLook)
                        .toArray(CompletableFuture<?>[]::new))
                .completeOnTimeout(null, FIRST_LOOK_LIMIT.toMillis(), TimeUnit.MILLISECONDS)
                .join();
        servers.supervisor.start();
        return servers;
    }

    /** Takes in what the catalog says. */
    public synchronized void adopt(Listing listing) {
        for (Listing.Entry entry : listing.shards()) {
            guides.computeIfAbsent(entry.id(), id -> new SiteGuide(this, new Site(this, entry)))
                    .site
                    .adopt(entry);
        }
        guides.keySet()
                .retainAll(listing.shards().stream().map(Listing.Entry::id).toList());
        home().requireStamp(listing.epoch());
        anyReplicas =
                listing.shards().stream().anyMatch(entry -> !entry.replicas().isEmpty());
    }

    public Site site(Shard shard) {
        return guide(shard).site;
    }

    /** Whether a connection that was made to that server must be closed. Those to a removed shard end by themselves. */
    public boolean disowns(Shard shard, Server connected) {
        SiteGuide guide = guides.get(shard.id());
        return guide != null && guide.site.disowns(connected);
    }

    /** The router's own login at whichever server is the shard's primary when a connection is made. */
    public DatabaseUrl url(Shard shard) {
        return login.guidedBy(guide(shard));
    }

    public DatabaseUrl homeUrl() {
        return url(home().shard());
    }

    private SiteGuide guide(Shard shard) {
        SiteGuide guide = guides.get(shard.id());
        if (guide == null) {
            throw SqlError.of(SqlState.CANNOT_CONNECT, "shard \"" + shard.name() + "\" has been removed");
        }
        return guide;
    }

    /** Whether any shard has a replica. */
    public boolean anyReplicas() {
        return anyReplicas;
    }

    /** The action runs, on any thread, whenever connections may have been {@linkplain Site#disowns disowned}. It must not block. */
    public void onChange(Runnable action) {
        listeners.add(action);
    }

    /** Each shard's primary, and then its replicas. */
    public List<ServerReport> reports() {
        return sites().stream()
                .flatMap(site -> Stream.concat(
                        Stream.of(site.report()), site.replicas().stream().map(Replica::report)))
                .toList();
    }

    /** How many changes of a primary this router has followed. */
    public long failovers() {
        return failovers.sum();
    }

    /** How many statements replicas have answered. */
    public long replicaReads() {
        return replicaReads.sum();
    }

    public void countReplicaRead() {
        replicaReads.increment();
    }

    public boolean isAdmin() {
        return admin;
    }

    @Override
    public void close() {
        closed = true;
        LockSupport.unpark(supervisor);
    }

    List<Site> sites() {
        return guides.values().stream()
                .map(guide -> guide.site)
                .sorted(Comparator.comparingInt(site -> site.shard().id()))
                .toList();
    }

    Site home() {
        return Objects.requireNonNull(guides.get(Shard.HOME_ID)).site;
    }

    String cluster() {
        return cluster;
    }

    UUID secret() {
        return secret;
    }

    DatabaseUrl login() {
        return login;
    }

    void hearOfHome(Listing.@Nullable Place place) {
        if (place != null) {
            home().hear(place);
        }
    }

    /** How this router gets to an address that the catalog lists. */
    ShardAddress reach(Shard shard, Listing.Address listed) {
        if (shard.id() == Shard.HOME_ID && listed.equals(homeAlias)) {
            return login.address();
        }
        return tlsForAllShards || shard.id() == Shard.HOME_ID
                ? listed.reachable().withTlsOf(login.address())
                : listed.reachable();
    }

    boolean isReachedOtherwise(Shard shard, Listing.Address listed) {
        return !reach(shard, listed).isSameDatabase(listed.reachable());
    }

    @Nullable
    SiteGuide guideOf(int shardId) {
        SiteGuide guide = guides.get(shardId);
        return guide == null
                        || isReachedOtherwise(
                                guide.site.shard(),
                                guide.site.listed().primary().address())
                ? null
                : guide;
    }

    void countFailover() {
        failovers.increment();
    }

    void changed() {
        listeners.forEach(Runnable::run);
        Thread.startVirtualThread(() -> {
            guides.values().forEach(SiteGuide::sweep);
            watches.values().forEach(Watch::hurry);
        });
    }

    private void supervise() {
        while (!closed) {
            arrangeWatches();
            guides.values().forEach(SiteGuide::sweep);
            LockSupport.parkNanos(PERIOD.toNanos());
        }
        watches.values().forEach(Watch::close);
    }

    private void arrangeWatches() {
        Set<Object> wanted = new HashSet<>();
        for (Site site : sites()) {
            wanted.add(site);
            watches.computeIfAbsent(site, key -> new Watch(this, site, null).start());
            for (Replica replica : site.replicas()) {
                wanted.add(replica);
                watches.computeIfAbsent(replica, key -> new Watch(this, site, replica).start());
            }
        }
        watches.forEach((watched, watch) -> {
            if (!wanted.contains(watched)) {
                watches.remove(watched);
                watch.close();
            }
        });
    }
}
