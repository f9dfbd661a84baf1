package dev.drover.server.cli;

import dev.drover.router.catalog.AdminSession;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;

@Command(
        name = "check",
        description = "Compare each shard's schema with the home shard's. The exit status is 1 if one differs or can't"
                + " be read.",
        footer = {"%nExample:", "  drover schema check && ./deploy"})
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class SchemaCheckCommand extends RouterCommand {
    @Override
    int run(AdminSession session) throws InterruptedException {
        JobWatch.follow(session, session.number("SELECT drover.check_schema()"), output);
        List<Map<String, @Nullable Object>> shards =
                Rows.read(session, "SELECT shard, version, differences, problem FROM drover.schema_versions");
        List<Map<String, @Nullable Object>> drift =
                Rows.read(session, "SELECT shard, difference, object FROM drover.schema_drift ORDER BY shard, object");
        boolean same = drift.isEmpty() && shards.stream().allMatch(shard -> shard.get("version") != null);
        output.result(
                Map.of("same", same, "shards", shards, "differences", drift),
                Output.table("Shards", shards) + "\n" + Output.table("Differences from the home shard", drift));
        return same ? ExitCode.OK : ExitCode.SOFTWARE;
    }
}
