package dev.drover.server.cli;

import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ShardAddress;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "add",
        description =
                "Add a database as a shard, while the application runs. It gets the home shard's roles, schema and"
                        + " reference tables, and owns no slots until you rebalance.",
        footer = {
            "%nExamples:",
            "  drover shard add s2 postgresql://db2:5432/shop",
            "  drover shard add s4      # under drover dev, on a new local server"
        })
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class ShardAddCommand implements Callable<Integer> {
    private record Place(String host, int port, String database) {}

    @Parameters(index = "0", paramLabel = "NAME", description = "The new shard's name.")
    String name;

    @Parameters(
            index = "1",
            arity = "0..1",
            paramLabel = "URL",
            description = "Its database, as postgresql://host:5432/database. Routers use their own login there.")
    @Nullable
    DatabaseUrl url;

    @Option(
            names = "--dry-run",
            description = "Change nothing; check the server, and try the roles and the schema there.")
    boolean dryRun;

    @Option(
            names = "--cut-off-clients",
            description =
                    "Add a second shard even though direct clients of the home shard may write to reference tables.")
    boolean cutOffClients;

    @Mixin
    RouterOption router;

    @Mixin
    Output output;

    @Override
    public Integer call() throws InterruptedException {
        String address = url == null ? null : url.address().toString();
        try (AdminSession session = router.connect()) {
            long job =
                    session.number("SELECT drover.add_shard(?, ?::text, ?, ?)", name, address, cutOffClients, dryRun);
            JobWatch.follow(session, job, output);
            if (dryRun) {
                output.result(
                        Map.of("shard", name, "dry_run", true),
                        "Shard " + name + " can be added. Nothing was changed.");
                return ExitCode.OK;
            }
            if (address == null) {
                Place place = Rows.as(
                                Place[].class,
                                session,
                                "SELECT host, port, database FROM drover.shards WHERE name = ?",
                                name)
                        .getFirst();
                address = new ShardAddress(place.host(), place.port(), place.database()).toString();
            }
        }
        output.result(
                Map.of("shard", name, "url", address),
                "Added shard " + name + " at " + address + ". \"drover rebalance\" gives it slots.");
        return ExitCode.OK;
    }
}
