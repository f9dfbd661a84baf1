package dev.drover.planner.placement;

import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.format.DateTimeFormatter;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Dates and timestamps in ISO 8601, which PostgreSQL reads alike under any DateStyle. It counts both from 2000. */
final class Times {
    /** No time zone that PostgreSQL accepts is further from UTC. */
    static final long WIDEST_OFFSET_MICROS = TimeUnit.DAYS.toMicros(8);

    private static final long DAY_MICROS = TimeUnit.DAYS.toMicros(1);
    private static final long FIRST_DAY = LocalDate.of(2000, 1, 1).toEpochDay();
    private static final Pattern ISO = Pattern.compile("(?<y>\\d{4,7})-(?<m>\\d\\d)-(?<d>\\d\\d)"
            + "(?:[ T](?<time>\\d\\d:\\d\\d(?::\\d\\d(?:\\.\\d{1,6})?)?))?(?<early> BC)?"
            + "(?:(?: |(?<=:\\d\\d|\\.\\d{1,6}))"
            + "(?<zone>Z|(?<sign>[+-])(?<h>0\\d|1[0-5])(?::(?<min>[0-5]\\d)(?::(?<s>[0-5]\\d))?)?))?(?<late> BC)?");

    private Times() {}

    /** A timestamptz without an offset is unsure: it is in the session's time zone. */
    static Key read(KeyType type, String text) {
        if (text.equals("infinity") || text.equals("-infinity")) {
            return Key.of(text.startsWith("-") ? ~infinity(type) : infinity(type));
        }
        Matcher parts = ISO.matcher(text);
        if (!parts.matches() || (type == KeyType.TIMESTAMPTZ && parts.group("zone") == null)) {
            return Key.UNSURE;
        }
        try {
            int year = number(parts.group("y"));
            boolean beforeChrist = parts.group("early") != null || parts.group("late") != null;
            LocalDate date =
                    LocalDate.of(beforeChrist ? 1 - year : year, number(parts.group("m")), number(parts.group("d")));
            String time = parts.group("time");
            long micros = time == null ? 0 : LocalTime.parse(time).toNanoOfDay() / 1000;
            long days = date.toEpochDay() - FIRST_DAY;
            if (type == KeyType.DATE) {
                return Key.of(days);
            }
            long offset = type == KeyType.TIMESTAMPTZ ? offsetMicros(parts) : 0;
            return Key.of(Math.addExact(Math.multiplyExact(days, DAY_MICROS), micros - offset));
        } catch (DateTimeException | ArithmeticException leftToPostgres) {
            return Key.UNSURE;
        }
    }

    private static long offsetMicros(Matcher parts) {
        long seconds = (number(parts.group("h")) * 60L + number(parts.group("min"))) * 60 + number(parts.group("s"));
        return TimeUnit.SECONDS.toMicros("-".equals(parts.group("sign")) ? -seconds : seconds);
    }

    private static int number(@Nullable String digits) {
        return digits == null ? 0 : Integer.parseInt(digits);
    }

    private static long infinity(KeyType type) {
        return type == KeyType.DATE ? Integer.MAX_VALUE : Long.MAX_VALUE;
    }

    /** As PostgreSQL writes it under DateStyle ISO, in UTC. */
    static String spell(KeyType type, long value) {
        if (value == infinity(type) || value == ~infinity(type)) {
            return value < 0 ? "-infinity" : "infinity";
        }
        LocalDate date =
                LocalDate.ofEpochDay(FIRST_DAY + (type == KeyType.DATE ? value : Math.floorDiv(value, DAY_MICROS)));
        int year = date.getYear();
        StringBuilder text = new StringBuilder(String.format(
                Locale.ROOT, "%04d-%02d-%02d", year > 0 ? year : 1 - year, date.getMonthValue(), date.getDayOfMonth()));
        if (type != KeyType.DATE) {
            LocalTime time = LocalTime.ofNanoOfDay(Math.floorMod(value, DAY_MICROS) * 1000);
            text.append(' ').append(DateTimeFormatter.ISO_LOCAL_TIME.format(time));
            text.append(type == KeyType.TIMESTAMPTZ ? "+00" : "");
        }
        return text.append(year > 0 ? "" : " BC").toString();
    }
}
