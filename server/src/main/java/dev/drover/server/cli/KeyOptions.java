package dev.drover.server.cli;

import dev.drover.router.catalog.AdminSession;
import picocli.CommandLine.Option;

/** One key of one keyspace. */
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class KeyOptions {
    @Option(names = "--table", paramLabel = "T", required = true, description = "A distributed table, as SQL names it.")
    String table;

    @Option(
            names = "--key",
            paramLabel = "K",
            required = true,
            description = "A value of its key, without SQL's quotes.")
    String key;

    void findTable(AdminSession session) {
        table = TableNames.qualified(session, table);
    }
}
