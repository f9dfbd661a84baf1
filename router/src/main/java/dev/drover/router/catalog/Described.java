package dev.drover.router.catalog;

import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.DataType;
import dev.drover.planner.schema.Operator;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Routine;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.JavaType;
import tools.jackson.databind.type.TypeFactory;

/** The objects of one kind, each with the version at which it was read, so that only changed ones are read again. */
final class Described<T> {
    private static final int OBJECTS_PER_QUERY = 500;

    static final Described<Relation> RELATIONS = none("relation", Relation.class, Described::isRenamed);
    static final Described<Routine> ROUTINES = none("routine", Routine.class, (a, b) -> !a.name().equals(b.name()));
    static final Described<Operator> OPERATORS = none("operator", Operator.class, (a, b) -> !a.equals(b));
    // An enum's labels and a composite's fields are names too.
    static final Described<DataType> TYPES = none(
            "type",
            DataType.class,
            (a, b) -> !a.name().equals(b.name()) || a.kind() == DataType.Kind.ENUM || !a.fields().equals(b.fields()));

    private final Kind<T> kind;
    private final List<T> builtIn;
    private final Map<Integer, T> objects;
    /** An object that couldn't be read in full has no version. */
    private final Map<Integer, Long> versions;

    private final boolean renamed;

    private record Kind<T>(String name, JavaType entries, BiPredicate<T, T> isRenamed) {}

    private record Entry<T>(int oid, boolean complete, T definition) {}

    private Described(
            Kind<T> kind, List<T> builtIn, Map<Integer, T> objects, Map<Integer, Long> versions, boolean renamed) {
        this.kind = kind;
        this.builtIn = builtIn;
        this.objects = objects;
        this.versions = versions;
        this.renamed = renamed;
    }

    private static <T> Described<T> none(String name, Class<T> type, BiPredicate<T, T> isRenamed) {
        TypeFactory types = JsonSource.MAPPER.getTypeFactory();
        JavaType entries = types.constructCollectionType(List.class, types.constructParametricType(Entry.class, type));
        return new Described<>(new Kind<>(name, entries, isRenamed), List.of(), Map.of(), Map.of(), false);
    }

    private static boolean isRenamed(Relation before, Relation after) {
        List<String> oldNames = before.columns().stream().map(Column::name).toList();
        List<String> newNames =
                after.columns().stream().map(Column::name).limit(oldNames.size()).toList();
        return !before.name().equals(after.name()) || !oldNames.equals(newNames);
    }

    Described<T> withBuiltIns(JsonSource home) {
        String oids = "ARRAY(SELECT oid::int4 FROM drover.built_in WHERE kind = '" + kind.name() + "')";
        List<T> read = describe(home, oids).stream().map(Entry::definition).toList();
        return new Described<>(kind, read, objects, versions, false);
    }

    /**
     * This same object if nothing has changed.
     *
     * @param all whether to read unchanged objects too, as their SQL may name something that was renamed
     */
    Described<T> reread(JsonSource home, Map<String, Map<Integer, Long>> versionsByKind, boolean all) {
        Map<Integer, Long> wanted = versionsByKind.getOrDefault(kind.name(), Map.of());
        if (!all && wanted.equals(versions) && objects.size() == versions.size()) {
            return this;
        }
        Map<Integer, T> read = new HashMap<>(objects);
        read.keySet().retainAll(wanted.keySet());
        Map<Integer, Long> readVersions = new HashMap<>(wanted);
        List<Integer> stale = wanted.entrySet().stream()
                .filter(entry -> all || !entry.getValue().equals(versions.get(entry.getKey())))
                .map(Map.Entry::getKey)
                .toList();
        boolean anyRenamed = false;
        for (int from = 0; from < stale.size(); from += OBJECTS_PER_QUERY) {
            String oids = stale.stream()
                    .skip(from)
                    .limit(OBJECTS_PER_QUERY)
                    .map(String::valueOf)
                    .collect(Collectors.joining(",", "'{", "}'"));
            for (Entry<T> entry : describe(home, oids)) {
                T before = read.get(entry.oid());
                boolean isRenamed = before != null && kind.isRenamed().test(before, entry.definition());
                anyRenamed |= isRenamed;
                if (entry.complete() || before == null || isRenamed) {
                    read.put(entry.oid(), entry.definition());
                }
                if (!entry.complete()) {
                    readVersions.remove(entry.oid());
                }
            }
        }
        readVersions.keySet().retainAll(read.keySet());
        return new Described<>(kind, builtIn, read, readVersions, anyRenamed);
    }

    private List<Entry<T>> describe(JsonSource home, String oids) {
        return JsonSource.MAPPER.readValue(
                home.evaluate("drover.describe('" + kind.name() + "', " + oids + ")"), kind.entries());
    }

    /** Whether the step from the earlier reading to this one changed a name. */
    boolean renamedSince(Described<T> earlier) {
        return renamed && !equals(earlier);
    }

    Set<Integer> incomplete() {
        Set<Integer> oids = new HashSet<>(objects.keySet());
        oids.removeAll(versions.keySet());
        return oids;
    }

    Collection<T> all() {
        return Stream.concat(builtIn.stream(), objects.values().stream()).toList();
    }
}
