package dev.drover.spring;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Runs a bean's method in the scope of this argument: its SQL sees that key's rows alone, on their shard. The scope opens
 * before the method's transaction and other aspects, and closes after them. As with {@code @Transactional}, it applies to
 * calls from other beans.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.PARAMETER)
public @interface ShardKey {
    /** The argument's property that holds the key, such as {@code customer.id}. By default the argument is the key. */
    String property() default "";

    /** A table of the key's keyspace. By default, that of the property {@code drover.keyspace}. */
    String keyspace() default "";
}
