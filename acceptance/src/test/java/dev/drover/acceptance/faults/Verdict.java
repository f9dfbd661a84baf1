package dev.drover.acceptance.faults;

import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.sql.SQLException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.regex.Pattern;

/** Counts the errors that faults may cause, and collects everything else as violations. */
final class Verdict {
    /** A lost connection or server, a transaction to try again, or a wait that has a limit. */
    private static final Pattern EXCUSED = Pattern.compile("08[0-9]{3}|57P0[123]|40001|40P01|55P03|53300");

    private static final int MOST_KINDS = 200;
    private static final int KIND_CHARACTERS = 120;
    private static final int LONGEST_TEXT = 1500;

    private final Map<String, Integer> errors = new ConcurrentSkipListMap<>();
    private final Map<String, String> violations = new ConcurrentSkipListMap<>();

    @FunctionalInterface
    interface Check {
        void run() throws Exception;
    }

    static void log(String event) {
        System.out.println(Instant.now().truncatedTo(ChronoUnit.MILLIS) + " " + event);
    }

    void failed(Throwable failure) {
        if (failure instanceof SQLException e
                && EXCUSED.matcher(String.valueOf(e.getSQLState())).matches()
                && !(e.getCause() instanceof SocketTimeoutException)) {
            errors.merge(e.getSQLState(), 1, Integer::sum);
        } else if (failure instanceof SQLException && failure.getCause() instanceof SocketException) {
            // pgjdbc gives no SQLSTATE when it closes a connection that has been cut.
            errors.merge("closing", 1, Integer::sum);
        } else {
            violated(failure);
        }
    }

    /** Runs a check for which no fault is an excuse. */
    void require(Check check) {
        try {
            check.run();
        } catch (Exception | AssertionError e) {
            violated(e);
        }
    }

    /** The first of each kind, where those that start alike, numbers aside, are of one kind. */
    List<String> violations() {
        return List.copyOf(violations.values());
    }

    private void violated(Throwable failure) {
        StringBuilder text = new StringBuilder(failure instanceof SQLException e ? e.getSQLState() + " " : "");
        for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
            text.append(cause).append(' ');
        }
        for (StackTraceElement frame : failure.getStackTrace()) {
            if (frame.getClassName().matches("dev\\.drover\\.acceptance\\.(?!harness).*")) {
                text.append("at ").append(frame);
                break;
            }
        }
        String line = text.substring(0, Math.min(text.length(), LONGEST_TEXT)).replaceAll("\\s+", " ");
        if (violations.size() < MOST_KINDS && violations.putIfAbsent(kindOf(line), line) == null) {
            log("VIOLATION " + line);
        }
    }

    private static String kindOf(String line) {
        String words = line.replaceAll("[0-9]+", "");
        return words.substring(0, Math.min(words.length(), KIND_CHARACTERS));
    }

    @Override
    public String toString() {
        return violations.size() + " violations; errors that the faults excuse: " + errors;
    }
}
