package dev.drover.planner.sql;

import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Statements other than queries and DML that reach tables' rows or run code. */
public sealed interface Utility extends Statement {
    /**
     * An option of EXPLAIN or COPY. The old syntax is given the new names: {@code CSV} is {@code format csv}.
     *
     * @param values decoded: none, one, those of a list, or {@code *}
     */
    record Option(Span span, String name, List<String> values) {
        public @Nullable String value() {
            return values.isEmpty() ? null : values.getFirst();
        }

        /** Whether a Boolean option is switched on. */
        public boolean isOn() {
            return values.isEmpty()
                    || Set.of("true", "on", "1").contains(values.getFirst().toLowerCase(Locale.ROOT));
        }

        /** The last option of a name, which is the one that counts. */
        public static @Nullable Option find(List<Option> options, String name) {
            for (Option option : options.reversed()) {
                if (option.name.equals(name)) {
                    return option;
                }
            }
            return null;
        }
    }

    record Explain(Span span, List<Option> options, Statement statement) implements Utility {
        /** Whether the statement is run. */
        public boolean analyze() {
            Option option = Option.find(options, "analyze");
            return option != null && option.isOn();
        }
    }

    /**
     * COPY of either a table or a query.
     *
     * @param columns its span takes in the parentheses, its content doesn't
     * @param endpointSpan STDIN, STDOUT, the file's name or PROGRAM with its command
     */
    record Copy(
            Span span,
            FromItem.@Nullable Table table,
            Clause<Part.ColumnTarget> columns,
            @Nullable Statement query,
            boolean from,
            Endpoint endpoint,
            Span endpointSpan,
            List<Option> options,
            Clause<Expr> where)
            implements Utility {
        public enum Endpoint {
            CLIENT,
            FILE,
            PROGRAM
        }
    }

    record Truncate(Span span, List<FromItem.Table> tables, boolean restartIdentity, boolean cascade)
            implements Utility {}

    /** LOCK, with its mode in lower case, such as {@code access exclusive}. */
    record Lock(Span span, List<FromItem.Table> tables, String mode, boolean nowait) implements Utility {}

    record Call(Span span, Expr.Call call) implements Utility {}

    record Do(Span span, String language, String body) implements Utility {}

    /**
     * CREATE TABLE AS and CREATE MATERIALIZED VIEW. For SELECT INTO see {@link Query#into()}.
     *
     * @param query a {@link Query} or a {@link Command.Execute}
     */
    record CreateAs(
            Span span,
            boolean materializedView,
            Name target,
            List<String> columns,
            boolean temporary,
            boolean ifNotExists,
            Statement query,
            boolean withNoData)
            implements Utility {}

    record Refresh(Span span, Name view, boolean concurrently, boolean withNoData) implements Utility {}
}
