package dev.drover.operations;

import dev.drover.planner.SqlError;
import dev.drover.router.login.DatabaseUrl;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.IntFunction;

/** The jobs around moves: adding and removing shards, and planning a rebalance. */
public final class ClusterJobs {
    private final DatabaseUrl catalog;
    private final IntFunction<Optional<Path>> dumpPrograms;

    /** @param dumpPrograms finds the folder of a pg_dump and a pg_restore that can read a server of the given version */
    public ClusterJobs(DatabaseUrl catalog, IntFunction<Optional<Path>> dumpPrograms) {
        this.catalog = catalog;
        this.dumpPrograms = dumpPrograms;
    }

    void run(Job job, Consumer<String> progress) {
        switch (job.kind()) {
            case "add_shard" -> {
                try (AddShard add = new AddShard(catalog, dumpPrograms, job, progress)) {
                    add.run();
                }
            }
            default ->
                throw SqlError.refusal(
                        "run a job of kind " + job.kind(),
                        "This version doesn't know it.",
                        "Run the same version of Drover on every router.");
        }
    }
}
