package dev.drover.junit;

import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.platform.commons.support.AnnotationSupport;

/** What {@link DroverTest} registers. */
final class DroverExtension implements BeforeAllCallback, ParameterResolver {
    private static final String AUTOWIRED = "org.springframework.beans.factory.annotation.Autowired";

    /** Starts the cluster outside any test's time limit. */
    @Override
    public void beforeAll(ExtensionContext context) {
        cluster(wanted(context));
    }

    @Override
    public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
        Class<?> type = parameter.getParameter().getType();
        // JUnit fails a parameter that two extensions claim.
        boolean claimed = Stream.of(parameter.getParameter(), parameter.getDeclaringExecutable())
                .flatMap(element -> Stream.of(element.getAnnotations()))
                .anyMatch(annotation -> annotation.annotationType().getName().equals(AUTOWIRED));
        return (type == TestCluster.class || type == DataSource.class) && !claimed;
    }

    @Override
    public Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
        DroverTest wanted = wanted(context);
        TestCluster cluster = cluster(wanted);
        return parameter.getParameter().getType() == TestCluster.class
                ? cluster
                : cluster.dataSource(wanted.inProcess());
    }

    private static TestCluster cluster(DroverTest wanted) {
        return TestCluster.shared(wanted.name(), wanted.shards());
    }

    private static DroverTest wanted(ExtensionContext context) {
        return AnnotationSupport.findAnnotation(context.getTestClass(), DroverTest.class)
                .orElseGet(() -> wanted(context.getParent().orElseThrow()));
    }
}
