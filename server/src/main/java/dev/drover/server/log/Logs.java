package dev.drover.server.log;

import org.slf4j.event.Level;

/** What is logged, and in which form. Both can change while the program runs. */
public final class Logs {
    private static volatile LogFormat format = LogFormat.TEXT;
    private static volatile Level level = Level.INFO;

    private Logs() {}

    /** Call it before any logger is made. It is no service file, which would also catch applications' tests. */
    public static void install() {
        System.setProperty("slf4j.provider", "dev.drover.server.log.LogProvider");
        System.setProperty("slf4j.internal.verbosity", "WARN");
    }

    public static void configure(LogFormat newFormat, Level least) {
        format = newFormat;
        level = least;
    }

    static LogFormat format() {
        return format;
    }

    static Level level() {
        return level;
    }
}
