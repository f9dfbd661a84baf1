package dev.drover.operations.failover;

import dev.drover.operations.Job;
import dev.drover.operations.check.Problem;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ShardAddress;
import java.util.function.Consumer;

/** The jobs that act on one shard's servers. Each leaves what it has to report as its last step. */
public final class ServerJobs {
    public static final String IS_OLDER =
            "The server is an older copy, and serves nothing until \"drover shard repair\" accepts it.";

    private ServerJobs() {}

    public static void run(DatabaseUrl catalog, Job job, Consumer<String> progress) {
        String name = job.argument("name");
        if (job.kind().equals("repair_shard")) {
            progress.accept(String.join("\n", Problem.lines(new Repair(catalog, name, progress).run())));
            return;
        }
        ShardAddress address = DatabaseUrl.parse(job.argument("url")).address();
        if (job.kind().equals("add_replica")) {
            AddReplica.run(catalog, name, address);
        } else {
            progress.accept(new Repoint(catalog, name, address, progress).run() ? IS_OLDER : "");
        }
    }
}
