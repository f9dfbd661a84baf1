package dev.drover.server.cli;

import dev.drover.router.catalog.AdminSession;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;

@Command(
        name = "locate",
        description = "Show the slot and the shard of a key.",
        footer = {"%nExample:", "  drover locate --table orders --key 42"})
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class LocateCommand extends RouterCommand {
    private static final String LOCATE = """
            SELECT to_json(l) FROM (
                SELECT ?::text AS "table", ?::text AS key, slot, shard, host, port, database
                FROM drover.locate(?::regclass, ?::text) JOIN drover.shards ON name = shard) l""";

    private record Location(String table, String key, int slot, String shard, String host, int port, String database) {}

    @Mixin
    KeyOptions sought;

    @Override
    int run(AdminSession session) {
        String table = TableNames.qualified(session, sought.table);
        Location found = session.json(Location.class, LOCATE, sought.table, sought.key, table, sought.key);
        output.result(
                found,
                "slot %s on shard %s (%s:%s/%s)"
                        .formatted(found.slot(), found.shard(), found.host(), found.port(), found.database()));
        return ExitCode.OK;
    }
}
