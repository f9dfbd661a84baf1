package dev.drover.router.catalog;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What has to be read again after DDL.
 *
 * @param oids the home shard's, of relations and types that may have come, changed or gone; null for every object
 */
public record Changes(@Nullable Set<Integer> oids) {
    public static final Changes NONE = new Changes(Set.of());
    public static final Changes ANY = new Changes(null);

    /** Reading the whole schema is as quick as reading this many one by one. */
    private static final int MOST_LISTED = 10_000;

    /** Evaluates an expression of type int4[]. */
    public static Changes read(JsonSource home, String expression) {
        return home.read("pg_catalog.json_build_object('oids', " + expression + ")", Changes.class);
    }

    public Changes {
        oids = oids == null || oids.size() > MOST_LISTED ? null : Set.copyOf(oids);
    }

    public Changes plus(Changes more) {
        if (oids == null || more.oids == null) {
            return ANY;
        }
        Set<Integer> both = new HashSet<>(oids);
        both.addAll(more.oids);
        return new Changes(both);
    }

    boolean includes(int oid) {
        return oids == null || oids.contains(oid);
    }

    /** An expression of type oid[]. */
    String sql() {
        return oids == null
                ? "NULL"
                : oids.stream().map(Integer::toUnsignedString).collect(Collectors.joining(",", "'{", "}'"));
    }

    /** What was known of the objects that haven't changed, with what has been read of those that have. */
    <T> Map<Integer, T> merge(Map<Integer, T> known, Map<Integer, T> read) {
        if (oids == null) {
            return read;
        }
        Map<Integer, T> merged = new HashMap<>(known);
        oids.forEach(merged::remove);
        merged.putAll(read);
        return merged;
    }
}
