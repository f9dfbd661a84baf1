package dev.drover.planner.placement;

/** PostgreSQL's own hash (Bob Jenkins's lookup3, as on a little-endian server), from a key's value to its slot. */
public final class Slots {
    /** Hash slots in a keyspace. */
    public static final int COUNT = 4096;

    public static final int SEED = 1146244950;

    private static final int INITIAL = 0x9e3779b9 + 3923095;
    private static final int BLOCK_BYTES = 12;
    private static final byte[] NO_BYTES = {};

    private Slots() {}

    public static int ofInteger(long key) {
        int high = (int) (key >>> 32);
        return ofHash(hash(NO_BYTES, 0, 0, Integer.BYTES, (int) key ^ (key >= 0 ? high : ~high)));
    }

    /** The slot of a text key's UTF-8 bytes, or of a uuid's sixteen. */
    public static int ofBytes(byte[] bytes, int offset, int length) {
        return ofHash(hash(bytes, offset, offset + length, length, 0));
    }

    /** All 64 bits of the hash of which {@link #ofBytes} is a part. */
    static long wholeHash(byte[] bytes) {
        return hash(bytes, 0, bytes.length, bytes.length, 0);
    }

    static int ofHash(long wholeHash) {
        return (int) wholeHash & (COUNT - 1);
    }

    /** Hashes {@code length} bytes: those of the range, or else those of {@code word}. */
    private static long hash(byte[] bytes, int start, int end, int length, int word) {
        int a = INITIAL + length;
        int b = a + SEED;
        int c = a;
        int at = start;
        while (true) {
            a = (a - c) ^ Integer.rotateLeft(c, 4);
            c += b;
            b = (b - a) ^ Integer.rotateLeft(a, 6);
            a += c;
            c = (c - b) ^ Integer.rotateLeft(b, 8);
            b += a;
            a = (a - c) ^ Integer.rotateLeft(c, 16);
            c += b;
            b = (b - a) ^ Integer.rotateLeft(a, 19);
            a += c;
            c = (c - b) ^ Integer.rotateLeft(b, 4);
            b += a;

            a += word(bytes, at, end);
            b += word(bytes, at + 4, end);
            if (end - at < BLOCK_BYTES) {
                // The last block leaves the lowest byte of c alone.
                return finish(a + word, b, c + (word(bytes, at + 8, end) << 8));
            }
            c += word(bytes, at + 8, end);
            at += BLOCK_BYTES;
        }
    }

    private static long finish(int a, int b, int c) {
        c = (c ^ b) - Integer.rotateLeft(b, 14);
        a = (a ^ c) - Integer.rotateLeft(c, 11);
        b = (b ^ a) - Integer.rotateLeft(a, 25);
        c = (c ^ b) - Integer.rotateLeft(b, 16);
        a = (a ^ c) - Integer.rotateLeft(c, 4);
        b = (b ^ a) - Integer.rotateLeft(a, 14);
        c = (c ^ b) - Integer.rotateLeft(b, 24);
        return (long) b << Integer.SIZE | Integer.toUnsignedLong(c);
    }

    private static int word(byte[] bytes, int at, int end) {
        int word = 0;
        for (int i = Math.min(at + 4, end) - 1; i >= at; i--) {
            word = word << 8 | (bytes[i] & 0xff);
        }
        return word;
    }
}
