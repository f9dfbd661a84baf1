package dev.drover.server.cli;

import dev.drover.router.catalog.AdminSession;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Parameters;

@Command(
        name = "point",
        description = "Put a named restore point in every shard's WAL, at one consistent moment.",
        footer = {"%nExample:", "  drover backup point before-release-12"})
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class BackupPointCommand extends RouterCommand {
    @Parameters(paramLabel = "NAME", description = "For recovery_target_name. A name can be used once.")
    String name;

    @Override
    int run(AdminSession session) throws InterruptedException {
        JobWatch.follow(session, session.number("SELECT drover.create_restore_point(?)", name), output);
        List<Map<String, @Nullable Object>> shards =
                Rows.read(session, "SELECT shard, lsn, wal_file FROM drover.restore_points WHERE name = ?", name);
        output.result(
                Map.of("name", name, "shards", shards),
                Output.table("Restore point " + Output.printable(name), shards));
        return ExitCode.OK;
    }
}
