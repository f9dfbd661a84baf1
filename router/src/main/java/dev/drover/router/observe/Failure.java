package dev.drover.router.observe;

import dev.drover.planner.SqlError;
import java.util.Locale;

/** The kinds of error that clients get. There are few, since code can raise any SQLSTATE that it likes. */
public enum Failure {
    REFUSED,
    STALE_ROUTE,
    IN_DOUBT,
    CONFLICT,
    CANCELED,
    UNAVAILABLE,
    INTERNAL,
    /** The statement's own fault, such as a broken constraint. */
    STATEMENT;

    public static Failure of(SqlError error) {
        String code = error.code();
        return switch (code) {
            case "0A000" -> REFUSED;
            case "DR001" -> STALE_ROUTE;
            case "08007" -> IN_DOUBT;
            case "40001", "40P01", "55P03" -> CONFLICT;
            case "57014" -> CANCELED;
            case "08P01" -> STATEMENT;
            default -> {
                if (code.startsWith("08") || code.startsWith("53") || code.startsWith("57P")) {
                    yield UNAVAILABLE;
                }
                yield code.startsWith("XX") || code.startsWith("58") ? INTERNAL : STATEMENT;
            }
        };
    }

    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }
}
