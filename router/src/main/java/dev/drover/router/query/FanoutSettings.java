package dev.drover.router.query;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.exec.Execution;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The settings that bound a statement over several shards. A limit of 0 is no limit. */
public record FanoutSettings(
        long shardTimeoutMillis,
        long maxConcurrentShards,
        long maxShards,
        long maxIntermediateBytes,
        boolean partialResults,
        boolean singleShardOnly,
        boolean pushdown) {

    static final String SHARD_TIMEOUT = "drover.shard_timeout";
    static final String MAX_CONCURRENT_SHARDS = "drover.max_concurrent_shards";
    static final String MAX_SHARDS = "drover.max_shards";
    static final String MAX_INTERMEDIATE_SIZE = "drover.max_intermediate_size";
    static final String PARTIAL_RESULTS = "drover.partial_results";
    static final String SINGLE_SHARD_ONLY = "drover.single_shard_only";
    static final String PUSHDOWN = "drover.pushdown";

    /** As SHOW gives them. */
    public static final Map<String, String> DEFAULTS = Map.of(
            SHARD_TIMEOUT, "0",
            MAX_CONCURRENT_SHARDS, "32",
            MAX_SHARDS, "0",
            MAX_INTERMEDIATE_SIZE, "4GB",
            PARTIAL_RESULTS, "off",
            SINGLE_SHARD_ONLY, "off",
            PUSHDOWN, "on");

    private static final Pattern QUANTITY = Pattern.compile("\\+?(\\d{1,18}(?:\\.\\d{1,9})?)\\s*([A-Za-z]*)");
    private static final Map<String, Long> COUNT = Map.of("", 1L);
    public static final Map<String, Long> MILLIS =
            Map.of("", 1L, "ms", 1L, "s", 1_000L, "min", 60_000L, "h", 3_600_000L, "d", 86_400_000L);
    private static final Map<String, Long> BYTES =
            Map.of("", 1L << 10, "B", 1L, "kB", 1L << 10, "MB", 1L << 20, "GB", 1L << 30, "TB", 1L << 40);

    private static final FanoutSettings BY_DEFAULT =
            read(DEFAULTS::get, new FanoutSettings(0, 0, 0, 0, false, false, false));

    /** The session's settings. Fails if a value is invalid. */
    public static FanoutSettings of(Execution execution) {
        return read(execution::setting);
    }

    /** Fails if the name is that of one of these settings, and the value doesn't suit it. */
    public static void validate(String name, @Nullable String value) {
        read(asked -> asked.equals(name) ? value : null);
    }

    /** Fails if the session forbids the statement, which needs this many shards and can't be forwarded to one. */
    public static void requireAllowed(Execution execution, int shards) {
        of(execution).requireAllowed(shards);
    }

    void requireAllowed(int shards) {
        if (singleShardOnly) {
            throw SqlError.refusal(
                    "run a statement over several shards while " + SINGLE_SHARD_ONLY + " is on",
                    "Nothing in the statement confines it to one shard.",
                    "Compare the shard key of each distributed table with one value, or set drover.key.");
        }
        if (maxShards > 0 && shards > maxShards) {
            throw SqlError.of(
                            SqlState.CONFIGURATION_LIMIT_EXCEEDED,
                            "the statement needs " + shards + " shards, and " + MAX_SHARDS + " is " + maxShards)
                    .with(SqlError.HINT, "Filter on the shard key, or raise " + MAX_SHARDS + ".");
        }
    }

    /** How many of a step's shards may work at once. */
    int concurrency(int shards) {
        return maxConcurrentShards == 0 ? shards : (int) Math.min(shards, maxConcurrentShards);
    }

    static FanoutSettings read(Function<String, @Nullable String> values) {
        return read(values, BY_DEFAULT);
    }

    private static FanoutSettings read(Function<String, @Nullable String> values, FanoutSettings otherwise) {
        return new FanoutSettings(
                quantity(values, SHARD_TIMEOUT, MILLIS, otherwise.shardTimeoutMillis),
                quantity(values, MAX_CONCURRENT_SHARDS, COUNT, otherwise.maxConcurrentShards),
                quantity(values, MAX_SHARDS, COUNT, otherwise.maxShards),
                quantity(values, MAX_INTERMEDIATE_SIZE, BYTES, otherwise.maxIntermediateBytes),
                flag(values, PARTIAL_RESULTS, otherwise.partialResults),
                flag(values, SINGLE_SHARD_ONLY, otherwise.singleShardOnly),
                flag(values, PUSHDOWN, otherwise.pushdown));
    }

    // PostgreSQL gives a custom setting the empty string once it has been reset.
    public static long quantity(
            Function<String, @Nullable String> values, String name, Map<String, Long> units, long otherwise) {
        String value = values.apply(name);
        if (value == null || value.isEmpty()) {
            return otherwise;
        }
        Matcher matcher = QUANTITY.matcher(value.strip());
        Long unit = matcher.matches() ? units.get(matcher.group(2)) : null;
        if (unit == null) {
            String names = String.join(" ", units.keySet().stream().sorted().toList());
            String hint = "Give a number that isn't negative"
                    + (names.isEmpty() ? "." : ", with one of the units" + names + ".");
            throw invalid(name, value).with(SqlError.HINT, hint);
        }
        return (long) Math.ceil(Double.parseDouble(matcher.group(1)) * unit);
    }

    public static boolean flag(Function<String, @Nullable String> values, String name, boolean otherwise) {
        String value = values.apply(name);
        if (value == null || value.isEmpty()) {
            return otherwise;
        }
        return switch (value.strip().toLowerCase(Locale.ROOT)) {
            case "on", "true", "t", "yes", "y", "1" -> true;
            case "off", "false", "f", "no", "n", "0" -> false;
            default -> throw invalid(name, value).with(SqlError.HINT, "Give on or off.");
        };
    }

    public static SqlError invalid(String name, String value) {
        return SqlError.of(
                SqlState.INVALID_PARAMETER_VALUE, "invalid value for parameter \"" + name + "\": \"" + value + "\"");
    }
}
