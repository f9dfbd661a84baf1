package dev.drover.router.failover;

import dev.drover.planner.SqlError;
import dev.drover.router.query.FanoutSettings;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The settings with which a client asks for replicas. */
public final class ReadSettings {
    public static final String REPLICA_READS = "drover.replica_reads";
    public static final String MAX_LAG = "drover.max_replica_lag";

    private static final long DEFAULT_LAG_MILLIS = 5_000;

    /** As SHOW gives them. */
    public static final Map<String, String> DEFAULTS =
            Map.of(REPLICA_READS, "off", MAX_LAG, DEFAULT_LAG_MILLIS / 1000 + "s");

    /** Which reads may go to a replica. */
    public enum Source {
        PRIMARY,
        REPLICA,
        REPLICA_IF_READ_ONLY
    }

    private ReadSettings() {}

    /** Fails if the name is that of one of these settings, and the value doesn't suit it. */
    public static void validate(String name, @Nullable String value) {
        if (name.equals(REPLICA_READS)) {
            source(value);
        } else if (name.equals(MAX_LAG)) {
            maxLagMillis(value);
        }
    }

    public static Source source(@Nullable String value) {
        return switch (value == null ? "" : value.strip().toLowerCase(Locale.ROOT)) {
            case "", "off", "false", "no", "0" -> Source.PRIMARY;
            case "on", "true", "yes", "1" -> Source.REPLICA;
            case "read_only" -> Source.REPLICA_IF_READ_ONLY;
            default ->
                throw FanoutSettings.invalid(REPLICA_READS, String.valueOf(value))
                        .with(SqlError.HINT, "Give on, off or read_only.");
        };
    }

    /** 0 is no limit. */
    public static long maxLagMillis(@Nullable String value) {
        return FanoutSettings.quantity(name -> value, MAX_LAG, FanoutSettings.MILLIS, DEFAULT_LAG_MILLIS);
    }
}
