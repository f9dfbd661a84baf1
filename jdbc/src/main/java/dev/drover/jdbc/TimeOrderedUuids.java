package dev.drover.jdbc;

import java.security.SecureRandom;
import java.time.Instant;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;

/** Version 7 UUIDs (RFC 9562). They need no shard to issue them, and PostgreSQL sorts them by their time. */
public final class TimeOrderedUuids {
    private static final int COUNTER_BITS = 12;
    private static final int MILLIS_SHIFT = 16;
    private static final int VERSION = 7;
    private static final SecureRandom RANDOM = new SecureRandom();
    /** The milliseconds and the counter of the last one. A counter that overflows borrows the next millisecond. */
    private static final AtomicLong LAST = new AtomicLong();

    private TimeOrderedUuids() {}

    /** Greater than every earlier one of this process, even if the clock goes back; its last 62 bits are random. */
    public static UUID next() {
        long now = System.currentTimeMillis() << COUNTER_BITS;
        long tick = LAST.updateAndGet(last -> Math.max(last + 1, now));
        long counter = tick & ((1 << COUNTER_BITS) - 1);
        long high = ((tick >>> COUNTER_BITS) << MILLIS_SHIFT) | (VERSION << COUNTER_BITS) | counter;
        return new UUID(high, (RANDOM.nextLong() >>> 2) | Long.MIN_VALUE);
    }

    /** When a version 7 UUID was made, to the millisecond. */
    public static Instant timeOf(UUID uuid) {
        if (uuid.version() != VERSION) {
            throw new IllegalArgumentException(uuid + " has version " + uuid.version() + ", and so holds no such time");
        }
        return Instant.ofEpochMilli(uuid.getMostSignificantBits() >>> MILLIS_SHIFT);
    }
}
