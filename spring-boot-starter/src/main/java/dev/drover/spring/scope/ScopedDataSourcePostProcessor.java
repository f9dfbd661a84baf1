package dev.drover.spring.scope;

import dev.drover.jdbc.ContainerScopes;
import dev.drover.jdbc.DroverDataSource;
import java.lang.reflect.Modifier;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.AbstractBeanDefinition;
import org.springframework.jdbc.datasource.DelegatingDataSource;

/**
 * Makes DataSources follow key scopes. The only or primary one must lead to a router. The others may lead to other
 * databases, so they keep their classes, and only their connections to a router change.
 */
public final class ScopedDataSourcePostProcessor implements BeanPostProcessor {
    private final ConfigurableListableBeanFactory beans;

    public ScopedDataSourcePostProcessor(ConfigurableListableBeanFactory beans) {
        this.beans = beans;
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String beanName) {
        if (!(bean instanceof DataSource source) || bean instanceof DroverDataSource) {
            return bean;
        }
        return isMain(beanName) ? new Scoped(source) : scopedIfRouted(source);
    }

    private static Object scopedIfRouted(DataSource source) {
        ProxyFactory factory = new ProxyFactory(source);
        factory.setProxyTargetClass(!Modifier.isFinal(source.getClass().getModifiers()));
        factory.addAdvice((MethodInterceptor) call -> {
            Object result = call.proceed();
            return result instanceof Connection connection ? ContainerScopes.followIfRouted(connection) : result;
        });
        return factory.getProxy();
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

    /** Spring Boot can see through this kind of wrapper, as it must to give Flyway a login of its own. */
    private static final class Scoped extends DelegatingDataSource {
        Scoped(DataSource target) {
            super(target);
        }

        @Override
        public Connection getConnection() throws SQLException {
            return ContainerScopes.follow(super.getConnection());
        }

        @Override
        public Connection getConnection(String user, String password) throws SQLException {
            return ContainerScopes.follow(super.getConnection(user, password));
        }
    }
}
