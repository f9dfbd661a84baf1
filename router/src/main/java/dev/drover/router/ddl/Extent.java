package dev.drover.router.ddl;

import dev.drover.router.catalog.Changes;
import java.util.List;
import java.util.Set;

/** How much of the schema a statement can have changed, which decides how much is checked and read again after it. */
sealed interface Extent {
    default Changes changes(Changes locked) {
        return switch (this) {
            case Anything anything -> Changes.ANY;
            case Locked only -> locked;
            // GRANT takes no lock.
            case Additions additions -> locked.plus(new Changes(Set.copyOf(additions.named)));
        };
    }

    record Anything() implements Extent {}

    /** Only relations that the transaction has locked, and their types. */
    record Locked() implements Extent {}

    /** As that, and it takes nothing away: a table that it neither names nor changes needs no second check. */
    record Additions(List<Integer> named) implements Extent {}
}
