package dev.drover.planner.route;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.placement.ShardMap;
import dev.drover.planner.placement.ShardSet;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Where the rows that a statement can touch are, as a function of its arguments. Immutable. */
public final class Footprint {
    /** For reference tables, or no table. */
    public static final Footprint ANYWHERE = new Footprint(List.of(), Home.UNNEEDED, null);

    /** For undistributed tables, the system's catalogs, and writes to reference tables. */
    public static final Footprint HOME = new Footprint(List.of(), Home.NEEDED, null);

    /** For what can run on whichever shard the rest needs, and otherwise belongs on the home shard. */
    static final Footprint HOME_BY_DEFAULT = new Footprint(List.of(), Home.BY_DEFAULT, null);

    /** For code that changes definitions, which every shard has. */
    static final Footprint EVERY_SHARD = new Footprint(List.of(), Home.AND_ALL_OTHERS, null);

    private final List<Part> parts;
    private final Home home;
    private final @Nullable SqlError overSeveral;
    private final List<Requirement> requirements;

    /** Some keys of one keyspace. */
    public record Part(Keyspace keyspace, KeyFilter keys) {}

    /** Something that each execution must meet. */
    interface Requirement {
        /** Throws the {@link SqlError} that says why it doesn't. */
        void check(Footprint whole, ShardMap map, Arguments arguments);
    }

    /** In rising order of need. */
    private enum Home {
        UNNEEDED,
        BY_DEFAULT,
        NEEDED,
        AND_ALL_OTHERS
    }

    private Footprint(List<Part> parts, Home home, @Nullable SqlError overSeveral) {
        this(parts, home, overSeveral, List.of());
    }

    private Footprint(List<Part> parts, Home home, @Nullable SqlError overSeveral, List<Requirement> requirements) {
        this.parts = parts;
        this.home = home;
        this.overSeveral = overSeveral;
        this.requirements = requirements;
    }

    public static Footprint of(Keyspace keyspace, KeyFilter keys) {
        return new Footprint(List.of(new Part(keyspace, keys)), Home.UNNEEDED, null);
    }

    public static Footprint all(Keyspace keyspace) {
        return of(keyspace, KeyFilter.ALL);
    }

    public Footprint union(Footprint other) {
        return union(List.of(this, other));
    }

    public static Footprint union(List<Footprint> all) {
        if (all.isEmpty()) {
            return ANYWHERE;
        }
        Map<Keyspace, List<KeyFilter>> keys = all.stream()
                .flatMap(footprint -> footprint.parts.stream())
                .collect(Collectors.groupingBy(
                        Part::keyspace, LinkedHashMap::new, Collectors.mapping(Part::keys, Collectors.toList())));
        return new Footprint(
                keys.entrySet().stream()
                        .map(e -> new Part(e.getKey(), KeyFilter.union(e.getValue())))
                        .toList(),
                all.stream()
                        .map(footprint -> footprint.home)
                        .max(Comparator.naturalOrder())
                        .orElse(Home.UNNEEDED),
                all.stream()
                        .map(footprint -> footprint.overSeveral)
                        .filter(Objects::nonNull)
                        .findFirst()
                        .orElse(null),
                all.stream()
                        .flatMap(footprint -> footprint.requirements.stream())
                        .toList());
    }

    /** One for each keyspace that it touches. */
    public List<Part> parts() {
        return parts;
    }

    public boolean needsHome() {
        return home.compareTo(Home.NEEDED) >= 0;
    }

    /**
     * The shards that one execution needs. If that is one shard, or {@linkplain ShardSet#isAny any}, forwarding the
     * statement gives PostgreSQL's answer.
     *
     * @throws SqlError a refusal, if the statement needs several shards and runs code that sees only one; or an
     *     error, if it would leave its key scope
     */
    public ShardSet shards(ShardMap map, Arguments arguments) {
        for (int i = 0; i < requirements.size(); i++) {
            requirements.get(i).check(this, map, arguments);
        }
        ShardSet shards = home == Home.AND_ALL_OTHERS ? map.all() : needsHome() ? map.only(map.home()) : ShardSet.ANY;
        for (int i = 0; i < parts.size(); i++) {
            Part part = parts.get(i);
            shards = shards.union(part.keys().shards(part.keyspace(), map, arguments));
        }
        if (overSeveral != null && shards.size() > 1) {
            throw overSeveral;
        }
        return shards.isAny() && home == Home.BY_DEFAULT ? map.only(map.home()) : shards;
    }

    /** Whether it ties the statement to any shard. */
    boolean isPlaced() {
        return needsHome() || !parts.isEmpty();
    }

    /** A copy that is refused over several shards, for this reason unless it has one already. */
    Footprint refusedOverSeveral(SqlError refusal) {
        return new Footprint(parts, home, overSeveral != null ? overSeveral : refusal, requirements);
    }

    boolean isAnywhere() {
        return home == Home.UNNEEDED && parts.isEmpty();
    }

    /** A copy that fails unless the requirement is met. */
    Footprint requiring(Requirement requirement) {
        return union(new Footprint(List.of(), Home.UNNEEDED, null, List.of(requirement)));
    }

    Footprint withParts(List<Part> changed) {
        return new Footprint(changed, home, overSeveral, requirements);
    }

    /** The same keys and need of the home shard, without its refusal over several shards. */
    Footprint placesOnly() {
        return new Footprint(parts, home, null, requirements);
    }

    /** A copy with the leaves of every filter replaced. */
    Footprint replace(Function<KeyFilter, KeyFilter> leaves) {
        return withParts(parts.stream()
                .map(part -> new Part(part.keyspace(), part.keys().replace(leaves)))
                .toList());
    }
}
