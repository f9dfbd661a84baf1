package dev.drover.router.query;

import dev.drover.planner.placement.Oids;
import org.jspecify.annotations.Nullable;

/**
 * How one column's values get from one step to the next unchanged. They travel as the elements of a binary array:
 * of their own type where that is exact, and otherwise as text that is read back.
 *
 * @param type the column's type, under any domain, as SQL
 * @param modifiedType the same with its length or precision
 * @param domain the domain to restore, if any
 * @param collation the collation to restore, if any
 * @param indexable whether a B-tree can hold the values, and help to find them
 */
record Carrier(
        boolean asText,
        int elementOid,
        int arrayOid,
        String type,
        String modifiedType,
        @Nullable String domain,
        @Nullable String collation,
        boolean indexable) {

    static final Carrier TEXT =
            new Carrier(false, Oids.TEXT, Oids.TEXT_ARRAY, "pg_catalog.text", "pg_catalog.text", null, null, true);

    Carrier withoutDomain() {
        return new Carrier(asText, elementOid, arrayOid, type, modifiedType, null, collation, indexable);
    }

    /** What a shard sends for the column. */
    String send(String column) {
        return asText ? "drover.exact_text(" + column + ")" : column;
    }

    String arrayType() {
        return (asText ? TEXT.type : type) + "[]";
    }

    /** In a select list, unnest leaves composite values whole. */
    String elements(String array) {
        String elements = "pg_catalog.unnest(" + array + ")";
        return asText ? elements : collated(elements);
    }

    boolean needsRestoring() {
        return asText || domain != null;
    }

    /** The original value, from one of the {@link #elements}. */
    String restore(String element) {
        if (!needsRestoring()) {
            return element;
        }
        String value = asText ? "drover.exact_value(" + element + ", NULL::" + type + ")" : element;
        if (domain == null) {
            return collated(value);
        }
        // An outer join can put a null even in a NOT NULL domain. A cast would reject it; a missing element doesn't.
        return collated("CASE WHEN " + element + " IS NULL THEN (NULL::" + domain + "[])[1] ELSE " + value + "::"
                + domain + " END");
    }

    private String collated(String value) {
        return collation == null ? value : value + " COLLATE " + collation;
    }
}
