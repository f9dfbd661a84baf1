package dev.drover.spring.autoconfigure;

import java.util.Map;
import org.springframework.boot.EnvironmentPostProcessor;
import org.springframework.boot.SpringApplication;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.MapPropertySource;

/**
 * Turns open-in-view off unless the application asks for it. One persistence context for a whole request would answer
 * {@code findById} in one key's scope with an entity that it loaded in another's.
 */
final class NoOpenInView implements EnvironmentPostProcessor {
    private static final String PROPERTY = "spring.jpa.open-in-view";

    @Override
    public void postProcessEnvironment(ConfigurableEnvironment environment, SpringApplication application) {
        if (environment.getProperty("drover.enabled", Boolean.class, true) && !environment.containsProperty(PROPERTY)) {
            environment.getPropertySources().addLast(new MapPropertySource("droverDefaults", Map.of(PROPERTY, false)));
        }
    }
}
