package dev.drover.operations.check;

import dev.drover.operations.rows.Cut;
import java.util.List;

/** What can be checked by itself: a keyspace's owners, a table or a global index. */
sealed interface Subject permits Owners, PlacedRows, IndexEntries {
    /** The {@link Problem#object} of what it finds. */
    String name();

    /** The tables that it reads. */
    List<String> tables();

    List<Problem> inspect(Cut cut);
}
