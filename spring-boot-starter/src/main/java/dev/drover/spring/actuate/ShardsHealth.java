package dev.drover.spring.actuate;

import java.util.stream.Stream;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.health.contributor.CompositeHealthContributor;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthContributor;
import org.springframework.boot.health.contributor.HealthContributors;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.dao.DataAccessException;
import org.springframework.jdbc.core.simple.JdbcClient;

/** One component for each shard that the cluster has at the moment; or "router", if that can't be asked. */
public final class ShardsHealth implements CompositeHealthContributor {
    private final JdbcClient sql;

    public ShardsHealth(DataSource source) {
        this.sql = JdbcClient.create(source);
    }

    @Override
    public @Nullable HealthContributor getContributor(String name) {
        return stream()
                .filter(entry -> entry.name().equals(name))
                .map(HealthContributors.Entry::contributor)
                .findFirst()
                .orElse(null);
    }

    @Override
    public Stream<HealthContributors.Entry> stream() {
        try {
            return ShardState.ofAll(sql::sql).stream().map(shard -> entry(shard.name(), shard.problem()));
        } catch (DataAccessException e) {
            return Stream.of(entry("router", e.getMostSpecificCause().toString()));
        }
    }

    private static HealthContributors.Entry entry(String name, @Nullable String problem) {
        Health health = problem == null
                ? Health.up().build()
                : Health.down().withDetail("problem", problem).build();
        return new HealthContributors.Entry(name, (HealthIndicator) () -> health);
    }
}
