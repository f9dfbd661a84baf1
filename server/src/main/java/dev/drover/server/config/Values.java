package dev.drover.server.config;

import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads settings' values, with PostgreSQL's units. An IllegalArgumentException says what would be valid. */
public final class Values {
    private static final Pattern QUANTITY = Pattern.compile("(\\d{1,10})\\s*([a-z]*)");
    private static final Map<String, Long> MILLIS = Map.of("ms", 1L, "s", 1_000L, "min", 60_000L, "h", 3_600_000L);
    private static final Map<String, Long> BYTES = Map.of("b", 1L, "kb", 1L << 10, "mb", 1L << 20, "gb", 1L << 30);
    private static final long MAX_BYTES = 1L << 30;

    private Values() {}

    /** 0 asks for any free port. */
    public static int port(String text) {
        return integer(text, 0, 65_535);
    }

    public static int integer(String text, int min, int max) {
        return (int) quantity(text, Map.of("", 1L), min, max, "a whole number from " + min + " to " + max);
    }

    static Duration duration(String text) {
        return Duration.ofMillis(quantity(
                text, MILLIS, 1, Duration.ofHours(24).toMillis(), "a time from 1ms to 24h, in ms, s, min or h"));
    }

    static Duration durationOrZero(String text) {
        return text.matches("(?i)0\\s*(ms|s|min|h)?") ? Duration.ZERO : duration(text);
    }

    @SafeVarargs
    static <T extends Enum<T>> T oneOf(String text, T... choices) {
        StringJoiner names = new StringJoiner(", ", "Use one of ", ".");
        for (T choice : choices) {
            if (choice.name().equalsIgnoreCase(text)) {
                return choice;
            }
            names.add(choice.name().toLowerCase(Locale.ROOT));
        }
        throw new IllegalArgumentException(names.toString());
    }

    static int bytes(String text) {
        return (int) quantity(text, BYTES, 1 << 10, MAX_BYTES, "a size from 1kB to 1GB, in B, kB, MB or GB");
    }

    static boolean onOrOff(String text) {
        return switch (text.toLowerCase(Locale.ROOT)) {
            case "on", "true", "yes", "1" -> true;
            case "off", "false", "no", "0" -> false;
            default -> throw new IllegalArgumentException("Use on or off.");
        };
    }

    private static long quantity(String text, Map<String, Long> units, long min, long max, String valid) {
        Matcher matcher = QUANTITY.matcher(text.toLowerCase(Locale.ROOT));
        Long unit = matcher.matches() ? units.get(matcher.group(2)) : null;
        if (unit != null) {
            long count = Long.parseLong(matcher.group(1));
            if (count <= max / unit && count * unit >= min) {
                return count * unit;
            }
        }
        throw new IllegalArgumentException("Use " + valid + ".");
    }
}
