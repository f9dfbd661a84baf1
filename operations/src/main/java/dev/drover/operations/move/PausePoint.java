package dev.drover.operations.move;

/** Places in a move at which a test can stop it, in their order. A rollback passes those from ARMED to OPENED again. */
public enum PausePoint {
    CHECKED,
    PUBLISHED,
    SNAPSHOT_TAKEN,
    PAGES_COPIED,
    COPIED,
    FOLLOWING,
    ARMED,
    VERIFIED,
    CLOSED,
    HANDED_OVER,
    OPENED,
    RECORDED,
    UNSUBSCRIBED,
    STREAMING_BACK,
    STREAMS_DROPPED,
    PAGES_DELETED
}
