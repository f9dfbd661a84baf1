package dev.drover.server.cli;

import dev.drover.operations.advice.Advice;
import dev.drover.operations.advice.Adviser;
import dev.drover.router.catalog.AdminSession;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

@Command(
        name = "advise",
        description = "Say whether a plain PostgreSQL database needs sharding, by which key, and what SQL makes it"
                + " ready. It reads only catalogs and statistics, and needs no init. Run it at a busy time.",
        footer = {"%nExample:", "  drover advise --catalog postgresql://admin@db.example.com/shop --seconds 60"})
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class AdviseCommand implements Callable<Integer> {
    private static final int ANSWER_LIMIT_MILLIS = 300_000;
    private static final int QUERY_CHARS = 80;

    @Spec
    CommandSpec command;

    @Mixin
    CatalogOption database;

    @Option(
            names = "--seconds",
            paramLabel = "N",
            description = "How long to measure rates, from 1 to 3600. Default: 5.")
    int seconds = 5;

    @Mixin
    Output output;

    @Override
    public Integer call() throws InterruptedException {
        if (seconds < 1 || seconds > 3600) {
            throw new ParameterException(command.commandLine(), "--seconds must be from 1 to 3600");
        }
        try (AdminSession session = AdminSession.open(database.login(Optional.empty()), ANSWER_LIMIT_MILLIS)) {
            output.progress("Measuring for " + seconds + " s ...");
            Advice advice = Adviser.advise(session, Duration.ofSeconds(seconds));
            output.result(advice, text(advice));
        }
        return ExitCode.OK;
    }

    private static String text(Advice advice) {
        Advice.Figures figures = advice.database();
        return String.join(
                "\n",
                "%s, with %d of %d connections open and %d active.%nEach second: %.0f transactions, %.0f rows written, %s of WAL.%n"
                        .formatted(
                                Output.size(figures.bytes()),
                                figures.connections(),
                                figures.maxConnections(),
                                figures.activeConnections(),
                                figures.transactionsPerSecond(),
                                figures.rowsWrittenPerSecond(),
                                Output.size(Math.round(figures.walBytesPerSecond()))),
                table(
                        "Largest tables",
                        "table,size,rows,rows written",
                        advice.tables(),
                        each -> List.of(each.table(), Output.size(each.bytes()), each.rows(), each.rowsWritten())),
                table(
                        "Top statements",
                        "time,calls,statement",
                        advice.statements(),
                        each -> List.of(percent(each.share()), each.calls(), abridged(each.query()))),
                lines("Findings", "  - ", advice.findings()),
                table(
                        "Candidate keys, the best first",
                        "key,tables,of the data,values,largest key,work on one shard",
                        advice.keys(),
                        each -> List.of(
                                each.column(),
                                each.tables().size(),
                                percent(each.dataShare()),
                                each.distinctValues(),
                                percent(each.largestKeyShare()),
                                percent(each.oneShardShare()))),
                lines("SQL for the first key", "  ", advice.sql()));
    }

    private static <T> String table(String title, String columns, List<T> rows, Function<T, List<?>> cells) {
        return Output.table(
                title,
                List.of(columns.split(",", -1)),
                rows.stream().<List<?>>map(cells).toList());
    }

    private static String lines(String title, String prefix, List<String> lines) {
        return lines.isEmpty()
                ? title + ": none\n"
                : lines.stream()
                        .map(line -> prefix + Output.printable(line) + "\n")
                        .collect(Collectors.joining("", title + ":\n", ""));
    }

    private static String percent(@Nullable Double share) {
        return share == null ? "unknown" : "%.1f%%".formatted(100 * share);
    }

    private static String abridged(String query) {
        String line = query.strip().replaceAll("\\s+", " ");
        return line.length() <= QUERY_CHARS ? line : line.substring(0, QUERY_CHARS - 3) + "...";
    }
}
