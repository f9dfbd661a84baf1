package dev.drover.planner.route;

import dev.drover.planner.SqlError;
import dev.drover.planner.sql.Source;
import org.jspecify.annotations.Nullable;

/** A value in a statement that the router can read for itself. */
public sealed interface Operand {
    /** A value that is the same in every execution, such as a literal in a view; null for an expression. */
    record Constant(@Nullable String value) implements Operand {}

    record Literal(int index) implements Operand {}

    record Parameter(int number) implements Operand {}

    /** The value of drover.key. */
    record ScopeKey() implements Operand {}

    /** Null if it is NULL, or if only PostgreSQL can tell. */
    default @Nullable String text(Arguments arguments) {
        return switch (this) {
            case Constant constant -> constant.value();
            case ScopeKey key -> arguments.scopeKey();
            case Literal literal -> textOf(arguments.source(), literal.index());
            case Parameter parameter -> {
                Arguments.Parameter bound = arguments.parameter(parameter.number());
                byte[] value = bound.value();
                yield value == null || !bound.isKnown() ? null : new String(value, arguments.charset());
            }
        };
    }

    /** Null for a literal with a bad escape, which is PostgreSQL's error to word. */
    static @Nullable String textOf(Source source, int literal) {
        try {
            return source.literal(literal);
        } catch (SqlError badEscape) {
            return null;
        }
    }
}
