package dev.drover.planner.placement;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/** The value of a shard key or a split column. Keys of one {@link KeyType} are ordered as PostgreSQL orders them. */
public final class Key implements Comparable<Key> {
    /** In place of a value: only PostgreSQL can say which this is. */
    public static final Key UNSURE = new Key(0, null, false);

    /** In place of a value: it is NULL, which equals no key, or one that PostgreSQL rejects. */
    public static final Key NULL = new Key(1, null, false);

    /** In place of a value: it is left to the column's default. */
    public static final Key DEFAULT = new Key(2, null, false);

    private final long number;
    private final byte @Nullable [] bytes;
    private final boolean isValue;

    private Key(long number, byte @Nullable [] bytes, boolean isValue) {
        this.number = number;
        this.bytes = bytes;
        this.isValue = isValue;
    }

    /** An integer; or a date or a timestamp, as PostgreSQL stores it. */
    public static Key of(long number) {
        return new Key(number, null, true);
    }

    /** A text's UTF-8 bytes, or a uuid's sixteen. */
    static Key of(byte[] bytes, int offset, int length) {
        return new Key(0, Arrays.copyOfRange(bytes, offset, offset + length), true);
    }

    public boolean isValue() {
        return isValue;
    }

    /** From 0 to {@link Slots#COUNT}, exclusive. */
    public int hash() {
        return bytes == null ? Slots.ofInteger(number) : Slots.ofBytes(bytes, 0, bytes.length);
    }

    /** A text's or a uuid's whole hash, as an integer. Any other key stays as it is. */
    Key concealed() {
        return bytes == null ? this : of(Slots.wholeHash(bytes));
    }

    public long number() {
        return number;
    }

    /** One spelling for each key, so that keys can be compared as text. */
    public String canonical(KeyType type) {
        if (bytes != null) {
            return type == KeyType.UUID ? HexFormat.of().formatHex(bytes) : new String(bytes, StandardCharsets.UTF_8);
        }
        return type == KeyType.INTEGER ? Long.toString(number) : Times.spell(type, number);
    }

    @Override
    public int compareTo(Key other) {
        return bytes == null ? Long.compare(number, other.number) : Arrays.compareUnsigned(bytes, other.bytes);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Key key
                && number == key.number
                && isValue == key.isValue
                && Arrays.equals(bytes, key.bytes);
    }

    @Override
    public int hashCode() {
        return bytes == null ? Long.hashCode(number) : Arrays.hashCode(bytes);
    }
}
