package dev.drover.operations.advice;

import dev.drover.planner.sql.Quote;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The SQL that makes a schema ready for one key, and then distributes it. */
final class Preparation {
    private final Map<Integer, Table> tables;
    private final Candidate candidate;
    private final Map<Integer, Table.Field> keys;
    private final List<String> statements = new ArrayList<>();

    private Preparation(Map<Integer, Table> tables, Candidate candidate) {
        this.tables = tables;
        this.candidate = candidate;
        keys = new LinkedHashMap<>(candidate.columns());
    }

    static List<String> of(Map<Integer, Table> tables, Candidate candidate) {
        Preparation preparation = new Preparation(tables, candidate);
        preparation.requireKeys();
        preparation.giveChildrenTheKey();
        preparation.distribute();
        return preparation.statements;
    }

    /** The key of each table that would be distributed, with the tables that must first be given the column. */
    static Map<Integer, Table.Field> keys(Map<Integer, Table> tables, Candidate candidate) {
        Preparation preparation = new Preparation(tables, candidate);
        preparation.giveChildrenTheKey();
        return preparation.keys;
    }

    private Table table(int oid) {
        return Objects.requireNonNull(tables.get(oid));
    }

    private void requireKeys() {
        keys.forEach((oid, key) -> {
            if (!key.notNull()) {
                setNotNull(table(oid), key);
            }
        });
    }

    private void setNotNull(Table table, Table.Field key) {
        statements.add("ALTER TABLE %s ALTER %s SET NOT NULL;".formatted(table.sql(), key.sql()));
    }

    /** A table that refers to a distributed one must be beside it, and so needs the key. Its own children follow. */
    private void giveChildrenTheKey() {
        int before = keys.size();
        for (Table child : tables.values()) {
            child.foreignKeys().stream()
                    .filter(key -> !keys.containsKey(child.oid()) && keys.containsKey(key.parent()))
                    .findFirst()
                    .ifPresent(key -> copyKey(child, key));
        }
        if (keys.size() > before) {
            giveChildrenTheKey();
        }
    }

    private void copyKey(Table child, Table.Constraint foreignKey) {
        Table parent = table(foreignKey.parent());
        Table.Field key = candidate.named();
        String join = IntStream.range(0, foreignKey.columns().size())
                .mapToObj(i -> "p.%s = c.%s"
                        .formatted(
                                parent.column(foreignKey.parentColumns().get(i)).sql(),
                                child.column(foreignKey.columns().get(i)).sql()))
                .collect(Collectors.joining(" AND "));
        statements.add("-- The application must fill this new column too. Update a large table in batches.");
        statements.add("ALTER TABLE %s ADD IF NOT EXISTS %s %s;".formatted(child.sql(), key.sql(), key.typeSql()));
        statements.add("UPDATE %s c SET %s = p.%s FROM %s p WHERE %s;"
                .formatted(
                        child.sql(),
                        key.sql(),
                        Objects.requireNonNull(keys.get(parent.oid())).sql(),
                        parent.sql(),
                        join));
        setNotNull(child, key);
        keys.put(child.oid(), key);
    }

    private void distribute() {
        statements.add("-- After drover init, through a router:");
        statements.add("BEGIN;");
        for (Table parent : Candidate.parentsOf(keys.keySet(), tables)) {
            statements.add("SELECT create_reference_table(%s);".formatted(Quote.literal(parent.sql())));
        }
        String first = "none";
        for (Map.Entry<Integer, Table.Field> key : keys.entrySet()) {
            Table table = table(key.getKey());
            if (table.constraints().stream()
                    .anyMatch(each -> each.kind() == 'x'
                            && !each.columns().contains(key.getValue().name()))) {
                statements.add(
                        "-- The next table has an exclusion constraint that must first be given the key, WITH =.");
            }
            statements.add("SELECT create_distributed_table(%s, %s, colocate_with => %s);"
                    .formatted(
                            Quote.literal(table.sql()),
                            Quote.literal(key.getValue().name()),
                            Quote.literal(first)));
            first = first.equals("none") ? table.sql() : first;
        }
        statements.add("COMMIT;");
    }
}
