package dev.drover.server.cli;

import dev.drover.router.catalog.AdminSession;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "range",
        description = "Show, split, move and merge the ranges of a range keyspace, while the application runs.")
final class RangeCommand {
    private static final String TO = "The shard that is to own it.";

    @Command(
            name = "list",
            description = "Show every range, with its slot and its shard.",
            footer = {"%nExample:", "  drover range list"})
    void list(@Mixin RouterOption router, @Mixin Output output) {
        try (AdminSession session = router.connect()) {
            List<Map<String, @Nullable Object>> ranges = Rows.read(
                    session,
                    "SELECT keyspace, from_key, below_key, slot, shard FROM drover.ranges ORDER BY keyspace_id, position");
            output.result(Map.of("ranges", ranges), Output.table("Ranges", ranges));
        }
    }

    @Command(
            name = "split",
            description = "Start a new range at a key. Without --to, no row moves.",
            footer = {"%nExample:", "  drover range split --table events --key 2031-01-01T00:00Z --to s3"})
    void split(
            @Mixin KeyOptions at,
            @Option(names = "--to", paramLabel = "NAME", description = TO) @Nullable String target,
            @Mixin MoveOptions options,
            @Mixin RouterOption router,
            @Mixin Output output)
            throws InterruptedException {
        try (AdminSession session = router.connect()) {
            at.findTable(session);
            new Remapping(session, output)
                    .move("drover.split_range", "?::regclass, ?, ?::text", options, at.table, at.key, target);
        }
    }

    @Command(
            name = "move",
            description = "Move the range that has a key.",
            footer = {"%nExample:", "  drover range move --table events --key 2030-06-15T00:00Z --to s2"})
    void move(
            @Mixin KeyOptions in,
            @Option(names = "--to", paramLabel = "NAME", required = true, description = TO) String target,
            @Mixin MoveOptions options,
            @Mixin RouterOption router,
            @Mixin Output output)
            throws InterruptedException {
        try (AdminSession session = router.connect()) {
            in.findTable(session);
            new Remapping(session, output)
                    .move("drover.move_range", "?::regclass, ?, ?", options, in.table, in.key, target);
        }
    }

    @Command(
            name = "merge",
            description = "Join the range that starts at a key to the one below, on that one's shard.",
            footer = {"%nExample:", "  drover range merge --table events --key 2031-01-01T00:00Z"})
    void merge(@Mixin KeyOptions at, @Mixin FoldOptions options, @Mixin RouterOption router, @Mixin Output output)
            throws InterruptedException {
        try (AdminSession session = router.connect()) {
            at.findTable(session);
            new Remapping(session, output).fold("drover.merge_range", at, options);
        }
    }
}
