package dev.drover.spring.scope;

import dev.drover.jdbc.KeyScope;
import dev.drover.jdbc.Shards;
import dev.drover.spring.ShardKey;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.PropertyAccessorFactory;
import org.springframework.core.MethodParameter;
import org.springframework.core.annotation.AnnotatedMethod;
import org.springframework.util.Assert;

/** A method with a {@link ShardKey} parameter, declared on it or on a method that it overrides. */
record KeyedMethod(String name, int index, ShardKey annotation) {
    static Optional<KeyedMethod> of(Method method) {
        // AnnotatedMethod makes its method accessible, which the JDK's modules refuse.
        if (method.getDeclaringClass().getName().startsWith("java.")) {
            return Optional.empty();
        }
        List<MethodParameter> keys = Stream.of(new AnnotatedMethod(method).getMethodParameters())
                .filter(parameter -> parameter.hasParameterAnnotation(ShardKey.class))
                .toList();
        if (keys.isEmpty()) {
            return Optional.empty();
        }
        String name = method.getDeclaringClass().getSimpleName() + "." + method.getName();
        Assert.state(keys.size() == 1, () -> name + " has several @ShardKey parameters, and a scope has one key");
        Assert.state(
                (method.getModifiers() & (Modifier.PRIVATE | Modifier.STATIC | Modifier.FINAL)) == 0,
                () -> name + " is private, static or final, so its @ShardKey could have no effect");
        MethodParameter key = keys.getFirst();
        return Optional.of(new KeyedMethod(
                name, key.getParameterIndex(), Objects.requireNonNull(key.getParameterAnnotation(ShardKey.class))));
    }

    KeyScope scope(Shards shards, @Nullable Object[] arguments) {
        Object key = arguments[index];
        if (key != null && !annotation.property().isEmpty()) {
            key = PropertyAccessorFactory.forBeanPropertyAccess(key).getPropertyValue(annotation.property());
        }
        if (key == null) {
            throw new IllegalArgumentException("the @ShardKey of " + name + " is null");
        }
        return (annotation.keyspace().isEmpty() ? shards : shards.keyspace(annotation.keyspace())).scope(key);
    }
}
