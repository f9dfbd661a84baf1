package dev.drover.router.failover;

import java.util.Locale;

/** What a router has found at a server's address. */
public enum ServerState {
    /** A primary that may be used. */
    SERVING,
    /** A replica that follows the primary. */
    STREAMING,
    DOWN,
    /** A standby where the primary should be, or one of another timeline than the primary's. */
    STANDBY,
    /** A primary that another has replaced. */
    DEPOSED,
    /** An older copy of the shard. */
    BEHIND,
    /** Not this shard at all. */
    FOREIGN;

    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }
}
