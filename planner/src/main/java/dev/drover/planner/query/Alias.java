package dev.drover.planner.query;

import dev.drover.planner.placement.KeyType;
import dev.drover.planner.query.Term.Ref;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Quote;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The name under which one item of FROM is known in every step's SQL. Compared by identity. */
final class Alias {
    private final String name;
    private final List<Attribute> attributes;
    private final Map<String, Attribute> byName = new HashMap<>();
    private final @Nullable String openColumns;
    private final Set<String> used = new LinkedHashSet<>();

    /**
     * A column.
     *
     * @param stored the table's column whose values it has, unchanged; null if its type isn't known
     * @param record whether its type may be one that can't be an input's column
     */
    record Attribute(String name, @Nullable Column stored, boolean record) {
        /** bool, "char", int8, int2, int4, text, varchar, date, time, timestamp, timestamptz and uuid. */
        private static final Set<Integer> EXACT = Set.of(16, 18, 20, 21, 23, 25, 1043, 1082, 1083, 1114, 1184, 2950);

        private static final int BPCHAR = 1042;

        /** Whether equal values can't be told apart, as 1.0 and 1.00 can, so that one may stand for all. */
        boolean hasExactEquality() {
            return stored != null
                    && stored.collationSql() == null
                    && (EXACT.contains(stored.typeOid()) || (stored.typeOid() == BPCHAR && stored.typmod() >= 0));
        }

        /** The family of keys that its values belong to, if any. */
        @Nullable
        KeyType keyType() {
            return stored != null && hasExactEquality() ? KeyType.ofOid(stored.typeOid()) : null;
        }

        /** Whether its equality with the other is the one that GROUP BY uses, and {@link #hasExactEquality exact}. */
        boolean equalsExactly(Attribute other) {
            return hasExactEquality() && (hasSameTypeAs(other) || (keyType() != null && keyType() == other.keyType()));
        }

        boolean hasSameTypeAs(Attribute other) {
            return stored != null
                    && other.stored != null
                    && stored.typeOid() == other.stored.typeOid()
                    && Objects.equals(stored.collationSql(), other.stored.collationSql());
        }
    }

    /**
     * Makes an alias for these columns.
     *
     * @param openColumns null if every column is known; otherwise the column aliases as the statement gives them
     */
    Alias(String name, List<Attribute> attributes, @Nullable String openColumns) {
        this.name = name;
        this.attributes = List.copyOf(attributes);
        this.openColumns = openColumns;
        attributes.forEach(attribute -> byName.put(attribute.name(), attribute));
    }

    static Alias ofTable(String name, Relation table) {
        List<Attribute> attributes = table.columns().stream()
                .map(column -> new Attribute(column.name(), column, false))
                .toList();
        Alias alias = new Alias(name, attributes, null);
        alias.byName.put("", new Attribute("", null, false));
        return alias;
    }

    /** An alias with the columns c1, c2 and so on, which hold these values. */
    static Alias over(String name, List<? extends Term> values) {
        List<Attribute> attributes = new ArrayList<>();
        for (Term value : values) {
            attributes.add(Terms.attribute("c" + (attributes.size() + 1), value));
        }
        return new Alias(name, attributes, null);
    }

    String name() {
        return name;
    }

    List<Attribute> attributes() {
        return attributes;
    }

    Attribute attribute(String column) {
        Attribute known = byName.get(column);
        return known != null ? known : new Attribute(column, null, column.isEmpty());
    }

    Ref column(int index) {
        return use(attributes.get(index).name());
    }

    List<Ref> columns() {
        return IntStream.range(0, attributes.size()).mapToObj(this::column).toList();
    }

    /** A reference to a column, a system column or, for the empty name, the whole row. */
    Ref use(String column) {
        used.add(column);
        return new Ref(this, column);
    }

    List<Ref> usedColumns() {
        return used.stream().map(column -> new Ref(this, column)).toList();
    }

    boolean isSystemColumn(String column) {
        return !column.isEmpty() && !isOpen() && !byName.containsKey(column);
    }

    boolean usesSystemColumns() {
        return used.stream().anyMatch(this::isSystemColumn);
    }

    /** Whether it has columns that the planner doesn't know. */
    boolean isOpen() {
        return openColumns != null;
    }

    /** The list of column names that follows the name in FROM. */
    String columnList() {
        return openColumns != null
                ? openColumns
                : columnList(attributes.stream().map(Attribute::name).toList());
    }

    static String columnList(List<String> names) {
        return names.isEmpty() ? "" : names.stream().map(Quote::identifier).collect(Collectors.joining(", ", "(", ")"));
    }
}
