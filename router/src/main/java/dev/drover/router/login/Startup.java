package dev.drover.router.login;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.wire.Frames;
import io.netty.buffer.ByteBuf;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * A client's start-up packet.
 *
 * @param settings by lower-case name, with those of {@code options} among them
 * @param extensions the protocol extensions that the client asked for, of which Drover has none
 */
record Startup(String role, String database, Map<String, String> settings, List<String> extensions) {
    private static final String EXTENSION_PREFIX = "_pq_.";
    private static final Set<String> RESERVED = Set.of("", "user", "database", "options", "replication");
    private static final Pattern FALSE = Pattern.compile("(?i)0|off?|no?|f|fa|fal|fals|false");
    private static final Pattern WORD = Pattern.compile("(?s)(?:\\\\.|[^\\s\\\\])++");
    private static final Pattern ESCAPE = Pattern.compile("(?s)\\\\(.)");

    /** Reads the pairs that follow the protocol version. */
    static Startup read(ByteBuf in) {
        Map<String, String> pairs = new LinkedHashMap<>();
        for (String name = Frames.readString(in, UTF_8); !name.isEmpty(); name = Frames.readString(in, UTF_8)) {
            pairs.put(name, Frames.readString(in, UTF_8));
        }
        if (in.isReadable()) {
            throw Handshake.violation("invalid startup packet layout: expected terminator as last byte");
        }
        String role = pairs.getOrDefault("user", "");
        if (role.isEmpty()) {
            throw SqlError.of(
                    SqlState.INVALID_AUTHORIZATION_SPECIFICATION,
                    "no PostgreSQL user name specified in startup packet");
        }
        if (!FALSE.matcher(pairs.getOrDefault("replication", "off")).matches()) {
            throw SqlError.refusal(
                    "serve replication connections",
                    "Each shard has a write-ahead log of its own.",
                    "Connect to each shard directly; drover.shards lists them.");
        }
        Map<String, String> settings = new LinkedHashMap<>();
        List<String> extensions = new ArrayList<>();
        readOptions(pairs.getOrDefault("options", ""), settings);
        pairs.forEach((name, value) -> {
            if (name.startsWith(EXTENSION_PREFIX)) {
                extensions.add(name);
            } else if (!RESERVED.contains(name)) {
                settings.put(settingName(name), value);
            }
        });
        String database = pairs.getOrDefault("database", "");
        return new Startup(
                role, database.isEmpty() ? role : database, Collections.unmodifiableMap(settings), extensions);
    }

    /** Refuses the names that would mean something other than a setting in the start-up packet for a shard. */
    static String settingName(String name) {
        String lower = name.toLowerCase(Locale.ROOT);
        if (RESERVED.contains(lower) || lower.startsWith(EXTENSION_PREFIX)) {
            throw SqlError.of(SqlState.UNDEFINED_OBJECT, "unrecognized configuration parameter \"" + name + "\"");
        }
        return lower;
    }

    private static void readOptions(String options, Map<String, String> settings) {
        Iterator<String> words = WORD.matcher(options)
                .results()
                .map(word -> ESCAPE.matcher(word.group()).replaceAll("$1"))
                .iterator();
        while (words.hasNext()) {
            String word = words.next();
            if (!word.startsWith("-c") && !word.startsWith("--")) {
                throw SqlError.refusal(
                        "take the server option \"" + word + "\"",
                        "Only settings can be passed in the connection's options.",
                        "Write it as -c name=value.");
            }
            String setting = word.equals("-c") && words.hasNext() ? words.next() : word.substring(2);
            String[] nameAndValue = setting.split("=", 2);
            if (nameAndValue.length < 2) {
                throw SqlError.of(SqlState.SYNTAX_ERROR, "-c " + setting + " requires a value");
            }
            settings.put(settingName(nameAndValue[0].replace('-', '_')), nameAndValue[1]);
        }
    }
}
