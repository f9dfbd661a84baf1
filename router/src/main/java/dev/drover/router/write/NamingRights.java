package dev.drover.router.write;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import dev.drover.planner.schema.Schema;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.Execution;
import dev.drover.router.exec.Request;
import java.util.concurrent.CompletableFuture;

/**
 * Whether a role may name the columns that an INSERT has left to their defaults. Nearly all may, so a yes is kept until the
 * schema changes. The shard checks the right in any case.
 */
final class NamingRights {
    private static final int MAX_KEPT = 10_000;

    private static final LoadingCache<Schema, Cache<Question, Boolean>> GRANTED = Caffeine.newBuilder()
            .weakKeys()
            .build(schema -> Caffeine.newBuilder().maximumSize(MAX_KEPT).build());

    private record Question(String role, String sql) {}

    private NamingRights() {}

    static CompletableFuture<Boolean> ask(Execution execution, String rightsSql) {
        Cache<Question, Boolean> granted = GRANTED.get(execution.schema());
        Question question = new Question(execution.plan().context().role(), rightsSql);
        if (granted.getIfPresent(question) != null) {
            return CompletableFuture.completedFuture(true);
        }
        return execution
                .join(execution.anyShard(), Access.READ)
                .thenCompose(link -> link.rows(Request.of("SELECT " + rightsSql).prepared()))
                .thenApply(rows -> {
                    boolean may = rows.getFirst().isTrue(0);
                    if (may) {
                        granted.put(question, true);
                    }
                    return may;
                });
    }
}
