package dev.drover.spring.autoconfigure;

import dev.drover.spring.actuate.DroverMeters;
import dev.drover.spring.actuate.ShardsHealth;
import dev.drover.spring.store.Store;
import io.micrometer.core.instrument.binder.MeterBinder;
import javax.sql.DataSource;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.health.autoconfigure.contributor.ConditionalOnEnabledHealthIndicator;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Health and meters, where the application has the libraries for them. */
@AutoConfiguration(after = DroverPatternsAutoConfiguration.class)
@ConditionalOnBean(Store.class)
public final class DroverActuatorAutoConfiguration {
    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(HealthIndicator.class)
    static class ForHealth {
        @Bean
        @ConditionalOnEnabledHealthIndicator("drover")
        @ConditionalOnMissingBean(name = "droverHealthContributor")
        ShardsHealth droverHealthContributor(DataSource source) {
            return new ShardsHealth(source);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(MeterBinder.class)
    static class ForMeters {
        /** The registry is made before the DataSource, whose pool reports to it. */
        @Bean
        DroverMeters droverMeters(ObjectProvider<Store> store) {
            return new DroverMeters(store::getObject);
        }
    }
}
