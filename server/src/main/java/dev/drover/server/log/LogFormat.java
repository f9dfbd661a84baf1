package dev.drover.server.log;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.time.OffsetDateTime;
import java.time.format.DateTimeFormatter;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.event.KeyValuePair;
import org.slf4j.event.Level;
import tools.jackson.databind.json.JsonMapper;

/** The forms of a log line. In neither can users' text start a line of its own. */
public enum LogFormat {
    TEXT,
    JSON;

    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("yyyy-MM-dd'T'HH:mm:ss.SSSXXX");
    private static final Pattern CONTROL = Pattern.compile("\\p{Cc}");

    record Event(
            OffsetDateTime time,
            Level level,
            String logger,
            String message,
            List<KeyValuePair> fields,
            @Nullable Throwable failure) {}

    String line(Event event) {
        return switch (this) {
            case TEXT -> text(event);
            case JSON -> json(event);
        };
    }

    /** Users' text must not reach a terminal as its control codes. */
    public static String printable(String text) {
        return CONTROL.matcher(text)
                .replaceAll(found -> "\\\\x%02X".formatted((int) found.group().charAt(0)));
    }

    private static String text(Event event) {
        StringBuilder line = new StringBuilder(TIME.format(event.time))
                .append(' ')
                .append(event.level)
                .append(' ')
                .append(event.logger)
                .append(" - ")
                .append(event.message);
        for (KeyValuePair field : event.fields) {
            String value = String.valueOf(field.value);
            line.append(' ').append(field.key).append('=');
            line.append(value.matches("[\\w.,-]+") ? value : '"' + value.replace("\"", "\"\"") + '"');
        }
        StringBuilder lines = new StringBuilder(printable(line.toString()));
        if (event.failure != null) {
            trace(event.failure).lines().forEach(each -> lines.append("\n    ").append(printable(each.strip())));
        }
        return lines.toString();
    }

    private static String json(Event event) {
        Map<String, Object> object = new LinkedHashMap<>();
        object.put("time", TIME.format(event.time));
        object.put("level", event.level);
        object.put("logger", event.logger);
        object.put("message", event.message);
        event.fields.forEach(field -> object.putIfAbsent(field.key, field.value));
        if (event.failure != null) {
            object.put("exception", trace(event.failure));
        }
        return JsonMapper.shared().writeValueAsString(object);
    }

    private static String trace(Throwable failure) {
        StringWriter text = new StringWriter();
        failure.printStackTrace(new PrintWriter(text));
        return text.toString();
    }
}
