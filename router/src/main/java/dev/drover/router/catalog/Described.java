package dev.drover.router.catalog;

import static java.util.Objects.requireNonNull;

import dev.drover.planner.schema.Cast;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.DataType;
import dev.drover.planner.schema.Operator;
import dev.drover.planner.schema.QualifiedName;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Routine;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.JavaType;
import tools.jackson.databind.type.TypeFactory;

/** The objects of one kind, each with the version at which it was read, so that only changed ones are read again. */
final class Described<T> {
    private static final int OBJECTS_PER_QUERY = 500;

    private static final int MOST_NAMES_SOUGHT = 50;
    private static final Pattern WORD = Pattern.compile("\\w+");

    static final Described<Relation> RELATIONS =
            none("relation", Relation.class, (a, b) -> namesLost(a.name(), a.columns(), b.name(), b.columns()));
    static final Described<Routine> ROUTINES =
            none("routine", Routine.class, (a, b) -> namesLost(a.name(), List.of(), b.name(), List.of()));
    static final Described<Operator> OPERATORS =
            none("operator", Operator.class, (a, b) -> namesLost(a.name(), List.of(), b.name(), List.of()));
    static final Described<Cast> CASTS = none("cast", Cast.class, (a, b) -> Set.of());
    // SQL spells an enum's label with the type's name after it.
    static final Described<DataType> TYPES = none(
            "type",
            DataType.class,
            (a, b) -> a.kind() == DataType.Kind.ENUM
                    ? Set.of(a.name().name())
                    : namesLost(a.name(), a.fields(), b.name(), b.fields()));

    private final Kind<T> kind;
    private final List<T> builtIn;
    private final Map<Integer, T> objects;
    /** An object that couldn't be read in full has no version. */
    private final Map<Integer, Long> versions;

    private final Set<String> lostNames;

    private record Kind<T>(String name, JavaType entries, BiFunction<T, T, Set<String>> namesLost) {}

    private record Entry<T>(int oid, boolean complete, T definition) {}

    private Described(
            Kind<T> kind,
            List<T> builtIn,
            Map<Integer, T> objects,
            Map<Integer, Long> versions,
            Set<String> lostNames) {
        this.kind = kind;
        this.builtIn = builtIn;
        this.objects = objects;
        this.versions = versions;
        this.lostNames = lostNames;
    }

    private static <T> Described<T> none(String name, Class<T> type, BiFunction<T, T, Set<String>> namesLost) {
        TypeFactory types = JsonSource.MAPPER.getTypeFactory();
        JavaType entries = types.constructCollectionType(List.class, types.constructParametricType(Entry.class, type));
        return new Described<>(new Kind<>(name, entries, namesLost), List.of(), Map.of(), Map.of(), Set.of());
    }

    /** The words by which other objects' SQL may refer to what has been renamed or has moved. */
    private static Set<String> namesLost(
            QualifiedName oldName, List<Column> oldColumns, QualifiedName newName, List<Column> newColumns) {
        List<String> before = oldColumns.stream().map(Column::name).toList();
        List<String> after =
                newColumns.stream().map(Column::name).limit(before.size()).toList();
        Set<String> lost = new HashSet<>();
        if (!oldName.equals(newName) || !before.equals(after)) {
            lost.add(oldName.name());
            before.stream().filter(name -> !after.contains(name)).forEach(lost::add);
        }
        return lost;
    }

    private static Predicate<Object> mayMention(Set<String> names) {
        if (names.isEmpty()) {
            return definition -> false;
        } else if (names.size() > MOST_NAMES_SOUGHT || !names.stream().allMatch(WORD.asMatchPredicate())) {
            return definition -> true;
        }
        Pattern any = Pattern.compile("(?:" + String.join("|", names) + ")\\b");
        return definition ->
                any.matcher(JsonSource.MAPPER.writeValueAsString(definition)).find();
    }

    Described<T> withBuiltIns(JsonSource home) {
        String oids = "ARRAY(SELECT oid::int4 FROM drover.built_in WHERE kind = '" + kind.name() + "')";
        List<T> read = describe(home, oids).stream().map(Entry::definition).toList();
        return new Described<>(kind, read, objects, versions, Set.of());
    }

    /**
     * This same object if nothing has changed.
     *
     * @param oldNames unchanged objects that mention one of these are read again too
     */
    Described<T> reread(JsonSource home, Versions current, Set<String> oldNames) {
        Map<Integer, Long> wanted = current.of(kind.name());
        if (oldNames.isEmpty() && wanted.equals(versions) && objects.size() == versions.size()) {
            return this;
        }
        Map<Integer, T> read = new HashMap<>(objects);
        read.keySet().retainAll(wanted.keySet());
        Map<Integer, Long> readVersions = new HashMap<>(wanted);
        Predicate<Object> mentionsOldName = mayMention(oldNames);
        List<Integer> stale = wanted.entrySet().stream()
                .filter(entry -> !entry.getValue().equals(versions.get(entry.getKey()))
                        || mentionsOldName.test(requireNonNull(objects.get(entry.getKey()))))
                .map(Map.Entry::getKey)
                .toList();
        Set<String> lost = new HashSet<>();
        for (int from = 0; from < stale.size(); from += OBJECTS_PER_QUERY) {
            String oids = stale.stream()
                    .skip(from)
                    .limit(OBJECTS_PER_QUERY)
                    .map(String::valueOf)
                    .collect(Collectors.joining(",", "'{", "}'"));
            for (Entry<T> entry : describe(home, oids)) {
                T before = read.get(entry.oid());
                Set<String> names = before == null ? Set.of() : kind.namesLost().apply(before, entry.definition());
                lost.addAll(names);
                if (entry.complete() || before == null || !names.isEmpty()) {
                    read.put(entry.oid(), entry.definition());
                }
                if (!entry.complete()) {
                    readVersions.remove(entry.oid());
                }
            }
        }
        readVersions.keySet().retainAll(read.keySet());
        return new Described<>(kind, builtIn, read, readVersions, lost);
    }

    private List<Entry<T>> describe(JsonSource home, String oids) {
        return JsonSource.MAPPER.readValue(
                home.evaluate("drover.describe('" + kind.name() + "', " + oids + ")"), kind.entries());
    }

    /** What the step from the earlier reading to this one has renamed. */
    Set<String> namesLostSince(Described<T> earlier) {
        return equals(earlier) ? Set.of() : lostNames;
    }

    Set<Integer> incomplete() {
        if (objects.size() == versions.size()) {
            return Set.of();
        }
        Set<Integer> oids = new HashSet<>(objects.keySet());
        oids.removeAll(versions.keySet());
        return oids;
    }

    Collection<T> all() {
        return Stream.concat(builtIn.stream(), objects.values().stream()).toList();
    }
}
