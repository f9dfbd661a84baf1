package dev.drover.server.cli;

import dev.drover.router.catalog.AdminSession;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "split",
        description = "Spread one key's rows over several shards, by the hash of a second column, while the application"
                + " runs. Tables without that column stay together on one of them. \"tenant rejoin\" undoes it.",
        footer = {
            "%nExamples:",
            "  drover tenant split --table orders --key 42 --by order_id --dry-run",
            "  drover tenant split --table orders --key 42 --by orders.id,order_lines.order_id --to s2,s3"
        })
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class TenantSplitCommand extends RouterCommand {
    @Mixin
    KeyOptions tenant;

    @Option(
            names = "--by",
            paramLabel = "COLUMN",
            split = ",",
            description = "The column, in every table that has it, or table.column. Later splits use the first one's.")
    String @Nullable [] by;

    @Option(
            names = "--to",
            paramLabel = "NAME",
            split = ",",
            description = "The shards to spread it over. Default: all that aren't drained.")
    String @Nullable [] targets;

    @Option(
            names = "--parts",
            paramLabel = "N",
            description = "How many slots it gets, up to 256. Default: one a shard.")
    @Nullable
    Integer parts;

    @Mixin
    MoveOptions options;

    @Override
    int run(AdminSession session) throws InterruptedException {
        tenant.findTable(session);
        new Remapping(session, output)
                .move(
                        "drover.split_key",
                        "?::regclass, ?, ?::text[], ?::text[], ?::int",
                        options,
                        tenant.table,
                        tenant.key,
                        by,
                        targets,
                        parts);
        return ExitCode.OK;
    }
}
