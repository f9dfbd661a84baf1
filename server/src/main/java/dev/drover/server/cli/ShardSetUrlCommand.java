package dev.drover.server.cli;

import dev.drover.operations.failover.Repoint;
import dev.drover.operations.failover.ServerJobs;
import dev.drover.planner.SqlError;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ShardAddress;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "set-url",
        description = "Point a shard at its new primary. This works for the home shard while that is down, too."
                + " A former primary that still runs is marked, so that no router uses it.",
        footer = {"%nExample:", "  drover shard set-url s2 postgresql://db2b:5432/shop"})
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class ShardSetUrlCommand implements Callable<Integer> {
    @Parameters(index = "0", paramLabel = "NAME", description = "The shard's name.")
    String name;

    @Parameters(index = "1", paramLabel = "URL", description = "Its database, as postgresql://host:5432/database.")
    DatabaseUrl url;

    @Mixin
    Question question;

    @Mixin
    RouterOption router;

    @Mixin
    Output output;

    @Override
    public Integer call() throws InterruptedException {
        ShardAddress address = url.address();
        Repoint direct = new Repoint(router.login(), name, address, output::step);
        question.require("Shard " + name + " would be served by " + address
                + ". What only its present primary has stays behind there.");
        // A job for the home shard would be recorded in the catalog that is about to be left.
        boolean isOlder = isOfHome(direct) ? direct.runWithoutHome() : throughRouter(address);
        output.result(
                Map.of("shard", name, "url", address.toString(), "needs_repair", isOlder),
                "Shard " + name + " is at " + address + " now." + (isOlder ? " " + ServerJobs.IS_OLDER : ""));
        return ExitCode.OK;
    }

    /** This machine may have no way to the shards, and then a router has to do it. */
    private static boolean isOfHome(Repoint direct) {
        try {
            return direct.isOfHome();
        } catch (SqlError unreachable) {
            return false;
        }
    }

    private boolean throughRouter(ShardAddress address) throws InterruptedException {
        try (AdminSession session = router.connect()) {
            return !JobWatch.report(
                            session, session.number("SELECT drover.set_shard_url(?, ?)", name, address.toString()))
                    .isEmpty();
        }
    }
}
