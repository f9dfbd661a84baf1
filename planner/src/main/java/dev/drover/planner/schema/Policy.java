package dev.drover.planner.schema;

import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A row-security policy, with the expressions of USING and WITH CHECK. */
public record Policy(
        String name,
        Set<Operation> operations,
        @Nullable String usingSql,
        @Nullable String checkSql) {}
