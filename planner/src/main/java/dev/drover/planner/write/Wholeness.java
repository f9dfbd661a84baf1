package dev.drover.planner.write;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.schema.Operation;
import dev.drover.planner.schema.Relation;
import org.jspecify.annotations.Nullable;

/**
 * Why each shard must get all its new rows in one statement.
 *
 * @param mayTryParts whether only a foreign key could tell, so that parts which all succeed are as good
 */
public record Wholeness(String why, boolean mayTryParts) {
    /**
     * Null if any parts will do.
     *
     * @param ofStatement why the statement or its code could tell, if it could
     */
    static @Nullable Wholeness of(@Nullable Relation table, @Nullable String ofStatement) {
        if (table != null && hasTriggerForAllRows(table)) {
            return new Wholeness("The table has a trigger for the whole statement.", false);
        }
        if (ofStatement != null) {
            return new Wholeness(ofStatement, false);
        }
        boolean refersToItself = table != null
                && table.constraints().foreignKeys().stream()
                        .anyMatch(key -> key.referenced().equals(table.name()));
        return refersToItself ? new Wholeness("A row may refer to one that comes later.", true) : null;
    }

    static boolean hasTriggerForAllRows(Relation table) {
        return table.behavior().triggers().stream()
                .anyMatch(trigger -> trigger.operations().contains(Operation.INSERT)
                        && (!trigger.forEachRow() || !trigger.transitionTables().isEmpty()));
    }

    /** Whether the rows of a later part might have prevented this error. */
    public static boolean mayLackLaterRow(SqlError error) {
        return error.is(SqlState.FOREIGN_KEY_VIOLATION);
    }

    /** The reason to give in place of such an error. */
    public String whyAfter(SqlError error) {
        return why + " Without the later rows, " + error.getMessage() + ".";
    }
}
