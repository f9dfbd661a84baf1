package dev.drover.planner.route;

import dev.drover.planner.resolve.Binding;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * What is known of the key-typed columns of a row. Immutable. All but NOT NULL facts are weak: they also hold where
 * the column is null, which is what lets them outlive an outer join.
 */
final class Facts {
    static final Facts NONE = new Facts(Set.of());

    private final Set<Fact> facts;
    private @Nullable Closure closure;

    private sealed interface Fact {}

    /** {@code column} is null or equals {@code other}. */
    private record Follows(Binding column, Binding other) implements Fact {}

    private record NotNull(Binding column) implements Fact {}

    /** {@code column} is null or among {@code keys}. Compared by identity, as filters can be large. */
    private static final class Among implements Fact {
        private final Binding column;
        private final KeyFilter keys;

        Among(Binding column, KeyFilter keys) {
            this.column = column;
            this.keys = keys;
        }
    }

    private Facts(Set<Fact> facts) {
        this.facts = facts;
    }

    static Facts follows(Binding column, Binding other) {
        return new Facts(Set.of(new Follows(column, other)));
    }

    static Facts notNull(Binding column) {
        return new Facts(Set.of(new NotNull(column)));
    }

    static Facts among(Binding column, KeyFilter keys) {
        return keys instanceof KeyFilter.All ? NONE : new Facts(Set.of(new Among(column, keys)));
    }

    /** {@code column = ANY (keys)} is true. */
    static Facts in(Binding column, KeyFilter keys) {
        return among(column, keys).and(notNull(column));
    }

    /** {@code left = right} is true. */
    static Facts equal(Binding left, Binding right) {
        return all(List.of(follows(left, right), follows(right, left), notNull(left), notNull(right)));
    }

    static Facts all(List<Facts> parts) {
        Set<Fact> all = new LinkedHashSet<>();
        parts.forEach(part -> all.addAll(part.facts));
        return new Facts(all);
    }

    /** What holds if at least one of the alternatives does. */
    static Facts any(List<Facts> alternatives) {
        Set<Fact> common = new LinkedHashSet<>(alternatives.getFirst().facts);
        alternatives.forEach(alternative -> common.retainAll(alternative.facts));
        for (Binding column : alternatives.getFirst().closure().notNull) {
            if (alternatives.stream().allMatch(alternative -> alternative.isNotNull(column))) {
                List<KeyFilter> keys = alternatives.stream()
                        .map(alternative -> alternative.keys(column))
                        .toList();
                common.addAll(in(column, KeyFilter.union(keys)).facts);
            }
        }
        return new Facts(common);
    }

    Facts and(Facts other) {
        if (facts.isEmpty() || other.facts.isEmpty()) {
            return facts.isEmpty() ? other : this;
        }
        return all(List.of(this, other));
    }

    int size() {
        return facts.size();
    }

    /** What still holds once an outer join may have set these columns to null, all at once. */
    Facts afterNulling(Predicate<Binding> nulled) {
        Set<Fact> kept = new LinkedHashSet<>();
        for (Fact fact : facts) {
            if ((fact instanceof Follows follows && nulled.test(follows.column()))
                    || (fact instanceof Among among && nulled.test(among.column))) {
                kept.add(fact);
            }
        }
        return new Facts(kept);
    }

    Set<Binding> notNullColumns() {
        return closure().notNull;
    }

    boolean isNotNull(Binding column) {
        return closure().notNull.contains(column);
    }

    /** The columns that this one equals unless it is null, itself included. */
    Set<Binding> equalTo(Binding column) {
        return reachable(List.of(column), closure().edges);
    }

    /** The keys that the column is among unless it is null. */
    KeyFilter keys(Binding column) {
        Map<Binding, List<KeyFilter>> among = closure().among;
        return KeyFilter.intersection(equalTo(column).stream()
                .flatMap(equal -> among.getOrDefault(equal, List.of()).stream())
                .toList());
    }

    private record Closure(
            Map<Binding, List<Binding>> edges, Map<Binding, List<KeyFilter>> among, Set<Binding> notNull) {}

    private Closure closure() {
        if (closure == null) {
            Map<Binding, List<Binding>> edges = new HashMap<>();
            Map<Binding, List<KeyFilter>> among = new HashMap<>();
            List<Binding> declared = new ArrayList<>();
            for (Fact fact : facts) {
                switch (fact) {
                    case Follows follows -> add(edges, follows.column(), follows.other());
                    case Among in -> add(among, in.column, in.keys);
                    case NotNull notNull -> declared.add(notNull.column());
                }
            }
            Set<Binding> notNull = reachable(declared, edges);
            for (Fact fact : facts) {
                if (fact instanceof Follows follows && notNull.contains(follows.column())) {
                    add(edges, follows.other(), follows.column());
                }
            }
            closure = new Closure(edges, among, notNull);
        }
        return closure;
    }

    private static <T> void add(Map<Binding, List<T>> lists, Binding column, T item) {
        lists.computeIfAbsent(column, key -> new ArrayList<>()).add(item);
    }

    private static Set<Binding> reachable(List<Binding> start, Map<Binding, List<Binding>> edges) {
        Set<Binding> seen = new LinkedHashSet<>();
        Deque<Binding> pending = new ArrayDeque<>(start);
        while (!pending.isEmpty()) {
            Binding column = pending.poll();
            if (seen.add(column)) {
                pending.addAll(edges.getOrDefault(column, List.of()));
            }
        }
        return seen;
    }
}
