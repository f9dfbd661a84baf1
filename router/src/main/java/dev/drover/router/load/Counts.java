package dev.drover.router.load;

/** The sum of some statements' costs. */
class Counts {
    long requests;
    long writes;
    long nanos;
    long rows;
    long bytes;
    long lockNanos;

    final void add(Cost cost) {
        requests++;
        writes += cost.writes() ? 1 : 0;
        nanos += cost.nanos();
        rows += cost.rows();
        bytes += cost.bytes();
    }

    final void add(Counts other) {
        requests += other.requests;
        writes += other.writes;
        nanos += other.nanos;
        rows += other.rows;
        bytes += other.bytes;
        lockNanos += other.lockNanos;
    }

    final void clear() {
        requests = 0;
        writes = 0;
        nanos = 0;
        rows = 0;
        bytes = 0;
        lockNanos = 0;
    }
}
