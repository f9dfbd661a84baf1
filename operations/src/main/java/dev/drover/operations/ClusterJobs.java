package dev.drover.operations;

import dev.drover.operations.backup.RestorePoint;
import dev.drover.operations.check.Check;
import dev.drover.operations.failover.ServerJobs;
import dev.drover.planner.SqlError;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ShardAddress;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.IntFunction;

/** The jobs around moves: adding and removing shards, and planning a rebalance. */
public final class ClusterJobs {
    private final DatabaseUrl catalog;
    private final IntFunction<Optional<Path>> dumpPrograms;
    private final LocalShards localShards;

    /** @param dumpPrograms finds the folder of a pg_dump and a pg_restore that can read a server of the given version */
    public ClusterJobs(DatabaseUrl catalog, IntFunction<Optional<Path>> dumpPrograms, LocalShards localShards) {
        this.catalog = catalog;
        this.dumpPrograms = dumpPrograms;
        this.localShards = localShards;
    }

    public ClusterJobs(DatabaseUrl catalog, IntFunction<Optional<Path>> dumpPrograms) {
        this(catalog, dumpPrograms, LocalShards.NONE);
    }

    void run(Job job, Consumer<String> progress) {
        switch (job.kind()) {
            case "add_shard" -> changeShard(job, () -> add(job, progress));
            case "remove_shard" -> changeShard(job, new RemoveShard(catalog, job, progress)::run);
            case "add_replica", "set_shard_url", "repair_shard" -> ServerJobs.run(catalog, job, progress);
            case "rebalance" -> new Rebalance(catalog, job, progress).run();
            case "check" -> new Check(catalog, progress).run(job);
            case "restore_point" -> RestorePoint.run(catalog, job, progress);
            case "check_schema" -> {
                try (AdminSession home = AdminSession.open(catalog, 0)) {
                    SchemaSurvey.run(catalog, home);
                }
            }
            default ->
                throw SqlError.refusal(
                        "run a job of kind " + job.kind(),
                        "This version doesn't know it.",
                        "Run the same version of Drover on every router.");
        }
    }

    private void add(Job job, Consumer<String> progress) {
        String url = job.arguments().get("url");
        ShardAddress address = url == null
                ? localShards.create(job.argument("name"))
                : DatabaseUrl.parse(url).address();
        new AddShard(catalog, address, job, () -> SchemaDump.of(catalog, dumpPrograms), progress).run();
    }

    /** A local server lasts only as long as it is a shard. */
    private void changeShard(Job job, Runnable change) {
        try {
            change.run();
        } finally {
            try (AdminSession home = AdminSession.open(catalog, 0)) {
                if (!home.isTrue("EXISTS (SELECT FROM drover.shard WHERE name = ?)", job.argument("name"))) {
                    localShards.discard(job.argument("name"));
                }
            }
        }
    }
}
