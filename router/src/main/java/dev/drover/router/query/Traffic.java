package dev.drover.router.query;

/** What crossed between the router and a shard for one stage. */
final class Traffic {
    long rows;
    long bytes;
    long rowsSent;
    long bytesSent;
    long nanos;
}
