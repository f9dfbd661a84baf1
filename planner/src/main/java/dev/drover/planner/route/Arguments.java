package dev.drover.planner.route;

import dev.drover.planner.sql.Source;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The values of one execution of a plan.
 *
 * @param source the statement as the client sent it, for its literals
 * @param charset the client's encoding
 * @param parameters from {@code $1}; their types are the {@link PlanContext}'s. One that is missing may be anything
 * @param scopeKey the value of drover.key
 */
public record Arguments(
        Source source,
        Charset charset,
        List<Parameter> parameters,
        @Nullable String scopeKey) {

    /** A parameter as Bind carries it. The value is null for NULL. */
    @SuppressWarnings("ArrayRecordComponent") // never compared, and a copy would cost every statement
    public record Parameter(byte @Nullable [] value, boolean binary) {
        /** A value that only PostgreSQL can work out, such as an expression among the arguments of EXECUTE. */
        public static final Parameter UNKNOWN = new Parameter(new byte[0], true);

        public static Parameter text(@Nullable String value, Charset charset) {
            return new Parameter(value == null ? null : value.getBytes(charset), false);
        }

        @SuppressWarnings("ReferenceEquality") // UNKNOWN is a marker
        public boolean isKnown() {
            return this != UNKNOWN;
        }
    }

    /** For a statement without parameters, in UTF-8 and outside a key scope. */
    public static Arguments of(Source source) {
        return new Arguments(source, StandardCharsets.UTF_8, List.of(), null);
    }

    /** {@code $number}. */
    public Parameter parameter(int number) {
        return number >= 1 && number <= parameters.size() ? parameters.get(number - 1) : Parameter.UNKNOWN;
    }
}
