package dev.drover.spring.actuate;

import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.core.simple.JdbcClient;

/** Whether a shard answers the router now. */
record ShardState(String name, @Nullable String problem) {
    static List<ShardState> ofAll(Function<String, JdbcClient.StatementSpec> sql) {
        return sql.apply("SHOW drover.health")
                .query((row, number) -> new ShardState(row.getString("shard"), row.getString("problem")))
                .list();
    }
}
