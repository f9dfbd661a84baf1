package dev.drover.server.log;

import java.time.OffsetDateTime;
import java.time.ZoneId;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.slf4j.Marker;
import org.slf4j.event.KeyValuePair;
import org.slf4j.event.Level;
import org.slf4j.event.LoggingEvent;
import org.slf4j.helpers.LegacyAbstractLogger;
import org.slf4j.helpers.MessageFormatter;
import org.slf4j.spi.LoggingEventAware;

/** Writes events with their key-value pairs. Libraries are never heard below INFO. */
final class LineLogger extends LegacyAbstractLogger implements LoggingEventAware {
    private static final long serialVersionUID = 1;

    private final boolean isOwn;

    LineLogger(String name) {
        this.name = name;
        isOwn = name.startsWith("dev.drover.");
    }

    private boolean hears(Level level) {
        return level.toInt() >= Logs.level().toInt() && (isOwn || level.toInt() >= Level.INFO.toInt());
    }

    @Override
    public boolean isTraceEnabled() {
        return hears(Level.TRACE);
    }

    @Override
    public boolean isDebugEnabled() {
        return hears(Level.DEBUG);
    }

    @Override
    public boolean isInfoEnabled() {
        return hears(Level.INFO);
    }

    @Override
    public boolean isWarnEnabled() {
        return hears(Level.WARN);
    }

    @Override
    public boolean isErrorEnabled() {
        return hears(Level.ERROR);
    }

    @Override
    protected @Nullable String getFullyQualifiedCallerName() {
        return null;
    }

    @Override
    protected void handleNormalizedLoggingCall(
            Level level, Marker marker, String pattern, Object[] arguments, Throwable failure) {
        write(level, MessageFormatter.basicArrayFormat(pattern, arguments), List.of(), failure);
    }

    @Override
    public void log(LoggingEvent event) {
        write(
                event.getLevel(),
                MessageFormatter.basicArrayFormat(event.getMessage(), event.getArgumentArray()),
                Objects.requireNonNullElse(event.getKeyValuePairs(), List.of()),
                event.getThrowable());
    }

    private void write(Level level, String message, List<KeyValuePair> fields, @Nullable Throwable failure) {
        String shortName = name.substring(name.lastIndexOf('.') + 1);
        OffsetDateTime now = OffsetDateTime.now(ZoneId.systemDefault());
        System.err.println(Logs.format().line(new LogFormat.Event(now, level, shortName, message, fields, failure)));
    }
}
