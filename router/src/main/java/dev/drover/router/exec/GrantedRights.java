package dev.drover.router.exec;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.schema.Schema;
import java.util.concurrent.CompletableFuture;

/**
 * Whether a role has a right that the router's own SQL takes. Nearly all have, so a yes is kept until the schema
 * changes. The shard checks the right in any case.
 */
public final class GrantedRights {
    private static final int MAX_KEPT = 10_000;

    private static final LoadingCache<Schema, Cache<Question, Boolean>> GRANTED = Caffeine.newBuilder()
            .weakKeys()
            .build(schema -> Caffeine.newBuilder().maximumSize(MAX_KEPT).build());

    private record Question(String role, String sql) {}

    private GrantedRights() {}

    public static CompletableFuture<Boolean> ask(Execution execution, Shard shard, String rightsSql) {
        Cache<Question, Boolean> granted = GRANTED.get(execution.schema());
        Question question = new Question(execution.plan().context().role(), rightsSql);
        if (granted.getIfPresent(question) != null) {
            return CompletableFuture.completedFuture(true);
        }
        return execution
                .join(shard, Access.READ)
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
