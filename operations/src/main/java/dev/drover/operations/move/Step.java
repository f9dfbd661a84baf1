package dev.drover.operations.move;

import com.fasterxml.jackson.annotation.JsonValue;
import java.util.Locale;

/** What a move is doing. Each is recorded before it starts, and can be repeated. */
enum Step {
    WAITING,
    CHECKING,
    COPYING,
    CATCHING_UP,
    VERIFYING,
    CUTTING_OVER,
    STREAMING_BACK,
    ROLLBACK_WINDOW,
    ROLLING_BACK,
    HELD,
    CLEANING_UP,
    DONE;

    @JsonValue
    String label() {
        return name().toLowerCase(Locale.ROOT).replace('_', ' ');
    }
}
