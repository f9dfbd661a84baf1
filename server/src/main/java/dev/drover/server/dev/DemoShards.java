package dev.drover.server.dev;

import static java.util.stream.Collectors.joining;

import dev.drover.operations.LocalShards;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ShardAddress;
import java.util.List;
import java.util.regex.Pattern;

/**
 * Local servers for a demo without pg_dump, which the PostgreSQL that dev fetches lacks. While the shop's are the only
 * tables, a new server gets them from the shop's own script, and adding it has no schema to copy.
 */
public final class DemoShards implements LocalShards {
    private static final Pattern TABLE = Pattern.compile("CREATE TABLE (\\w+)");
    private static final String TABLES = """
            SELECT tablename FROM pg_tables WHERE schemaname !~ '^(pg_|drover|information_schema$)'
            ORDER BY tablename COLLATE "C\"""";

    private final LocalShards servers;
    private final DatabaseUrl home;

    public DemoShards(LocalShards servers, DatabaseUrl home) {
        this.servers = servers;
        this.home = home;
    }

    @Override
    public ShardAddress create(String name) {
        ShardAddress address = servers.create(name);
        List<String> shops = TABLE.matcher(Shop.schema())
                .results()
                .map(table -> table.group(1))
                .sorted()
                .toList();
        try (AdminSession catalog = AdminSession.open(home, 0);
                AdminSession shard = AdminSession.open(home.at(address), 0)) {
            if (catalog.column(TABLES).equals(shops) && shard.column(TABLES).isEmpty()) {
                shard.script("RESET search_path");
                shard.wholeScript(Shop.schema()
                        .lines()
                        .filter(line -> !line.startsWith("SELECT create_"))
                        .collect(joining("\n")));
            }
        }
        return address;
    }

    @Override
    public void discard(String name) {
        servers.discard(name);
    }
}
