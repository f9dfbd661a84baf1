package dev.drover.operations.rollout;

import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** The lines of a schema's outline that only the one or the other of two shards has. */
public record Drift(Set<String> missing, Set<String> unexpected) {
    public static final Drift NONE = new Drift(Set.of(), Set.of());

    private static final Duration SECOND_LOOK = Duration.ofMillis(500);
    private static final int SHOWN = 10;

    /** Shards commit DDL one after another, so only a difference that lasts is drift. */
    public static Drift between(Supplier<Set<String>> wanted, Supplier<Set<String>> present) {
        Drift first = of(wanted.get(), present.get());
        if (first.equals(NONE)) {
            return NONE;
        }
        LockSupport.parkNanos(SECOND_LOOK.toNanos());
        Drift second = of(wanted.get(), present.get());
        first.missing.retainAll(second.missing);
        first.unexpected.retainAll(second.unexpected);
        return first;
    }

    private static Drift of(Set<String> wanted, Set<String> present) {
        return new Drift(without(wanted, present), without(present, wanted));
    }

    private static Set<String> without(Set<String> lines, Set<String> others) {
        Set<String> rest = new TreeSet<>(lines);
        rest.removeAll(others);
        return rest;
    }

    /** One sentence for each of the first differences. */
    public List<String> describe(String wantedShard, String presentShard) {
        return Stream.concat(
                        missing.stream().map(line -> "Only shard " + wantedShard + " has " + line + "."),
                        unexpected.stream().map(line -> "Only shard " + presentShard + " has " + line + "."))
                .limit(SHOWN)
                .toList();
    }
}
