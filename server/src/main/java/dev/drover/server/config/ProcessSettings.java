package dev.drover.server.config;

import dev.drover.server.log.LogFormat;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.slf4j.event.Level;

/** What a serve process logs, and how it stops. */
public record ProcessSettings(
        LogFormat logFormat,
        Level logLevel,
        Optional<Duration> logMinDuration,
        Duration shutdownDelay,
        Duration shutdownTimeout) {

    static final List<String> NAMES =
            List.of("log_format", "log_level", "log_min_duration", "shutdown_delay", "shutdown_timeout");

    static ProcessSettings read(SettingsFile file) {
        return new ProcessSettings(
                file.get("log_format", text -> Values.oneOf(text, LogFormat.TEXT, LogFormat.JSON))
                        .orElse(LogFormat.TEXT),
                file.get("log_level", text -> Values.oneOf(text, Level.DEBUG, Level.INFO, Level.WARN, Level.ERROR))
                        .orElse(Level.INFO),
                file.get(
                                "log_min_duration",
                                text -> text.equalsIgnoreCase("off")
                                        ? Optional.<Duration>empty()
                                        : Optional.of(Values.durationOrZero(text)))
                        .orElse(Optional.empty()),
                file.get("shutdown_delay", Values::durationOrZero).orElse(Duration.ZERO),
                file.get("shutdown_timeout", Values::durationOrZero).orElse(Duration.ofSeconds(30)));
    }
}
