package dev.drover.planner.schema;

import java.util.List;
import java.util.Set;

/**
 * A user's enabled trigger.
 *
 * @param function a function with no arguments
 * @param updateColumns the columns of UPDATE OF; empty if any update fires it
 * @param transitionTables the names given by REFERENCING
 */
public record Trigger(
        String name,
        QualifiedName function,
        Timing timing,
        boolean forEachRow,
        boolean deferrable,
        Set<Operation> operations,
        List<String> updateColumns,
        List<String> transitionTables) {

    public enum Timing {
        BEFORE,
        AFTER,
        INSTEAD_OF
    }
}
