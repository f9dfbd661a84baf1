package dev.drover.operations.move;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A row of {@code drover.move}, as it was when read.
 *
 * @param undecided whether the gates may have decided a cutover that the map doesn't show
 * @param windowMillis what is left of the rollback window
 */
record Move(
        long id,
        int keyspaceId,
        String slots,
        int sourceId,
        int targetId,
        String source,
        String target,
        @Nullable Long maxBytesPerSecond,
        long maxWalBytes,
        boolean holdCleanup,
        boolean dryRun,
        boolean cutOffClients,
        @Nullable String request,
        Step step,
        @Nullable String outcome,
        @Nullable Map<Character, String> error,
        int restarts,
        boolean begun,
        @Nullable String sourceTables,
        @Nullable String targetTables,
        boolean undecided,
        long stalledMillis,
        long windowMillis) {

    /** What all that the move makes is named after. */
    String name() {
        return "drover_move_" + id;
    }

    boolean isAskedTo(String what) {
        return what.equals(request);
    }

    boolean targetOwns() {
        return "moved".equals(outcome);
    }
}
