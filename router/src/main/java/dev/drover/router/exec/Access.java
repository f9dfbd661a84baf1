package dev.drover.router.exec;

/** What a statement may do on a shard. A transaction with several writing shards commits in two phases. */
public enum Access {
    READ,
    WRITE
}
