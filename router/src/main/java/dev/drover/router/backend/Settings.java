package dev.drover.router.backend;

import static java.util.stream.Collectors.joining;

import dev.drover.planner.schema.QualifiedName;
import dev.drover.planner.sql.Identifiers;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Run-time parameters that differ from a new connection's, by lower-case name. Immutable, and quick to compare. */
public final class Settings {
    public static final Settings NONE = new Settings(new TreeMap<>());
    public static final String ROLE = "role";
    public static final String SESSION_AUTHORIZATION = "session_authorization";

    private static final Set<String> LISTS_OF_NAMES = Set.of("search_path", "temp_tablespaces");
    private static final Pattern NAME = Pattern.compile("\"((?:[^\"]++|\"\")*+)\"|[^,\\s]+");
    private static final String RESET = "SET SESSION AUTHORIZATION DEFAULT; RESET ROLE; RESET ALL";

    private final NavigableMap<String, String> values;
    // One string, so that comparing two clients' settings is one pass over bytes.
    private final String canonical;

    private Settings(NavigableMap<String, String> values) {
        this.values = values;
        StringBuilder text = new StringBuilder();
        values.forEach(
                (name, value) -> text.append(name).append('\0').append(value).append('\0'));
        canonical = text.toString();
    }

    public static Settings of(Map<String, String> values) {
        return new Settings(new TreeMap<>(values));
    }

    public @Nullable String get(String name) {
        return values.get(name);
    }

    /** A copy with one parameter set, or left at its default if the value is null. */
    public Settings with(String name, @Nullable String value) {
        if (value == null ? !values.containsKey(name) : value.equals(values.get(name))) {
            return this;
        }
        TreeMap<String, String> changed = new TreeMap<>(values);
        if (value == null) {
            changed.remove(name);
        } else {
            changed.put(name, value);
        }
        return new Settings(changed);
    }

    public Set<String> names() {
        return Collections.unmodifiableSet(values.keySet());
    }

    /**
     * SET LOCAL statements that take a connection from these settings to others. Unlike set_config they take no
     * snapshot, which would fix a repeatable-read transaction's view too early.
     */
    public List<String> changesTo(Settings wanted) {
        Set<String> names = new LinkedHashSet<>(values.keySet());
        names.addAll(wanted.values.keySet());
        // Setting the session's authorization resets the role, so the role comes last.
        names.removeAll(List.of(SESSION_AUTHORIZATION, ROLE));
        names.addAll(List.of(SESSION_AUTHORIZATION, ROLE));
        boolean newUser = !Objects.equals(get(SESSION_AUTHORIZATION), wanted.get(SESSION_AUTHORIZATION));
        List<String> statements = new ArrayList<>();
        for (String name : names) {
            String value = wanted.get(name);
            if (!Objects.equals(value, get(name)) || (newUser && name.equals(ROLE))) {
                statements.add("SET LOCAL " + QualifiedName.quote(name) + " TO " + sqlValue(name, value));
            }
        }
        return statements;
    }

    private static String sqlValue(String name, @Nullable String value) {
        if (value == null) {
            return "DEFAULT";
        }
        List<String> items = LISTS_OF_NAMES.contains(name) ? splitNames(value) : List.of(value);
        return items.isEmpty() ? "''" : items.stream().map(Settings::literal).collect(joining(", "));
    }

    /** The names in a value such as search_path's, unquoted or folded to lower case. */
    public static List<String> splitNames(String list) {
        return NAME.matcher(list)
                .results()
                .map(name -> name.group(1) == null
                        ? Identifiers.fold(name.group())
                        : Identifiers.truncate(name.group(1).replace("\"\"", "\"")))
                .toList();
    }

    /** Those that can change what a statement's text means, so that prepared statements aren't shared across them. */
    public Settings affectingParse() {
        TreeMap<String, String> kept = new TreeMap<>(values);
        kept.keySet()
                .removeIf(name -> name.contains(".") || name.endsWith("_timeout") || name.equals("application_name"));
        return kept.size() == values.size() ? this : new Settings(kept);
    }

    /**
     * SQL that gives any connection exactly these settings. Some parameters may be set only by the login role and some
     * only by the role assumed, so the caller can try both orders.
     */
    public String sql(boolean roleFirst) {
        StringJoiner identity = new StringJoiner(", ");
        StringJoiner others = new StringJoiner(", ");
        values.descendingMap().forEach((name, value) -> {
            boolean isIdentity = name.equals(ROLE) || name.equals(SESSION_AUTHORIZATION);
            (isIdentity ? identity : others).add(setConfig(name, value));
        });
        String first = (roleFirst ? identity : others).toString();
        String second = (roleFirst ? others : identity).toString();
        return RESET + (first.isEmpty() ? "" : "; SELECT " + first) + (second.isEmpty() ? "" : "; SELECT " + second);
    }

    private static String setConfig(String name, String value) {
        return "pg_catalog.set_config(" + literal(name) + ", " + literal(value) + ", false)";
    }

    /** In ASCII, so that it means the same whatever encoding and string syntax the connection has at the time. */
    public static String literal(String text) {
        StringBuilder sql = new StringBuilder("E'");
        text.codePoints().forEach(c -> {
            if (c >= ' ' && c <= '~' && c != '\'' && c != '\\') {
                sql.append((char) c);
            } else {
                sql.append(String.format("\\U%08X", c));
            }
        });
        return sql.append('\'').toString();
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Settings settings && canonical.equals(settings.canonical);
    }

    @Override
    public int hashCode() {
        return canonical.hashCode();
    }
}
