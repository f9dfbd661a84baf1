package dev.drover.router.backend;

import java.util.IdentityHashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The connections that hold a client's currval and are still ending a transaction, on their way back to a pool. */
final class Returns {
    private record Return(Lease lease, CompletableFuture<Void> back) {}

    private final IdentityHashMap<Object, Return> byClient = new IdentityHashMap<>();

    /** The client's next use of sequences is to wait for this connection. */
    void expect(Object client, Lease lease) {
        Return earlier = byClient.get(client);
        byClient.put(client, new Return(lease, earlier == null ? new CompletableFuture<>() : earlier.back));
    }

    @Nullable
    CompletableFuture<Void> awaitedBy(@Nullable Object client) {
        Return own = byClient.isEmpty() ? null : byClient.get(client);
        return own == null ? null : own.back;
    }

    /** The connection has been offered, or is lost. */
    void arrived(Lease lease) {
        if (!byClient.isEmpty()) {
            byClient.entrySet().stream()
                    .filter(entry -> entry.getValue().lease == lease)
                    .map(Map.Entry::getKey)
                    .findFirst()
                    .map(byClient::remove)
                    .ifPresent(own -> own.back.complete(null));
        }
    }
}
