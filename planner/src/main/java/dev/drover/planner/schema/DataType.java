package dev.drover.planner.schema;

import java.util.List;

/**
 * A type, by its OIDs on the home shard. An OID that doesn't apply is 0.
 *
 * @param baseOid what a domain, a range or a multirange is defined over
 * @param relationOid the relation whose row type this is
 * @param fields the attributes of a composite type that isn't a table's or a view's
 * @param checks a domain's CHECK expressions
 */
public record DataType(
        int oid,
        QualifiedName name,
        Kind kind,
        int arrayOid,
        int elementOid,
        int baseOid,
        int relationOid,
        List<Column> fields,
        List<String> checks) {

    private static final int FIRST_UNFIXED_OID = 10_000;

    public enum Kind {
        BASE,
        ARRAY,
        ENUM,
        COMPOSITE,
        DOMAIN,
        RANGE,
        MULTIRANGE,
        PSEUDO
    }

    /** Whether the OID means the same type on every server. */
    public static boolean isFixedOid(int oid) {
        return oid >= 0 && oid < FIRST_UNFIXED_OID;
    }
}
