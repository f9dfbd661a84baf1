package dev.drover.spring.autoconfigure;

import dev.drover.jdbc.ContainerScopes;
import dev.drover.jdbc.DroverDriver;
import dev.drover.jdbc.ProxyDriver;
import dev.drover.jdbc.Shards;
import dev.drover.spring.scope.ScopedDataSourcePostProcessor;
import dev.drover.spring.scope.ShardKeyPostProcessor;
import io.micrometer.observation.ObservationRegistry;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.flyway.autoconfigure.FlywayProperties;
import org.springframework.boot.jdbc.DatabaseDriver;
import org.springframework.boot.jdbc.autoconfigure.DataSourceProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Key scopes, and the driver for {@code jdbc:drover:} URLs. */
@AutoConfiguration
@ConditionalOnBooleanProperty(name = "drover.enabled", matchIfMissing = true)
@EnableConfigurationProperties(DroverProperties.class)
public final class DroverAutoConfiguration {
    /** Only the only or primary source is known to be meant for Drover, so there must be one. */
    @Bean
    @ConditionalOnMissingBean
    Shards shards(DataSource unused, DroverProperties properties) {
        Shards shards = ContainerScopes.shards();
        String keyspace = properties.keyspace();
        return keyspace == null || keyspace.isBlank() ? shards : shards.keyspace(keyspace.strip());
    }

    @Bean
    static ShardKeyPostProcessor droverShardKeys(
            ObjectProvider<Shards> shards, ObjectProvider<ObservationRegistry> observations) {
        return new ShardKeyPostProcessor(shards::getObject, () -> orNone(observations));
    }

    @Bean
    static ScopedDataSourcePostProcessor droverScopedDataSource(ConfigurableListableBeanFactory beans) {
        return new ScopedDataSourcePostProcessor(beans);
    }

    /** Spring Boot knows no jdbc:drover: URL. With a proxy's, even the pool that one unwraps must follow scopes. */
    @Bean
    static BeanPostProcessor droverDriverName() {
        return new BeanPostProcessor() {
            @Override
            public Object postProcessAfterInitialization(Object bean, String beanName) {
                if (bean instanceof DataSourceProperties source) {
                    source.setDriverClassName(driverFor(source.getUrl(), source.getDriverClassName()));
                }
                return bean;
            }
        };
    }

    static ObservationRegistry orNone(ObjectProvider<ObservationRegistry> observations) {
        return observations.getIfUnique(() -> ObservationRegistry.NOOP);
    }

    private static @Nullable String driverFor(@Nullable String url, @Nullable String configured) {
        if (url == null || (configured != null && !configured.equals(DatabaseDriver.POSTGRESQL.getDriverClassName()))) {
            return configured;
        } else if (url.startsWith("jdbc:drover:")) {
            return DroverDriver.class.getName();
        }
        return url.startsWith("jdbc:postgresql:") ? ProxyDriver.class.getName() : configured;
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(FlywayProperties.class)
    static class ForFlyway {
        @Bean
        static BeanPostProcessor droverFlywayDriverName() {
            return new BeanPostProcessor() {
                @Override
                public Object postProcessAfterInitialization(Object bean, String beanName) {
                    if (bean instanceof FlywayProperties flyway) {
                        flyway.setDriverClassName(driverFor(flyway.getUrl(), flyway.getDriverClassName()));
                    }
                    return bean;
                }
            };
        }

        private ForFlyway() {}
    }
}
