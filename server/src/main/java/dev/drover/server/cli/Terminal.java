package dev.drover.server.cli;

import java.io.IOException;
import java.io.UncheckedIOException;

/** The terminal that a person runs a command in. The JDK's Console sees none once output is redirected, as for --json. */
final class Terminal {
    private Terminal() {}

    static boolean givesInput() {
        return succeeds("test", "-t", "0");
    }

    static boolean showsProgress() {
        return canRedraw("2");
    }

    static boolean showsResults() {
        return canRedraw("1");
    }

    private static boolean canRedraw(String descriptor) {
        return succeeds("test", "-t", descriptor) && !"dumb".equals(System.getenv("TERM"));
    }

    static void echo(boolean on) {
        succeeds("stty", on ? "echo" : "-echo");
    }

    private static boolean succeeds(String... command) {
        try {
            return new ProcessBuilder(command)
                            .inheritIO()
                            .start()
                            .onExit()
                            .join()
                            .exitValue()
                    == 0;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
