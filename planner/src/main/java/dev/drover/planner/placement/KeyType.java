package dev.drover.planner.placement;

import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** The families of types that a key can have. Equal values of one family have the same slot. */
public enum KeyType {
    /** smallint, integer and bigint. */
    INTEGER,
    UUID,
    /** text and varchar, in a deterministic collation. */
    TEXT,
    DATE,
    TIMESTAMP,
    TIMESTAMPTZ;

    /** The family of a built-in type, or null if it can't be the key of a range keyspace either. */
    public static @Nullable KeyType ofOrderedOid(int typeOid) {
        return switch (typeOid) {
            case Oids.DATE -> DATE;
            case Oids.TIMESTAMP -> TIMESTAMP;
            case Oids.TIMESTAMPTZ -> TIMESTAMPTZ;
            default -> ofOid(typeOid);
        };
    }

    /** The family of a built-in type, or null if it can't be a hashed key. */
    public static @Nullable KeyType ofOid(int typeOid) {
        return switch (typeOid) {
            case Oids.INT2, Oids.INT4, Oids.INT8 -> INTEGER;
            case Oids.UUID -> UUID;
            case Oids.TEXT, Oids.VARCHAR -> TEXT;
            default -> null;
        };
    }

    /** The family of a built-in array type's elements, or null. */
    public static @Nullable KeyType ofArrayOid(int typeOid) {
        return switch (typeOid) {
            case Oids.INT2_ARRAY, Oids.INT4_ARRAY, Oids.INT8_ARRAY -> INTEGER;
            case Oids.UUID_ARRAY -> UUID;
            case Oids.TEXT_ARRAY, Oids.VARCHAR_ARRAY -> TEXT;
            case Oids.DATE_ARRAY -> DATE;
            case Oids.TIMESTAMP_ARRAY -> TIMESTAMP;
            case Oids.TIMESTAMPTZ_ARRAY -> TIMESTAMPTZ;
            default -> null;
        };
    }

    /** A type that holds every value of the family, as SQL. */
    public String sqlType() {
        return switch (this) {
            case INTEGER -> "pg_catalog.int8";
            case UUID -> "pg_catalog.uuid";
            case TEXT -> "pg_catalog.text";
            case DATE -> "pg_catalog.date";
            case TIMESTAMP -> "pg_catalog.timestamp";
            case TIMESTAMPTZ -> "pg_catalog.timestamptz";
        };
    }

    /** SQL for {@link Key#hash} of a value, given as SQL. It is null for a null. */
    public String hashSql(String key) {
        return "(" + wholeHashSql(key) + " OPERATOR(pg_catalog.&) " + (Slots.COUNT - 1) + ")::pg_catalog.int4";
    }

    String wholeHashSql(String key) {
        String hash = switch (this) {
            case INTEGER -> "hashint8extended";
            case UUID -> "uuid_hash_extended";
            case TEXT -> "hashtextextended";
            case DATE, TIMESTAMP, TIMESTAMPTZ -> throw new IllegalStateException("times are not hashed");
        };
        return "pg_catalog." + hash + "((" + key + ")::" + sqlType() + ", " + Slots.SEED + ")";
    }
}
