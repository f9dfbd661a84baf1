package dev.drover.router.ddl;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Schema;
import java.util.List;

/**
 * A shard validates a new foreign key before Drover can read it back and refuse it. With a part of a split key, it then
 * misses parents that another shard has.
 */
final class SplitForeignKeys {
    private SplitForeignKeys() {}

    /** The error of a statement that alters the tables, or the refusal that it would have met anyway. */
    static SqlError explain(SqlError error, Words words, List<Integer> tables, Schema schema) {
        Relation child = tables.isEmpty() ? null : schema.relation(tables.getFirst());
        if (!error.is(SqlState.FOREIGN_KEY_VIOLATION) || child == null || !child.isDistributed()) {
            return error;
        }
        for (int at = words.after(0, "references"); at != Words.NOWHERE; at = words.after(at, "references")) {
            String name = words.names(at).getFirst().getLast();
            List<Relation> parents = schema.relations().stream()
                    .filter(table -> table.name().name().equals(name))
                    .toList();
            if (!parents.isEmpty() && parents.stream().allMatch(parent -> areApart(child, parent, words))) {
                return SqlError.refusal(
                        "enforce a foreign key from " + child + " to " + name + " for a split key",
                        "It does not join the two tables' split columns, so parent and child could be on different shards.",
                        "Undo the split with \"drover tenant rejoin\" first.");
            }
        }
        return error;
    }

    private static boolean areApart(Relation child, Relation parent, Words words) {
        if (!parent.isDistributed() || !parent.keyspace().equals(child.keyspace())) {
            return false;
        }
        Column split = child.splitColumn();
        return split == null
                ? parent.splitColumn() != null
                : parent.splitColumn() == null
                        || words.tokens().stream().noneMatch(word -> word.text().equals(split.name()));
    }
}
