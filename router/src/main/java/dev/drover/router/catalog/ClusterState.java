package dev.drover.router.catalog;

import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.ShardMap;
import dev.drover.planner.schema.Schema;
import dev.drover.router.exec.ShardOids;
import dev.drover.router.login.ScramVerifier;
import dev.drover.router.login.ShardAddress;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/**
 * All that a router knows of the cluster at one moment. Immutable, and compared by identity: DDL run directly on the
 * home shard gives a new state with the same epoch. The schema stays the same object for as long as it is unchanged.
 */
public final class ClusterState {
    /** Among the {@linkplain #changing changing} relations, this says that a shard is about to be added. */
    public static final int SET_OF_SHARDS = 0;

    private final Roster roster;
    private final ShardAddress homeAddress;
    private final Definitions definitions;
    private final Map<Integer, LocalOids> localOids;
    private final ShardMap map;
    private final Map<Integer, ShardAddress> addresses = new HashMap<>();
    private final Map<Integer, ShardOids> translations = new HashMap<>();
    private final Set<Integer> changing;

    ClusterState(Roster roster, ShardAddress homeAddress, Definitions definitions, Map<Integer, LocalOids> localOids) {
        this.roster = roster;
        this.homeAddress = homeAddress;
        this.definitions = definitions;
        this.localOids = Map.copyOf(localOids);
        map = definitions
                .placement()
                .map(
                        roster.epoch(),
                        roster.shards().stream().map(Roster.Member::shard).toList());
        for (Roster.Member shard : roster.shards()) {
            boolean isHome = shard.id() == Shard.HOME_ID;
            addresses.put(shard.id(), isHome ? homeAddress : shard.address());
            translations.put(
                    shard.id(),
                    isHome
                            ? ShardOids.SAME
                            : localOids(shard.id()).translation(localOids(Shard.HOME_ID), definitions.schema()));
        }
        Set<Integer> relations = new HashSet<>(definitions.unreadRelations());
        roster.announcements().values().forEach(relations::addAll);
        changing = Set.copyOf(relations);
    }

    public long epoch() {
        return roster.epoch();
    }

    public ShardMap map() {
        return map;
    }

    public Schema schema() {
        return definitions.schema();
    }

    /** Every keyspace in the catalog, also one whose last table was dropped behind the routers' backs. */
    public List<Keyspace> keyspaces() {
        return definitions.placement().keyspaces();
    }

    /** The home shard's is the one that this router was started with. */
    public ShardAddress address(Shard shard) {
        return Objects.requireNonNull(addresses.get(shard.id()), shard.name());
    }

    /** The name by which clients know the database: the home shard's. */
    public String database() {
        return homeAddress.database();
    }

    /** Empty if the role has no password in the catalog, or one that has expired. */
    public Optional<ScramVerifier> verifier(String role) {
        return Optional.ofNullable(roster.verifiers().get(role)).flatMap(ScramVerifier::parse);
    }

    public boolean has(Shard shard) {
        return translations.containsKey(shard.id());
    }

    public ShardOids oids(Shard shard) {
        return Objects.requireNonNull(translations.get(shard.id()), shard.name());
    }

    /** The home shard's OIDs of the relations on which new statements must wait for a later state. */
    public Set<Integer> changing() {
        return changing;
    }

    /** The state as a transaction sees it after its own DDL, given its session on each shard. */
    public ClusterState asSeenBy(Function<Shard, JsonSource> transaction, Changes changes) {
        JsonSource home = transaction.apply(map.home());
        Definitions seen = definitions.reread(home, changes);
        Map<Integer, LocalOids> oids = new HashMap<>(localOids);
        if (map.shards().size() > 1 && !seen.hasTypesOf(definitions)) {
            LocalOids.Renewal renewal = localOids(Shard.HOME_ID).renew(home, changes);
            for (Shard shard : map.shards()) {
                oids.put(
                        shard.id(),
                        shard.equals(map.home())
                                ? renewal.home()
                                : renewal.elsewhere().apply(localOids(shard.id()), transaction.apply(shard)));
            }
        }
        Roster unannounced = new Roster(roster.epoch(), roster.shards(), roster.verifiers(), Map.of());
        return new ClusterState(unannounced, homeAddress, seen, oids);
    }

    /** What {@code drover.object_version} said of the relations among these, by OID. */
    public Map<Integer, Long> relationVersions(Changes changes) {
        Map<Integer, Long> versions = new HashMap<>(definitions.versions().of("relation"));
        versions.keySet().removeIf(oid -> !changes.includes(oid));
        return versions;
    }

    /** The epochs whose older statements someone waits for. A transit's names no relations. */
    Map<Long, Set<Integer>> awaited() {
        Map<Long, Set<Integer>> awaited = new HashMap<>(roster.announcements());
        map.transits().forEach(transit -> awaited.put(transit.epoch(), Set.of()));
        return awaited;
    }

    Roster roster() {
        return roster;
    }

    Definitions definitions() {
        return definitions;
    }

    LocalOids localOids(int shardId) {
        return localOids.getOrDefault(shardId, LocalOids.UNKNOWN);
    }
}
