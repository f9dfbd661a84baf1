package dev.drover.router;

import dev.drover.planner.Heap;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ServerTls;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * How a router runs.
 *
 * @param catalog the home shard, with the router's own login on every shard
 * @param tlsForAllShards whether the catalog's TLS settings are also the least for the other shards
 * @param tls the certificate offered to clients, if any
 * @param threads event loops
 * @param poolSize connections to each shard for each role, divided among the event loops
 * @param poolWait how long a statement waits for a connection
 * @param maxMessageBytes the largest message that a client may send
 */
public record RouterConfig(
        DatabaseUrl catalog,
        boolean tlsForAllShards,
        @Nullable ServerTls tls,
        boolean tlsRequired,
        int threads,
        int poolSize,
        Duration poolWait,
        int maxClients,
        int maxMessageBytes) {

    // Read once, since the JVM's answer can drift, and equal configurations share an in-process router.
    private static final int DEFAULT_THREADS = Math.clamp(Runtime.getRuntime().availableProcessors() / 2, 1, 8);
    /** A message is in memory several times over on its way, and one client must not be able to exhaust it. */
    private static final int DEFAULT_MESSAGE_BYTES = Heap.share(8, 256 << 20);

    public RouterConfig {
        if (threads < 1 || poolSize < 1 || maxClients < 1 || maxMessageBytes < 1 || !poolWait.isPositive()) {
            throw new IllegalArgumentException("a router's sizes and waits must be positive");
        }
        if (tlsRequired && tls == null) {
            throw new IllegalArgumentException("TLS is required, but there is no certificate");
        }
    }

    /** The defaults, without TLS. */
    public static RouterConfig of(DatabaseUrl catalog) {
        return new RouterConfig(
                catalog,
                false,
                null,
                false,
                DEFAULT_THREADS,
                64,
                Duration.ofSeconds(30),
                20_000,
                DEFAULT_MESSAGE_BYTES);
    }

    public RouterConfig withTls(@Nullable ServerTls certificate, boolean required) {
        return new RouterConfig(
                catalog,
                tlsForAllShards,
                certificate,
                required,
                threads,
                poolSize,
                poolWait,
                maxClients,
                maxMessageBytes);
    }

    public RouterConfig withTlsForAllShards() {
        return new RouterConfig(
                catalog, true, tls, tlsRequired, threads, poolSize, poolWait, maxClients, maxMessageBytes);
    }

    public RouterConfig withThreads(int count) {
        return new RouterConfig(
                catalog, tlsForAllShards, tls, tlsRequired, count, poolSize, poolWait, maxClients, maxMessageBytes);
    }

    public RouterConfig withPool(int size, Duration wait) {
        return new RouterConfig(
                catalog, tlsForAllShards, tls, tlsRequired, threads, size, wait, maxClients, maxMessageBytes);
    }

    public RouterConfig withClientLimits(int clients, int messageBytes) {
        return new RouterConfig(
                catalog, tlsForAllShards, tls, tlsRequired, threads, poolSize, poolWait, clients, messageBytes);
    }
}
