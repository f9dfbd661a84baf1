package dev.drover.router.copy;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import java.util.function.LongUnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Turns what shards say about their parts of a COPY into what one server would say about all of it. It reads numbers
 * and the names of routines, which are the same in every language.
 */
final class CopyReports {
    private static final Pattern NUMBER = Pattern.compile("(\\d{1,18})");
    private static final long NO_LINE = Long.MAX_VALUE;

    private final String table;
    private final Pattern lineInContext;
    private @Nullable SqlError earliest;
    private long earliestLine = NO_LINE;
    private long skipped;

    CopyReports(String table) {
        this.table = table;
        lineInContext = Pattern.compile("(?m)^COPY " + Pattern.quote(table) + "(,\\D{1,20}?(\\d{1,18}))");
    }

    /** Notes a shard's error. The one to report is the one that comes first in the client's data. */
    void shardFailed(SqlError error, LongUnaryOperator clientLine) {
        Matcher context = lineInContext.matcher(error.fields().getOrDefault(SqlError.CONTEXT, ""));
        long line = context.find() ? clientLine.applyAsLong(Long.parseLong(context.group(2))) : NO_LINE;
        note(renumber(error, clientLine), line);
    }

    void malformed(SqlError error, long line) {
        note(error.with(SqlError.CONTEXT, "COPY " + table + ", line " + line), line);
    }

    void note(SqlError error) {
        note(error, NO_LINE);
    }

    private void note(SqlError error, long line) {
        if (earliest == null || line < earliestLine) {
            earliest = error;
            earliestLine = line;
        }
    }

    @Nullable
    SqlError error() {
        return earliest;
    }

    /** The notice for the client, or null for a count of skipped rows, which is added to the others. */
    @Nullable
    SqlError notice(SqlError notice, LongUnaryOperator clientLine) {
        String routine = notice.fields().getOrDefault(SqlError.ROUTINE, "");
        Matcher number = NUMBER.matcher(notice.getMessage());
        if (routine.contains("CopyFrom") && number.find()) {
            long value = Long.parseLong(number.group());
            if (routine.equals("CopyFrom")) {
                skipped += value;
                return null;
            }
            long line = clientLine.applyAsLong(value);
            return notice.with(
                    SqlError.MESSAGE, number.replaceFirst(line == LineLedger.FORGOTTEN ? "?" : Long.toString(line)));
        }
        return renumber(notice, clientLine);
    }

    long skipped() {
        return skipped;
    }

    SqlError skippedNotice() {
        String rows = skipped == 1 ? " row was" : " rows were";
        return SqlError.of(SqlState.SUCCESSFUL_COMPLETION, skipped + rows + " skipped due to data type incompatibility")
                .withSeverity("NOTICE");
    }

    private SqlError renumber(SqlError report, LongUnaryOperator clientLine) {
        String text = report.fields().getOrDefault(SqlError.CONTEXT, "");
        Matcher context = lineInContext.matcher(text);
        if (!context.find()) {
            return report;
        }
        long line = clientLine.applyAsLong(Long.parseLong(context.group(2)));
        String before = line == LineLedger.FORGOTTEN
                ? text.substring(0, context.start(1))
                : text.substring(0, context.start(2)) + line;
        return report.with(SqlError.CONTEXT, before + text.substring(context.end()));
    }
}
