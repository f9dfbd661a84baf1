package dev.drover.operations.advice;

import dev.drover.planner.placement.KeyType;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/**
 * A column that could be the shard key, in each table that has it.
 *
 * @param columns by table's OID, the largest table first
 */
record Candidate(KeyType type, Map<Integer, Table.Field> columns) {
    /** With fewer values than this, shards can't be evened out. */
    private static final int MIN_DISTINCT = 20;

    private record Place(int table, String column) {}

    /** Columns are one key if a foreign key ties them, or if they share a name, other than id, and a kind of type. */
    static List<Candidate> all(Map<Integer, Table> largestFirst) {
        Map<Place, Place> ties = new HashMap<>();
        Map<List<Object>, Place> firstNamed = new HashMap<>();
        for (Table table : largestFirst.values()) {
            for (Table.Field column : keyable(table)) {
                Place place = new Place(table.oid(), column.name());
                if (!column.name().equals("id") && isIdentifier(column)) {
                    tie(ties, place, firstNamed.computeIfAbsent(List.of(column.name(), typeOf(column)), name -> place));
                }
            }
            for (Table.Constraint key : table.foreignKeys()) {
                for (int i = 0; i < key.columns().size(); i++) {
                    tie(
                            ties,
                            new Place(table.oid(), key.columns().get(i)),
                            new Place(key.parent(), key.parentColumns().get(i)));
                }
            }
        }
        Map<Place, Candidate> byRoot = new LinkedHashMap<>();
        for (Table table : largestFirst.values()) {
            for (Table.Field column : keyable(table)) {
                if (isIdentifier(column) || leadsAConstraint(table, column)) {
                    byRoot.computeIfAbsent(
                                    root(ties, new Place(table.oid(), column.name())),
                                    root -> new Candidate(typeOf(column), new LinkedHashMap<>()))
                            .columns
                            .putIfAbsent(table.oid(), column);
                }
            }
        }
        return byRoot.values().stream()
                .filter(each -> each.distinct() == 0 || each.distinct() >= MIN_DISTINCT)
                .toList();
    }

    private static List<Table.Field> keyable(Table table) {
        return table.columns().stream()
                .filter(column -> table.viewDefinition() == null && KeyType.ofOid(column.typeOid()) != null)
                .toList();
    }

    private static KeyType typeOf(Table.Field column) {
        return Objects.requireNonNull(KeyType.ofOid(column.typeOid()));
    }

    /** Amounts and labels have a key's types too. */
    private static boolean isIdentifier(Table.Field column) {
        return typeOf(column) == KeyType.UUID || column.name().matches("(?is).*(id|key|tenant|account|customer|_no)");
    }

    private static boolean leadsAConstraint(Table table, Table.Field column) {
        return table.constraints().stream().anyMatch(each -> each.columns().indexOf(column.name()) == 0);
    }

    private static void tie(Map<Place, Place> ties, Place one, Place other) {
        if (!root(ties, one).equals(root(ties, other))) {
            ties.put(root(ties, one), root(ties, other));
        }
    }

    private static Place root(Map<Place, Place> ties, Place place) {
        Place root = place;
        for (Place next = ties.get(root); next != null; next = ties.get(root)) {
            root = next;
        }
        return root;
    }

    /** The name that a table should give the column. */
    Table.Field named() {
        return columns.values().stream()
                .min(Comparator.comparing(column -> column.name().equals("id")))
                .orElseThrow();
    }

    /** 0 if no table has been analyzed. */
    long distinct() {
        return columns.values().stream()
                .mapToLong(column -> column.distinct() == null ? 0 : column.distinct())
                .max()
                .orElse(0);
    }

    /** The tables that these refer to, directly or not, and that aren't among them; each after those it refers to. */
    static List<Table> parentsOf(Collection<Integer> distributed, Map<Integer, Table> tables) {
        Set<Integer> seen = new LinkedHashSet<>(distributed);
        List<Table> parents = new ArrayList<>();
        distributed.forEach(oid -> addParents(oid, tables, seen, parents));
        return parents;
    }

    private static void addParents(int oid, Map<Integer, Table> tables, Set<Integer> seen, List<Table> parents) {
        Table table = tables.get(oid);
        for (Table.Constraint key : table == null ? List.<Table.Constraint>of() : table.foreignKeys()) {
            Table parent = tables.get(key.parent());
            if (parent != null && seen.add(parent.oid())) {
                addParents(parent.oid(), tables, seen, parents);
                parents.add(parent);
            }
        }
    }
}
