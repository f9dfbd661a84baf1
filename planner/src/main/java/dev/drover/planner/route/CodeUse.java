package dev.drover.planner.route;

import dev.drover.planner.schema.Relation;
import org.jspecify.annotations.Nullable;

/**
 * What a function, trigger, policy, default or check does to tables when a statement runs it.
 *
 * @param what its name, for a message
 * @param table the one that it is a trigger or a policy of
 * @param seen what it reads in the statement's own snapshot, as all but volatile functions do
 * @param used all that it reads or writes
 */
public record CodeUse(
        String what, Kind kind, @Nullable Relation table, TableSet seen, TableSet written, TableSet used) {
    public enum Kind {
        EXPRESSION,
        POLICY,
        /** Also INSTEAD OF. */
        BEFORE_TRIGGER,
        AFTER_TRIGGER,
        DEFERRABLE_TRIGGER
    }
}
