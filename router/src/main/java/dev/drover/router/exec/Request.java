package dev.drover.router.exec;

import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Parameters;

/**
 * One statement for a shard.
 *
 * @param reusable whether the same text will come again, so that it is worth keeping prepared
 * @param quiet whether its notices are kept from the client
 */
public record Request(String sql, Parameters parameters, Formats resultFormats, boolean reusable, boolean quiet) {

    public static Request of(String sql) {
        return of(sql, Parameters.NONE, Formats.TEXT);
    }

    public static Request of(String sql, Parameters parameters, Formats resultFormats) {
        return new Request(sql, parameters, resultFormats, false, false);
    }

    public Request prepared() {
        return new Request(sql, parameters, resultFormats, true, quiet);
    }

    public Request withoutNotices() {
        return new Request(sql, parameters, resultFormats, reusable, true);
    }
}
