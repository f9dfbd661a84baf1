package dev.drover.router.load;

import dev.drover.planner.route.SoleKey;

/** One key's counts since it took its place among its slot's heaviest. */
final class KeyCounts extends Counts {
    SoleKey key;
    /** Its own time and that of the keys which it pushed out, and so the most that it can have taken. */
    long weightNanos;
    /** The OID of the table whose rows it last waited for, or 0. */
    int lockedTable;

    KeyCounts(SoleKey key) {
        this.key = key;
    }
}
