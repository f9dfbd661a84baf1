package dev.drover.planner.schema;

import dev.drover.planner.placement.KeyReader;
import dev.drover.planner.placement.KeyType;
import dev.drover.planner.placement.Oids;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A column that hasn't been dropped.
 *
 * @param typeOid the type's OID on the home shard
 * @param typeSql the type with its modifier, as format_type gives it under an empty search_path
 * @param typmod atttypmod: -1 if there is none
 * @param collationSql the quoted, qualified collation, if it isn't the type's own
 * @param defaultSql the default or the generation expression, as pg_get_expr gives it under an empty search_path
 */
public record Column(
        String name,
        int typeOid,
        String typeSql,
        int typmod,
        @Nullable String collationSql,
        @Nullable String defaultSql,
        Generation generation,
        boolean notNull) {

    private static final int VARCHAR_HEADER_BYTES = 4;

    /** How PostgreSQL makes the column's values, defaults aside. */
    public enum Generation {
        NONE,
        IDENTITY_ALWAYS,
        IDENTITY_BY_DEFAULT,
        STORED,
        VIRTUAL
    }

    public boolean isIdentity() {
        return generation == Generation.IDENTITY_ALWAYS || generation == Generation.IDENTITY_BY_DEFAULT;
    }

    public boolean isGenerated() {
        return generation == Generation.STORED || generation == Generation.VIRTUAL;
    }

    /** The family of a key or a split column. */
    public KeyType keyType() {
        return Objects.requireNonNull(KeyType.ofOrderedOid(typeOid), name);
    }

    /** Reads values as a key or a split column stores them. */
    public KeyReader storedReader() {
        return new KeyReader(keyType(), maxChars());
    }

    /** The most characters that a varchar column stores. */
    private int maxChars() {
        return typeOid == Oids.VARCHAR && typmod >= 0 ? typmod - VARCHAR_HEADER_BYTES : KeyReader.UNLIMITED;
    }
}
