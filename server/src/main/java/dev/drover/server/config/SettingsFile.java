package dev.drover.server.config;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import java.io.IOException;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Lines of {@code name = value}, as in postgresql.conf: a value may be quoted, and # after a space starts a comment.
 * No error quotes a line, since one may hold a password.
 */
final class SettingsFile {
    static final SettingsFile EMPTY = new SettingsFile(Path.of(""));

    private static final Pattern SETTING = Pattern.compile("([\\w.-]{1,64})\\s*=(.*)");
    private static final Pattern QUOTED = Pattern.compile("\\s*(?:'((?:[^']++|'')*+)'|\"([^\"]*)\")\\s*(?:#.*)?");
    private static final Pattern COMMENT = Pattern.compile("\\s#.*");

    private record Entry(int line, String value) {}

    private final Path path;
    private final Map<String, Entry> entries = new HashMap<>();

    private SettingsFile(Path path) {
        this.path = path;
    }

    static SettingsFile read(Path path, Collection<String> names) throws IOException {
        if (Files.isDirectory(path)) {
            throw new IOException(path + " is a folder. Name the settings file itself.");
        }
        List<String> lines;
        try {
            lines = Files.readString(path).replaceFirst("^\uFEFF", "").lines().toList();
        } catch (CharacterCodingException e) {
            throw new IOException(path + " isn't UTF-8 text. Save it as UTF-8.", e);
        }
        SettingsFile file = new SettingsFile(path);
        for (int i = 0; i < lines.size(); i++) {
            String line = lines.get(i).strip();
            if (!line.isEmpty() && !line.startsWith("#")) {
                file.add(i + 1, line, names);
            }
        }
        return file;
    }

    /** The setting's value, if it has one. A reader refuses a value by an IllegalArgumentException or an SqlError. */
    <T> Optional<T> get(String name, Function<String, T> reader) {
        Entry entry = entries.get(name);
        if (entry == null) {
            return Optional.empty();
        }
        try {
            return Optional.of(reader.apply(entry.value()));
        } catch (IllegalArgumentException e) {
            throw mistake(entry.line(), "invalid value for " + name, e.getMessage());
        } catch (SqlError e) {
            throw mistake(entry.line(), e.getMessage(), e.fields().get(SqlError.HINT));
        }
    }

    /** A readable file, which a relative value names from the settings file's folder. */
    Path file(String value) {
        Path file = path.toAbsolutePath().resolveSibling(value);
        if (!Files.isReadable(file) || Files.isDirectory(file)) {
            throw new IllegalArgumentException("There is no readable file " + file + ".");
        }
        return file;
    }

    private void add(int number, String line, Collection<String> names) {
        Matcher setting = SETTING.matcher(line);
        if (!setting.matches()) {
            throw mistake(number, "this line isn't a setting", "Write name = value, or start a comment with #.");
        }
        String name = setting.group(1).toLowerCase(Locale.ROOT);
        if (!names.contains(name)) {
            throw mistake(number, "unknown setting \"" + name + "\"", suggestion(name, names));
        }
        Entry earlier = entries.put(name, new Entry(number, value(number, setting.group(2))));
        if (earlier != null) {
            throw mistake(number, name + " is already set on line " + earlier.line(), "Remove one of the two.");
        }
    }

    private String value(int number, String text) {
        Matcher quoted = QUOTED.matcher(text);
        if (quoted.matches()) {
            return quoted.group(1) != null ? quoted.group(1).replace("''", "'") : quoted.group(2);
        }
        String value = COMMENT.matcher(text).replaceFirst("").strip();
        if (value.isEmpty()) {
            throw mistake(number, "the value is missing", "Give one, or remove the line for the default.");
        }
        if (value.startsWith("'") || value.startsWith("\"")) {
            throw mistake(number, "the value's quotes don't match", "End the value with the quote that starts it.");
        }
        return value;
    }

    private SqlError mistake(int line, String message, @Nullable String hint) {
        return SqlError.of(SqlState.INVALID_PARAMETER_VALUE, path + ", line " + line + ": " + message)
                .with(SqlError.HINT, hint);
    }

    private static String suggestion(String name, Collection<String> names) {
        return names.stream()
                .filter(known -> known.startsWith(name) || editDistance(name, known) <= Math.max(2, name.length() / 3))
                .min(Comparator.comparingInt(known -> editDistance(name, known)))
                .map(known -> "Did you mean \"" + known + "\"?")
                .orElse("The settings are " + String.join(", ", names) + ".");
    }

    private static int editDistance(String a, String b) {
        int[][] distance = new int[a.length() + 1][b.length() + 1];
        for (int i = 0; i <= a.length(); i++) {
            for (int j = 0; j <= b.length(); j++) {
                distance[i][j] = i == 0 || j == 0
                        ? i + j
                        : Math.min(
                                distance[i - 1][j - 1] + (a.charAt(i - 1) == b.charAt(j - 1) ? 0 : 1),
                                Math.min(distance[i - 1][j], distance[i][j - 1]) + 1);
            }
        }
        return distance[a.length()][b.length()];
    }
}
