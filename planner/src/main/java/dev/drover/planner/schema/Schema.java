package dev.drover.planner.schema;

import dev.drover.planner.placement.Keyspace;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Every definition that planning needs, at one version. Immutable, and compared by identity: a transaction that runs
 * DDL has a schema of its own.
 *
 * <p>It should list the system catalogs too. A relation that it lacks is taken to be the home shard's, with unknown
 * columns.
 */
public final class Schema {
    public static final String PG_CATALOG = "pg_catalog";

    private final long version;
    private final boolean hasGlobalIndexes;
    private final List<Keyspace> declaredKeyspaces;
    private final Map<QualifiedName, Relation> relations = new LinkedHashMap<>();
    private final Map<Integer, Relation> relationsByOid = new HashMap<>();
    private final Map<QualifiedName, List<Relation>> children = new HashMap<>();
    private final Map<QualifiedName, List<Relation>> referrers = new HashMap<>();
    private final Map<QualifiedName, List<Routine>> routines;
    private final Map<String, List<Operator>> operators;
    private final Map<Integer, DataType> types = new HashMap<>();
    private final Map<QualifiedName, DataType> typesByName = new HashMap<>();
    private final Map<String, Set<Integer>> typesByWord = new HashMap<>();
    private final List<Cast> casts;
    private final boolean convertsWithCode;
    private final List<Keyspace> keyspaces;

    public Schema(
            long version,
            Collection<Relation> relations,
            Collection<Routine> routines,
            Collection<Operator> operators,
            Collection<DataType> types,
            Collection<Cast> casts) {
        this.version = version;
        hasGlobalIndexes = relations.stream()
                .anyMatch(table -> !table.constraints().globalIndexes().isEmpty());
        for (Relation relation : relations) {
            this.relations.put(relation.name(), relation);
            relationsByOid.put(relation.oid(), relation);
            if (relation.parent() != null) {
                children.computeIfAbsent(relation.parent(), name -> new ArrayList<>())
                        .add(relation);
            }
            relation.constraints().foreignKeys().stream()
                    .map(ForeignKey::referenced)
                    .distinct()
                    .forEach(target -> referrers
                            .computeIfAbsent(target, name -> new ArrayList<>())
                            .add(relation));
        }
        this.routines =
                routines.stream().collect(Collectors.groupingBy(Routine::name, Collectors.toUnmodifiableList()));
        this.operators = operators.stream()
                .collect(Collectors.groupingBy(o -> o.name().name(), Collectors.toUnmodifiableList()));
        for (DataType type : types) {
            this.types.put(type.oid(), type);
            typesByName.put(type.name(), type);
        }
        this.casts = List.copyOf(casts);
        convertsWithCode = !casts.isEmpty()
                || types.stream()
                        .anyMatch(type -> !type.checks().isEmpty()
                                && !type.name().schema().equals("information_schema"));
        if (convertsWithCode) {
            types.forEach(type -> bringsIn(type.name()).add(type.oid()));
            routines.forEach(routine -> bringsIn(routine.name(), routine));
            operators.forEach(o -> routines(o.function()).forEach(function -> bringsIn(o.name(), function)));
        }
        keyspaces = relations.stream()
                .filter(Relation::isDistributed)
                .map(Relation::keyspace)
                .distinct()
                .sorted(Comparator.comparingInt(Keyspace::id))
                .toList();
        Set<Integer> ofIndexes = relations.stream()
                .flatMap(table -> table.constraints().globalIndexes().stream())
                .map(GlobalIndex::keyspaceId)
                .collect(Collectors.toSet());
        declaredKeyspaces = keyspaces.stream()
                .filter(keyspace -> !ofIndexes.contains(keyspace.id()))
                .toList();
    }

    private Set<Integer> bringsIn(QualifiedName name) {
        return typesByWord.computeIfAbsent(name.name(), word -> new HashSet<>());
    }

    private void bringsIn(QualifiedName name, Routine routine) {
        if (routine.code() != null) {
            Set<Integer> oids = bringsIn(name);
            oids.add(routine.result().typeOid());
            routine.result().columns().forEach(column -> oids.add(column.typeOid()));
            routine.parameters().forEach(parameter -> oids.add(parameter.typeOid()));
        }
    }

    public long version() {
        return version;
    }

    public Collection<Relation> relations() {
        return Collections.unmodifiableCollection(relations.values());
    }

    public @Nullable Relation relation(QualifiedName name) {
        return relations.get(name);
    }

    public @Nullable Relation relation(int oid) {
        return relationsByOid.get(oid);
    }

    /** The table's own partitions or inheritance children. */
    public List<Relation> children(Relation parent) {
        return Collections.unmodifiableList(children.getOrDefault(parent.name(), List.of()));
    }

    /** The tables with a foreign key to this one. */
    public List<Relation> referrers(Relation referenced) {
        return Collections.unmodifiableList(referrers.getOrDefault(referenced.name(), List.of()));
    }

    /** The keyspaces that have a table, in id order. */
    public List<Keyspace> keyspaces() {
        return keyspaces;
    }

    /** Whether any schema has a relation of this name. */
    public boolean hasRelationNamed(String name) {
        return relations.keySet().stream().anyMatch(relation -> relation.name().equals(name));
    }

    /** Whether any schema has a routine that isn't built in under one of these names. */
    public boolean hasUsersRoutineAmong(Set<String> names) {
        return routines.keySet().stream()
                .anyMatch(r -> names.contains(r.name()) && !r.schema().equals(PG_CATALOG));
    }

    public List<Routine> routines() {
        return routines.values().stream().flatMap(List::stream).toList();
    }

    /** Every overload of that name. */
    public List<Routine> routines(QualifiedName name) {
        return routines.getOrDefault(name, List.of());
    }

    /** The operators with that symbol that aren't built in, from every schema. */
    public List<Operator> operators(String symbol) {
        return operators.getOrDefault(symbol, List.of());
    }

    /** The keyspaces that users have declared, without those of global indexes. */
    public List<Keyspace> declaredKeyspaces() {
        return declaredKeyspaces;
    }

    public boolean hasGlobalIndexes() {
        return hasGlobalIndexes;
    }

    public List<Cast> casts() {
        return casts;
    }

    /** Whether converting a value may run users' code: a cast's function or a domain's check. */
    public boolean convertsWithCode() {
        return convertsWithCode;
    }

    /**
     * The types with this name, row types too, and those that users' routines and operators with this name take or
     * give, in any schema. Only known if the schema {@link #convertsWithCode}.
     */
    public Set<Integer> typesBehind(String word) {
        return Collections.unmodifiableSet(typesByWord.getOrDefault(word, Set.of()));
    }

    /** These types, and all that their values are made of: elements, bounds, fields and domains' base types. */
    public List<DataType> typesWithin(Collection<Integer> oids) {
        Map<Integer, DataType> found = new LinkedHashMap<>();
        Deque<Integer> pending = new ArrayDeque<>(oids);
        while (!pending.isEmpty()) {
            DataType type = types.get(pending.poll());
            if (type != null && found.putIfAbsent(type.oid(), type) == null) {
                Relation relation = relation(type.relationOid());
                (relation == null ? type.fields() : relation.columns()).forEach(field -> pending.add(field.typeOid()));
                pending.add(type.elementOid());
                pending.add(type.baseOid());
            }
        }
        return List.copyOf(found.values());
    }

    public @Nullable DataType type(int oid) {
        return types.get(oid);
    }

    public @Nullable DataType type(QualifiedName name) {
        return typesByName.get(name);
    }
}
