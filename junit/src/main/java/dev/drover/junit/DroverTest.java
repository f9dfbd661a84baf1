package dev.drover.junit;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * Gives a class's tests a sharded cluster. Constructors and methods can take a {@link TestCluster} or a {@code
 * DataSource}; with Drover's starter, a Spring test's context connects to it too. Classes that name the same cluster
 * share it, and its data, until the JVM ends.
 */
@Documented
@Inherited
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.TYPE)
@ExtendWith(DroverExtension.class)
public @interface DroverTest {
    /** The number of PostgreSQL servers, which are named s1, s2 and so on. */
    int shards() default 3;

    /** Another name gives another cluster. */
    String name() default "";

    /** Whether connections use a {@code jdbc:drover:} URL, and not the proxy's. */
    boolean inProcess() default false;
}
