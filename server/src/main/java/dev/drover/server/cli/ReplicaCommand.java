package dev.drover.server.cli;

import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ShardAddress;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Parameters;

@Command(
        name = "replica",
        description = "Tell Drover of a shard's standbys, for reads and for failover.",
        subcommands = {ReplicaCommand.Add.class, ReplicaCommand.Remove.class})
final class ReplicaCommand {
    private ReplicaCommand() {}

    @SuppressWarnings("NullAway.Init") // picocli sets the fields.
    abstract static class OnReplica extends RouterCommand {
        @Parameters(index = "0", paramLabel = "SHARD", description = "The shard's name.")
        String shard;

        @Parameters(index = "1", paramLabel = "URL", description = "The standby, as postgresql://host:5432/database.")
        DatabaseUrl url;

        /** Returns what to tell the user. */
        abstract String change(AdminSession session, ShardAddress address) throws InterruptedException;

        @Override
        int run(AdminSession session) throws InterruptedException {
            output.result(Map.of("shard", shard, "url", url.toString()), change(session, url.address()));
            return ExitCode.OK;
        }
    }

    @Command(
            name = "add",
            description =
                    "Add a physical standby. Routers read from it when asked to, and follow it if it is promoted.",
            footer = {"%nExample:", "  drover replica add s2 postgresql://db2b:5432/shop"})
    static final class Add extends OnReplica {
        @Override
        String change(AdminSession session, ShardAddress address) throws InterruptedException {
            JobWatch.follow(
                    session, session.number("SELECT drover.add_replica(?, ?)", shard, address.toString()), output);
            return "Added " + address + " as a replica of shard " + shard + ".";
        }
    }

    @Command(
            name = "remove",
            description = "Forget a replica. Do this before you promote one for another purpose.",
            footer = {"%nExample:", "  drover replica remove s2 postgresql://db2b:5432/shop"})
    static final class Remove extends OnReplica {
        @Override
        String change(AdminSession session, ShardAddress address) {
            session.execute("SELECT drover.remove_replica(?, ?, ?)", shard, address.host(), address.port());
            return "Removed " + address + " from the replicas of shard " + shard + ".";
        }
    }
}
