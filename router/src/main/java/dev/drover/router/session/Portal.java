package dev.drover.router.session;

import dev.drover.router.exec.RowSource;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Parameters;
import org.jspecify.annotations.Nullable;

/** A statement with its arguments, and its result if the client is fetching that in parts. */
final class Portal {
    final ClientStatement statement;
    final Parameters parameters;
    final Formats resultFormats;

    @Nullable
    Run run;

    @Nullable
    RowSource rows;

    /** Set once it has run to its end. */
    @Nullable
    String finalTag;

    Portal(ClientStatement statement, Parameters parameters, Formats resultFormats) {
        this.statement = statement;
        this.parameters = parameters;
        this.resultFormats = resultFormats;
    }

    static Portal withoutArguments(ClientStatement statement) {
        return new Portal(statement, Parameters.NONE, Formats.TEXT);
    }

    void close() {
        RowSource open = rows;
        rows = null;
        if (open != null) {
            open.close();
        }
        if (run != null) {
            if (!run.lifetime.outlivesStatement) {
                run.releaseBorrowed();
            }
            run = null;
        }
    }
}
