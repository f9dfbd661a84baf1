package dev.drover.benchmarks;

import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.resource.SqlFile;
import java.io.IOException;
import java.util.List;

/** pgbench's tables as hash partitions on the shards' servers, which the plain server reaches with postgres_fdw. */
final class ForeignPartitions {
    static final String DATABASE = "federated";

    private ForeignPartitions() {}

    /** Makes and fills the tables, unless they are there. */
    static void load(Servers servers) throws IOException, InterruptedException {
        DatabaseUrl plain = servers.url(Target.POSTGRES);
        try (AdminSession session = AdminSession.open(plain, 0)) {
            if (session.isTrue("EXISTS (SELECT FROM pg_database WHERE datname = ?)", DATABASE)) {
                return;
            }
        }
        System.err.println("Loading foreign partitions ...");
        Tools tools = servers.tools();
        DatabaseUrl coordinator = servers.url(Target.FDW);
        tools.psql(plain, "CREATE DATABASE " + DATABASE);
        tools.psql(coordinator, script("fdw-parents.sql"));
        List<DatabaseUrl> shards = servers.shards();
        for (int part = 0; part < shards.size(); part++) {
            DatabaseUrl shard = shards.get(part);
            DatabaseUrl remote = shard.at(shard.address().withDatabase(DATABASE));
            tools.psql(shard, "CREATE DATABASE " + DATABASE);
            tools.run("pgbench", remote, "", List.of("--initialize", "--init-steps=dtp"));
            tools.psql(remote, script("tables.sql"));
            tools.psql(
                    coordinator,
                    "\\set part %d\n\\set parts %d\n\\set port %d\n\\getenv password PGPASSWORD\n"
                                    .formatted(
                                            part, shards.size(), shard.address().port())
                            + script("fdw-part.sql"));
        }
        tools.psql(coordinator, script("fdw-rows.sql"));
        for (DatabaseUrl shard : shards) {
            tools.psql(shard.at(shard.address().withDatabase(DATABASE)), "VACUUM ANALYZE; CHECKPOINT;");
        }
    }

    private static String script(String name) {
        return SqlFile.read(ForeignPartitions.class, name);
    }
}
