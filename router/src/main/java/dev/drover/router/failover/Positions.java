package dev.drover.router.failover;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.OptionalLong;

/** A primary's recent WAL positions, each with a time before which all that was committed lies below it. */
final class Positions {
    /** About an hour's, at the pace at which a busy primary is asked. */
    private static final int MOST_KEPT = 18_000;

    private record Sample(long askedNanos, long position) {}

    private final Deque<Sample> samples = new ArrayDeque<>();
    private long firstAskedNanos;

    synchronized void add(long askedNanos, long position) {
        if (samples.isEmpty()) {
            firstAskedNanos = askedNanos;
        } else if (samples.getLast().position() == position) {
            samples.removeLast();
        } else if (samples.size() == MOST_KEPT) {
            firstAskedNanos = samples.removeFirst().askedNanos();
        }
        samples.addLast(new Sample(askedNanos, position));
    }

    /** The latest time of which it is known that a replica at this position has every earlier commit. */
    synchronized OptionalLong freshAsOf(long replayed) {
        return samples.reversed().stream()
                .filter(sample -> sample.position() <= replayed)
                .mapToLong(Sample::askedNanos)
                .findFirst();
    }

    /** The time from which its lag counts. For one that is behind every position kept, the true lag is longer. */
    synchronized OptionalLong laggingSince(long replayed) {
        OptionalLong fresh = freshAsOf(replayed);
        return fresh.isPresent() || samples.isEmpty() ? fresh : OptionalLong.of(firstAskedNanos);
    }

    synchronized long bytesAhead(long replayed) {
        return samples.isEmpty() ? 0 : Math.max(0, samples.getLast().position() - replayed);
    }
}
