package dev.drover.spring.test;

import dev.drover.junit.DroverTest;
import dev.drover.junit.TestCluster;
import java.lang.ref.WeakReference;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.env.MapPropertySource;
import org.springframework.test.context.ContextConfigurationAttributes;
import org.springframework.test.context.ContextCustomizer;
import org.springframework.test.context.ContextCustomizerFactory;
import org.springframework.test.context.MergedContextConfiguration;
import org.springframework.test.context.TestContextAnnotationUtils;
import org.springframework.util.ClassUtils;

/** Sets {@code spring.datasource} for a test class that has {@code @DroverTest}. */
final class TestClusterCustomizerFactory implements ContextCustomizerFactory {
    @Override
    public @Nullable ContextCustomizer createContextCustomizer(
            Class<?> testClass, List<ContextConfigurationAttributes> attributes) {
        return ClassUtils.isPresent("dev.drover.junit.DroverTest", testClass.getClassLoader())
                ? Customizer.of(testClass)
                : null;
    }

    /** Equal for equal annotations, so that such classes share a context. */
    private record Customizer(DroverTest wanted) implements ContextCustomizer {
        static @Nullable ContextCustomizer of(Class<?> testClass) {
            DroverTest wanted = TestContextAnnotationUtils.findMergedAnnotation(testClass, DroverTest.class);
            return wanted == null ? null : new Customizer(wanted);
        }

        @Override
        public void customizeContext(ConfigurableApplicationContext context, MergedContextConfiguration merged) {
            TestCluster cluster = TestCluster.shared(wanted.name(), wanted.shards());
            // Spring's shutdown hook runs at the same time as the cluster's. A context that it has evicted may be
            // freed.
            WeakReference<ConfigurableApplicationContext> client = new WeakReference<>(context);
            cluster.closeFirst(
                    () -> Optional.ofNullable(client.get()).ifPresent(ConfigurableApplicationContext::close));
            Map<String, Object> properties = Map.of(
                    "spring.datasource.url",
                    wanted.inProcess() ? cluster.inProcessUrl() : cluster.proxyUrl(),
                    "spring.datasource.username",
                    cluster.user(),
                    "spring.datasource.password",
                    cluster.password(),
                    "spring.test.database.replace",
                    "none");
            context.getEnvironment().getPropertySources().addFirst(new MapPropertySource("droverTest", properties));
        }
    }
}
