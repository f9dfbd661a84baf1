package dev.drover.server.cli;

import dev.drover.router.catalog.AdminSession;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ArgGroup;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "move",
        description =
                "Move slots, or one key, to another shard, with all tables of their keyspace, while the application runs."
                        + " It returns when the new owner serves; the move goes on if the command is interrupted.",
        footer = {
            "%nExamples:",
            "  drover move --table orders --slots 0-1023 --to s2 --dry-run",
            "  drover move --table orders --key 42 --to s3 --max-rate 50MB"
        })
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class MoveCommand extends RouterCommand {
    private static final String PLAN = "keyspace, slots, source, target, rows_total, bytes_total, extra_bytes";
    private static final String RESULT = "id, keyspace, slots, source, target, rows_copied, bytes_copied, pause_ms";

    @Option(names = "--table", paramLabel = "T", required = true, description = "A distributed table, as SQL names it.")
    String table;

    @ArgGroup(multiplicity = "1")
    What what;

    static final class What {
        @Option(names = "--slots", paramLabel = "A-B", description = "Slots and ranges of them, such as 0-1023,2048.")
        @Nullable
        String slots;

        @Option(
                names = "--key",
                paramLabel = "K",
                description = "A key. It gets a slot of its own, and only its rows move.")
        @Nullable
        String key;
    }

    @Option(names = "--to", paramLabel = "NAME", required = true, description = "The shard that is to own them.")
    String target;

    @Mixin
    MoveOptions options;

    @Override
    int run(AdminSession session) throws InterruptedException {
        table = TableNames.qualified(session, table);
        if (what.slots == null) {
            new Remapping(session, output)
                    .move("drover.move_key", "?::regclass, ?, ?", options, table, what.key, target);
            return ExitCode.OK;
        }
        List<String> ids = options.call(session, "drover.move_slots", "?::regclass, ?, ?", table, what.slots, target);
        MoveWatch watch = new MoveWatch(session, output);
        watch.follow(ids, options.dryRun ? "state = 'planned'" : MoveWatch.SERVING);
        List<Map<String, @Nullable Object>> moves = watch.rows("*", ids);
        List<String> obstacles = new ArrayList<>();
        moves.forEach(move -> ((List<?>) Objects.requireNonNull(move.get("refusals")))
                .forEach(line -> obstacles.add(line.toString())));
        output.result(
                Map.of("dry_run", options.dryRun, "moves", moves, "obstacles", obstacles), text(watch, ids, obstacles));
        return ExitCode.OK;
    }

    private String text(MoveWatch watch, List<String> ids, List<String> obstacles) {
        if (ids.isEmpty()) {
            return "Shard " + target + " owns these slots already.";
        } else if (options.dryRun) {
            return Output.table("Plan", watch.rows(PLAN, ids)) + Rebalancing.verdict(obstacles);
        }
        return Output.table("Moved", watch.rows(RESULT, ids)) + "\nShard " + target
                + " serves them now. \"drover moves\" shows how long you can roll back.";
    }
}
