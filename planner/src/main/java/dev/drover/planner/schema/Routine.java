package dev.drover.planner.schema;

import dev.drover.planner.placement.Keyspace;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One overload of a function, aggregate or procedure.
 *
 * @param oid the OID on the home shard
 * @param parameters the input parameters
 * @param code null for a built-in
 * @param distribution what create_distributed_function declared, if it was called
 */
public record Routine(
        int oid,
        QualifiedName name,
        Kind kind,
        Volatility volatility,
        List<Parameter> parameters,
        Result result,
        @Nullable Code code,
        @Nullable Declared distribution) {

    public enum Kind {
        FUNCTION,
        AGGREGATE,
        WINDOW,
        PROCEDURE
    }

    public enum Volatility {
        IMMUTABLE,
        STABLE,
        VOLATILE
    }

    /**
     * An input or output parameter.
     *
     * @param name empty if it has none
     * @param typeSql as format_type gives it under an empty search_path
     */
    public record Parameter(String name, int typeOid, String typeSql, boolean hasDefault, boolean variadic) {}

    /**
     * What it returns.
     *
     * @param columns the OUT or TABLE parameters; empty if it has none
     */
    public record Result(int typeOid, String typeSql, boolean set, List<Parameter> columns) {}

    /**
     * What a user's routine runs.
     *
     * @param language the name in pg_language
     * @param body prosrc; or, if {@code standardBody}, what pg_get_function_sqlbody gives under an empty search_path
     * @param settings its SET clauses, as in proconfig
     * @param extension the extension that it belongs to
     * @param supportFunctions an aggregate's transition and final functions
     * @param parameterDefaults the expressions, with commas between them
     */
    public record Code(
            String language,
            String body,
            boolean standardBody,
            Map<String, String> settings,
            boolean securityDefiner,
            boolean strict,
            @Nullable String extension,
            List<QualifiedName> supportFunctions,
            @Nullable String parameterDefaults) {}

    /**
     * Its owner's word that it touches only reference tables and one key's rows.
     *
     * @param parameter the key's place among the input parameters, from 0; or -1 for the key of the row that it is
     *     called for, as with a trigger
     * @param keyspace null only if {@code parameter} is -1
     */
    public record Declared(@Nullable Keyspace keyspace, int parameter) {}

    /** Whether a call with this many arguments could mean this overload. */
    public boolean accepts(int arguments) {
        int required = 0;
        boolean open = kind == Kind.PROCEDURE;
        for (Parameter parameter : parameters) {
            required += parameter.hasDefault() ? 0 : 1;
            open |= parameter.variadic();
        }
        return arguments >= required && (open || arguments <= parameters.size());
    }
}
