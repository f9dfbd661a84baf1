package dev.drover.planner.query;

import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.query.Term.Output;
import dev.drover.planner.query.Term.Ref;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The columns whose value, in any row that a shard computes, is null or a key that this shard owns. Rows that are
 * equal on two such columns are therefore on one shard.
 */
record Keys(Map<Term, Key> columns) {
    static final Keys NONE = new Keys(Map.of());

    /**
     * What is known of one such column.
     *
     * @param notNull false if an outer join or a grouping set may make it null, and so equal across shards
     * @param bucket for a table that spreads split keys, the column without which the key places nothing. Such a key
     *     never counts as not null
     */
    record Key(Keyspace keyspace, boolean notNull, @Nullable Term bucket) {
        Key(Keyspace keyspace, boolean notNull) {
            this(keyspace, notNull, null);
        }

        Key nullable() {
            return new Key(keyspace, false, bucket);
        }
    }

    /** Whether rows that agree on the term are on one shard, unless it is null. */
    boolean places(Term term) {
        Key key = get(term);
        return key != null && key.bucket() == null;
    }

    private @Nullable Key get(Term term) {
        return term instanceof Ref || term instanceof Output ? columns.get(term) : null;
    }

    /** Whether rows that agree on the term, nulls included, are on one shard. */
    boolean separates(Term term) {
        Key key = get(term);
        return key != null && key.notNull();
    }

    Keys plus(Keys other) {
        Map<Term, Key> all = new HashMap<>(columns);
        all.putAll(other.columns);
        return new Keys(all);
    }

    Keys nullable() {
        return nullableBut(List.of());
    }

    Keys nullableBut(List<Term> kept) {
        Map<Term, Key> all = new HashMap<>(columns);
        all.replaceAll((column, key) -> kept.contains(column) ? key : key.nullable());
        return new Keys(all);
    }

    /** The keys among some values, under the names that those values have elsewhere. */
    Keys renamed(List<? extends Term> values, List<? extends Term> names) {
        Map<Term, Key> all = new HashMap<>();
        for (int i = 0; i < Math.min(values.size(), names.size()); i++) {
            Key key = get(values.get(i));
            int bucket = key == null || key.bucket() == null ? -1 : values.indexOf(key.bucket());
            if (key != null && key.bucket() == null) {
                all.put(names.get(i), key);
            } else if (key != null && bucket >= 0 && bucket < names.size()) {
                all.put(names.get(i), new Key(key.keyspace(), false, names.get(bucket)));
            }
        }
        return new Keys(all);
    }

    /** The columns that are keys of one keyspace in both. */
    Keys common(Keys other) {
        Map<Term, Key> all = new HashMap<>();
        columns.forEach((column, key) -> {
            Key second = other.get(column);
            if (second != null
                    && second.keyspace().equals(key.keyspace())
                    && Objects.equals(second.bucket(), key.bucket())) {
                all.put(column, key.notNull() ? second : key);
            }
        });
        return new Keys(all);
    }

    /** Whether one of the conditions makes one of these keys equal to one of the others. */
    boolean isTiedTo(Keys others, List<Term> conditions) {
        return equalities(conditions).anyMatch(equality -> {
            Key own = get(equality.left());
            Key other = others.get(equality.right());
            return own != null
                    && other != null
                    && own.keyspace().equals(other.keyspace())
                    && haveOneBucket(own, other, conditions);
        });
    }

    private static boolean haveOneBucket(Key own, Key other, List<Term> conditions) {
        return (own.bucket() == null && other.bucket() == null)
                || equalities(conditions)
                        .anyMatch(equality -> equality.left().equals(own.bucket())
                                && equality.right().equals(other.bucket()));
    }

    /** The keys in rows that meet the conditions: a column that equals a key is one, and neither is null. */
    Keys where(List<Term> conditions) {
        Map<Term, Key> all = new HashMap<>(columns);
        equalities(conditions).forEach(equality -> {
            Key key = all.get(equality.left());
            if (key != null
                    && key.bucket() == null
                    && equality.right() instanceof Ref ref
                    && ref.attribute().keyType() == key.keyspace().keyType()) {
                Key known = new Key(key.keyspace(), true);
                all.put(equality.left(), known);
                all.merge(ref, known, (old, unused) -> old.bucket() == null ? new Key(old.keyspace(), true) : old);
            }
        });
        return new Keys(all);
    }

    private static Stream<Terms.Equality> equalities(List<Term> conditions) {
        return conditions.stream()
                .flatMap(condition -> Terms.equalities(condition).stream())
                .filter(equality -> equality.left() instanceof Ref);
    }
}
