package dev.drover.server.cli;

import dev.drover.router.catalog.AdminSession;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

@Command(
        name = "top",
        description = "Show the load on shards and the hottest keys, with what to do about each. On a terminal it"
                + " stays up to date until Ctrl-C.",
        footer = {"%nExamples:", "  drover top", "  drover top --seconds 600 --keys 50 --json"})
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class TopCommand implements Callable<Integer> {
    private static final Duration REFRESH = Duration.ofSeconds(2);
    private static final String CLEAR_SCREEN = "\033[H\033[2J";
    private static final String SHARDS = """
            SELECT shard, round(requests) AS requests, round(writes) AS writes, round(busy::numeric, 2) AS busy,
                   round((busy / nullif(avg(busy) OVER (), 0))::numeric, 2) AS of_mean,
                   round(lock_waits::numeric, 2) AS lock_waits, round(p99_ms::numeric, 2) AS p99_ms, z.bytes AS stored_bytes
            FROM drover.shard_load_over(? * interval '1 s') JOIN drover.shard_sizes z USING (shard) ORDER BY shard""";
    private static final String KEYS = """
            SELECT %s AS "table", key, shard, round(requests::numeric, 1) AS requests,
                   round(writes::numeric, 1) AS writes, round(100 * load_share::numeric, 1) AS load_percent,
                   round(lock_waits::numeric, 2) AS lock_waits, stored_bytes, kind, remedy
            FROM drover.hot_keys_over(? * interval '1 s') LIMIT ?""".formatted(TableNames.SHOWN);

    private static final String RANGES = "SELECT * FROM drover.hot_ranges_over(? * interval '1 s')";

    @Spec
    CommandSpec command;

    @Option(
            names = "--seconds",
            paramLabel = "N",
            description = "The period to look back on, from 5 to 600. Default: 30.")
    int seconds = 30;

    @Option(names = "--keys", paramLabel = "N", description = "How many keys to show, from 1 to 100. Default: 10.")
    int keyCount = 10;

    @Option(names = "--once", description = "Print once and end, as it does without a terminal.")
    boolean once;

    @Mixin
    RouterOption router;

    @Mixin
    Output output;

    @Override
    public Integer call() throws InterruptedException {
        if (seconds < 5 || seconds > 600 || keyCount < 1 || keyCount > 100) {
            throw new ParameterException(
                    command.commandLine(), "--seconds must be from 5 to 600, and --keys from 1 to 100");
        }
        boolean live = !once && !output.json && Terminal.showsResults();
        try (AdminSession session = router.connect()) {
            show(session, live ? CLEAR_SCREEN : "");
            while (live) {
                Thread.sleep(REFRESH);
                show(session, CLEAR_SCREEN);
            }
        }
        return ExitCode.OK;
    }

    private void show(AdminSession session, String prefix) {
        List<Map<String, @Nullable Object>> shards = Rows.read(session, SHARDS, seconds);
        List<Map<String, @Nullable Object>> keys = Rows.read(session, KEYS, seconds, keyCount);
        StringBuilder advice = new StringBuilder();
        for (Map<String, @Nullable Object> key : keys) {
            if (key.get("remedy") != null) {
                advice.append("\nKey %s of %s: %s"
                        .formatted(
                                Output.printable(key.get("key")),
                                Output.printable(key.get("table")),
                                Output.printable(key.get("remedy"))));
            }
        }
        List<Map<String, @Nullable Object>> ranges = Rows.read(session, RANGES, seconds);
        for (Map<String, @Nullable Object> range : ranges) {
            advice.append("\nSlot %s of %s, on %s: %s"
                    .formatted(
                            range.get("slot"),
                            Output.printable(range.get("keyspace")),
                            range.get("shard"),
                            range.get("warning")));
        }
        output.result(
                Map.of("seconds", seconds, "shards", shards, "keys", keys, "ranges", ranges),
                prefix + Output.table("Shards, by the second over the last " + seconds + " s", shards) + "\n"
                        + Output.table("Keys", Rows.without("remedy", keys)) + advice);
    }
}
