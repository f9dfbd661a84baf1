package dev.drover.router.login;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import java.util.Locale;

/** libpq's {@code sslmode}. */
public enum SslMode {
    DISABLE,
    ALLOW,
    PREFER,
    REQUIRE,
    VERIFY_CA,
    VERIFY_FULL;

    public static SslMode parse(String keyword) {
        for (SslMode mode : values()) {
            if (mode.keyword().equalsIgnoreCase(keyword)) {
                return mode;
            }
        }
        throw SqlError.of(SqlState.INVALID_PARAMETER_VALUE, "invalid sslmode value: \"" + keyword + "\"")
                .with(SqlError.HINT, "Use disable, allow, prefer, require, verify-ca or verify-full.");
    }

    /** The spelling in a URL, such as {@code verify-full}. */
    public String keyword() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
