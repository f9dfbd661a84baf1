package dev.drover.router.ddl;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Schema;
import dev.drover.router.catalog.Catalog;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The relations that one transaction has told every router it is changing. */
final class Announcements {
    /**
     * After this long, PostgreSQL's locks do the waiting, with their timeouts and deadlock detection. An older statement
     * may be waiting for a lock that this very transaction holds.
     */
    private static final Duration BEFORE_LOCKING = Duration.ofSeconds(1);

    private static final Duration BEFORE_COMMIT = Duration.ofSeconds(5);

    private final Catalog catalog;
    private final Map<Integer, Relation> announced = new HashMap<>();
    private final List<Long> epochs = new ArrayList<>();
    private final List<Long> undrained = new ArrayList<>();

    Announcements(Catalog catalog) {
        this.catalog = catalog;
    }

    /** Relations that other transactions can't see yet are left out. */
    void announce(String transactionId, List<Integer> oids) {
        Schema published = catalog.current().schema();
        List<Relation> relations = oids.stream()
                .distinct()
                .filter(oid -> !announced.containsKey(oid))
                .map(published::relation)
                .filter(Objects::nonNull)
                .toList();
        if (relations.isEmpty()) {
            return;
        }
        relations.forEach(relation -> announced.put(relation.oid(), relation));
        long epoch = catalog.epochs()
                .announce(transactionId, relations.stream().map(Relation::oid).toList());
        epochs.add(epoch);
        if (!catalog.epochs().awaitDrained(epoch, BEFORE_LOCKING)) {
            undrained.add(epoch);
        }
    }

    List<Long> epochs() {
        return List.copyOf(epochs);
    }

    boolean isEmpty() {
        return announced.isEmpty();
    }

    /** An older statement does no harm after the commit, unless a name that it uses has its rows elsewhere by then. */
    void requireSafeToCommit(Schema next) {
        for (Relation before : announced.values()) {
            Relation after = next.relation(before.name());
            boolean elsewhere = after != null
                    && !(after.distribution().equals(before.distribution())
                            && Objects.equals(after.view(), before.view()));
            if (elsewhere
                    && !undrained.stream().allMatch(epoch -> catalog.epochs().awaitDrained(epoch, BEFORE_COMMIT))) {
                throw SqlError.of(SqlState.LOCK_NOT_AVAILABLE, "could not change " + before + " while it is in use")
                        .with(SqlError.DETAIL, "Statements that were planned for its old definition are still waiting.")
                        .with(SqlError.HINT, "Make this change the first statement of its transaction.");
            }
        }
    }
}
