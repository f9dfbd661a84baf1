package dev.drover.operations.failover;

import dev.drover.planner.SqlError;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.Publisher;
import dev.drover.router.failover.Listing;
import dev.drover.router.failover.Standing;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ShardAddress;
import java.util.List;
import java.util.Optional;
import java.util.Properties;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The job behind {@code drover.set_shard_url}. For the home shard it needs only the new server: routers hear of that
 * from the other shards, and from the former primary if that still runs.
 */
public final class Repoint {
    private static final int BYSTANDER_LIMIT_SECONDS = 3;

    private final DatabaseUrl login;
    private final String name;
    private final ShardAddress address;
    private final Consumer<String> progress;

    /** @param login the admin's, at the home shard */
    public Repoint(DatabaseUrl login, String name, ShardAddress address, Consumer<String> progress) {
        this.login = login;
        this.name = name;
        this.address = address;
        this.progress = progress;
    }

    /** Whether the address is that of a server with the catalog, in which the home shard has that name. */
    public boolean isOfHome() {
        try (AdminSession server = Candidate.connect(login, address, Candidate.ANSWER_LIMIT_MILLIS)) {
            return Standing.read(server).shardId() == 0
                    && Listing.read(server).home().name().equals(name);
        }
    }

    /** Returns whether the server is an older copy, which serves nothing until it is repaired. */
    public boolean run() {
        try (AdminSession home = AdminSession.open(login, Candidate.ANSWER_LIMIT_MILLIS)) {
            Listing listing = Listing.read(home);
            Listing.Entry shard = listing.named(name);
            try (Candidate next = Candidate.open(login, address, listing, shard)) {
                next.requirePrimary(address);
                if (shard.id() == 0) {
                    return moveHome(next, listing);
                }
                Listing.Place place = instate(next, shard.primary().generation());
                depose(shard.primary().address().reachable(), listing, shard, place, null);
                home.execute("SELECT drover.set_primary(?, ?::jsonb)", shard.id(), place.json());
                progress.accept("Telling the routers");
                try (Publisher publisher = new Publisher(login)) {
                    publisher.epochs().publish();
                }
                return next.standing().stamp() < shard.stamp();
            }
        }
    }

    /** The same for the home shard, without asking its former server. */
    public boolean runWithoutHome() {
        Listing listing;
        try (AdminSession server = Candidate.connect(login, address, Candidate.ANSWER_LIMIT_MILLIS)) {
            listing = Listing.read(server);
        }
        try (Candidate next = Candidate.open(login, address, listing, listing.named(name))) {
            next.requirePrimary(address);
            return moveHome(next, listing);
        }
    }

    private boolean moveHome(Candidate next, Listing listing) {
        Listing.Entry home = listing.home();
        List<Listing.Entry> others =
                listing.shards().subList(1, listing.shards().size());
        long generation = home.primary().generation();
        long stamp = listing.epoch();
        for (Listing.Entry other : others) {
            for (ShardAddress at : addresses(other)) {
                Optional<Standing> found = visit(at, listing, other, server -> {});
                Listing.Place told = found.map(Standing::home).orElse(null);
                generation = Math.max(generation, told == null ? 0 : told.generation());
                stamp = Math.max(stamp, found.map(Standing::stamp).orElse(0L));
            }
        }
        Listing.Place place = instate(next, generation);
        next.session().execute("SELECT drover.set_primary(0, ?::jsonb)", place.json());
        progress.accept("Telling the other shards");
        depose(home.primary().address().reachable(), listing, home, place, place.json());
        for (Listing.Entry other : others) {
            addresses(other)
                    .forEach(at -> visit(
                            at,
                            listing,
                            other,
                            primary -> primary.execute("SELECT drover.stamp(0, 0, ?::jsonb)", place.json())));
        }
        return next.standing().stamp() < stamp;
    }

    /** A catalog that was just promoted may not know which of a shard's servers is its primary now. */
    private static List<ShardAddress> addresses(Listing.Entry shard) {
        return Stream.concat(Stream.of(shard.primary().address()), shard.replicas().stream())
                .map(Listing.Address::reachable)
                .toList();
    }

    private Listing.Place instate(Candidate next, long lastGeneration) {
        next.session().execute("SELECT drover.instate(?)", lastGeneration + 1);
        return new Listing.Place(
                Listing.Address.of(address),
                lastGeneration + 1,
                next.standing().system(),
                next.standing().timeline());
    }

    /** It leaves the server alone if that is the new one under another name. */
    private void depose(
            ShardAddress former, Listing listing, Listing.Entry shard, Listing.Place successor, @Nullable String home) {
        visit(
                former,
                listing,
                shard,
                primary -> primary.execute("SELECT drover.depose(?, 0, ?::jsonb)", successor.generation(), home));
    }

    /** Does the work if the shard has a primary there. That may well be down, which changes nothing here. */
    private Optional<Standing> visit(
            ShardAddress at, Listing listing, Listing.Entry shard, Consumer<AdminSession> work) {
        Properties limit = new Properties();
        limit.setProperty("loginTimeout", String.valueOf(BYSTANDER_LIMIT_SECONDS));
        try (AdminSession server = AdminSession.open(login.at(at), BYSTANDER_LIMIT_SECONDS * 1000, limit)) {
            Standing standing = Standing.read(server);
            if (!standing.isOf(listing.cluster(), shard.id()) || standing.standby()) {
                return Optional.empty();
            }
            work.accept(server);
            return Optional.of(standing);
        } catch (SqlError away) {
            return Optional.empty();
        }
    }
}
