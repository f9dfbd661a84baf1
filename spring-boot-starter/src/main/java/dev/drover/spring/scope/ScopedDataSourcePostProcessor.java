package dev.drover.spring.scope;

import dev.drover.jdbc.DroverDataSource;
import dev.drover.jdbc.Shards;
import java.util.List;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.AbstractBeanDefinition;

/** Makes the only or primary DataSource follow key scopes. Others may lead to other databases, and are left alone. */
public final class ScopedDataSourcePostProcessor implements BeanPostProcessor {
    private final ConfigurableListableBeanFactory beans;

    public ScopedDataSourcePostProcessor(ConfigurableListableBeanFactory beans) {
        this.beans = beans;
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String beanName) {
        return bean instanceof DataSource source && !(bean instanceof DroverDataSource) && isMain(beanName)
                ? Shards.scoped(source)
                : bean;
    }

    private boolean isMain(String name) {
        List<String> candidates = Stream.of(beans.getBeanNamesForType(DataSource.class, true, false))
                .filter(beans::containsBeanDefinition)
                .filter(candidate -> isDefault(beans.getBeanDefinition(candidate)))
                .toList();
        return candidates.contains(name)
                && (candidates.size() == 1 || beans.getBeanDefinition(name).isPrimary());
    }

    private static boolean isDefault(BeanDefinition definition) {
        return definition.isAutowireCandidate()
                && (!(definition instanceof AbstractBeanDefinition full) || full.isDefaultCandidate());
    }
}
