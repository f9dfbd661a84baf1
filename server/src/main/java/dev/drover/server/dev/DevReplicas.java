package dev.drover.server.dev;

import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ShardAddress;
import dev.drover.server.postgres.PostgresBinaries;
import dev.drover.server.postgres.PostgresServer;
import dev.drover.server.postgres.Standby;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** A dev cluster's standbys. They are copied anew at each start, so none can have fallen too far behind. */
final class DevReplicas implements AutoCloseable {
    /** There are no replication slots, which would keep WAL for ever once a standby is gone. */
    static final Map<String, String> SETTINGS = Map.of("wal_keep_size", "1GB", "hot_standby_feedback", "on");

    private static final String PREFIX = "replica";

    private final Map<String, List<Standby>> standbys = new LinkedHashMap<>();

    /** Before the shard's server starts. A replica that was promoted in the last run has the shard's latest rows. */
    static void adoptPromoted(Path shardFolder) throws IOException {
        for (Path replica : folders(shardFolder)) {
            if (Standby.promotedTo(replica) > Standby.promotedTo(shardFolder)) {
                PostgresServer.deleteTree(shardFolder.resolve("data.deposed"));
                if (Files.exists(shardFolder.resolve("data"))) {
                    Files.move(shardFolder.resolve("data"), shardFolder.resolve("data.deposed"));
                }
                Files.move(replica.resolve("data"), shardFolder.resolve("data"));
            }
        }
        for (Path replica : folders(shardFolder)) {
            PostgresServer.deleteTree(replica);
        }
    }

    static List<Path> folders(Path shardFolder) throws IOException {
        try (Stream<Path> files = Files.list(Files.createDirectories(shardFolder))) {
            return files.filter(file -> file.getFileName().toString().startsWith(PREFIX))
                    .toList();
        }
    }

    /** While the shard's server isn't running. */
    void copy(PostgresBinaries postgres, String shard, Path shardFolder, int count, String role, String password)
            throws IOException {
        for (int number = 1; number <= count; number++) {
            standbys.computeIfAbsent(shard, absent -> new ArrayList<>())
                    .add(new Standby(postgres, shardFolder, shardFolder.resolve(PREFIX + number), role, password));
        }
    }

    /** Once the shard has joined the cluster. */
    void start(DatabaseUrl home, String shard, ShardAddress primary, Consumer<String> progress) throws IOException {
        for (Standby standby : standbys.getOrDefault(shard, List.of())) {
            ShardAddress address = new ShardAddress(primary.host(), PostgresServer.freePort(), primary.database());
            standby.start(address.port(), primary.port(), SETTINGS);
            try (AdminSession catalog = AdminSession.open(home, 0)) {
                catalog.execute(
                        "INSERT INTO drover.replica SELECT id, host, ?, database, sslmode FROM drover.shard WHERE name = ?",
                        address.port(),
                        shard);
            }
            progress.accept(shard + " replica: " + address);
        }
    }

    void stop(String shard) throws IOException {
        for (Standby standby : standbys.getOrDefault(shard, List.of())) {
            standby.close();
        }
    }

    @Override
    public void close() throws IOException {
        for (String shard : standbys.keySet()) {
            stop(shard);
        }
    }
}
