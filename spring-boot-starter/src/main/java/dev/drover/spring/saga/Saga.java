package dev.drover.spring.saga;

import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/** A saga's definition. Declare it as a bean, and start it with {@link Sagas#start}. */
public record Saga<T>(String name, Class<T> dataType, List<SagaStep<T>> steps) {
    private static final Pattern PLAIN = Pattern.compile("[\\w.-]{1,100}");

    public Saga {
        requirePlain(name);
        steps = List.copyOf(steps);
        Assert.notEmpty(steps, "saga " + name + " has no steps");
        Assert.isTrue(
                steps.stream().map(step -> step.name).distinct().count() == steps.size(),
                "two steps of saga " + name + " have the same name");
    }

    static String requirePlain(String name) {
        Assert.isTrue(
                PLAIN.matcher(name).matches(),
                () -> "the name of a saga or a step must be 1 to 100 letters, digits, _, . and -: " + name);
        return name;
    }

    String channel() {
        return "saga:" + name;
    }

    int indexOf(@Nullable String stepName) {
        return IntStream.range(0, steps.size())
                .filter(index -> steps.get(index).name.equals(stepName))
                .findFirst()
                .orElseThrow(() -> new IllegalStateException("saga " + name + " has no step " + stepName));
    }
}
