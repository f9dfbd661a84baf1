package dev.drover.planner.placement;

import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** The families of types that a key can have. Equal values of one family have the same slot. */
public enum KeyType {
    /** smallint, integer and bigint. */
    INTEGER,
    UUID,
    /** text and varchar, in a deterministic collation. */
    TEXT;

    /** The family of a built-in type, or null if it can't be a key. */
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
            default -> null;
        };
    }

    /** A type that holds every value of the family, as SQL. */
    public String sqlType() {
        return switch (this) {
            case INTEGER -> "pg_catalog.int8";
            case UUID -> "pg_catalog.uuid";
            case TEXT -> "pg_catalog.text";
        };
    }

    /** SQL for the slot of a key, given as SQL. It is null for a null key. */
    public String slotSql(String key) {
        String hash = switch (this) {
            case INTEGER -> "hashint8extended";
            case UUID -> "uuid_hash_extended";
            case TEXT -> "hashtextextended";
        };
        return "(pg_catalog." + hash + "((" + key + ")::" + sqlType() + ", " + Slots.SEED + ") OPERATOR(pg_catalog.&) "
                + (Slots.COUNT - 1) + ")";
    }
}
