package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.wire.Column;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.FromServer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** How a client has asked for a statement's result, and which acknowledgements it is still owed. */
final class Delivery {
    final boolean simple;
    final boolean describe;
    final int maxRows;
    /** Whether the statement is all of its transaction, so that one shard can run it without BEGIN and COMMIT. */
    final boolean alone;

    private boolean owesParseComplete;
    private boolean owesBindComplete;

    private Delivery(boolean simple, boolean describe, int maxRows, boolean alone) {
        this.simple = simple;
        this.describe = describe;
        this.maxRows = maxRows;
        this.alone = alone;
    }

    static Delivery simple(boolean alone) {
        return new Delivery(true, true, 0, alone);
    }

    static Delivery extended(boolean describe, int maxRows, boolean alone) {
        return new Delivery(false, describe, maxRows, alone);
    }

    /** For an Execute that came together with its Bind, and perhaps its Parse. */
    Delivery owingBind(boolean andParse) {
        owesParseComplete = andParse;
        owesBindComplete = true;
        return this;
    }

    /** The same, for a statement that needs BEGIN and COMMIT around it after all. */
    Delivery inTransaction() {
        return copy(maxRows, false);
    }

    /** The same, for a read on a connection that is outside the client's transaction. */
    Delivery asItsOwnTransaction() {
        return copy(maxRows, true);
    }

    /** The same, for a statement that must run to its end at once. */
    Delivery withoutRowLimit() {
        return copy(0, alone);
    }

    private Delivery copy(int rows, boolean isAlone) {
        Delivery copy = new Delivery(simple, describe, rows, isAlone);
        copy.owesParseComplete = owesParseComplete;
        copy.owesBindComplete = owesBindComplete;
        return copy;
    }

    /** Writes all that comes before the rows. */
    void announce(ClientOutput output, @Nullable List<Column> columns, Formats formats) {
        if (columns != null && !formats.fits(columns.size())) {
            throw SqlError.of(
                    SqlState.PROTOCOL_VIOLATION,
                    "bind message has " + formats.count() + " result formats but query has " + columns.size()
                            + " columns");
        }
        acknowledge(output);
        if (describe && (columns != null || !simple)) {
            output.columns(columns, formats);
        }
    }

    void announceNoRows(ClientOutput output) {
        announce(output, null, Formats.TEXT);
    }

    void acknowledgeParse(ClientOutput output) {
        if (owesParseComplete) {
            owesParseComplete = false;
            output.empty(FromServer.PARSE_COMPLETE);
        }
    }

    void acknowledge(ClientOutput output) {
        acknowledgeParse(output);
        if (owesBindComplete) {
            owesBindComplete = false;
            output.empty(FromServer.BIND_COMPLETE);
        }
    }
}
