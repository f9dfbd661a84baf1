package dev.drover.server.dev;

import dev.drover.operations.LocalShards;
import dev.drover.operations.ServerCheck;
import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.Installer;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ShardAddress;
import dev.drover.server.postgres.PostgresBinaries;
import dev.drover.server.postgres.PostgresServer;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Local PostgreSQL servers that form a cluster. Each step of starting can be repeated, so a start cut short is harmless. */
public final class DevCluster implements LocalShards, AutoCloseable {
    public static final int DEFAULT_SHARDS = 3;
    public static final int MAX_SHARDS = 64;
    public static final int MAX_REPLICAS = 4;

    private static final String SUPERUSER = "postgres";
    private static final String DATABASE = "postgres";

    private final DevFolder folder;
    private final Consumer<String> progress;
    private final SequencedMap<String, PostgresServer> servers = new LinkedHashMap<>();
    private final DevReplicas replicas = new DevReplicas();
    private @Nullable PostgresBinaries programs;
    private boolean closed;

    public DevCluster(Path dir, Consumer<String> progress) throws IOException {
        this.folder = new DevFolder(dir);
        this.progress = progress;
    }

    /** The programs in the folder given, else the newest installed that can read the data, else fetched ones. */
    public PostgresBinaries findPostgres(@Nullable Path given) throws IOException {
        Optional<Integer> dataMajor = folder.major();
        PostgresBinaries found;
        if (given != null) {
            found = PostgresBinaries.at(given);
        } else {
            Optional<PostgresBinaries> installed = PostgresBinaries.installed().stream()
                    .filter(programs -> dataMajor.isPresent()
                            ? programs.major() == dataMajor.get()
                            : ServerCheck.supports(programs.major()))
                    .findFirst();
            if (installed.isEmpty() && dataMajor.orElse(FetchedPostgres.MAJOR) != FetchedPostgres.MAJOR) {
                throw otherVersion(dataMajor.orElseThrow());
            }
            found = installed.isPresent()
                    ? installed.get()
                    : FetchedPostgres.in(
                            FetchedPostgres.defaultCache(), System.getProperty("drover.maven", "mvn"), progress);
        }
        if (!ServerCheck.supports(found.major())) {
            throw new IOException(found.folder() + " holds PostgreSQL " + found.major() + ", and Drover runs on "
                    + ServerCheck.OLDEST_VERSION + " to " + ServerCheck.NEWEST_VERSION + ".");
        }
        if (dataMajor.orElse(found.major()) != found.major()) {
            throw otherVersion(dataMajor.orElseThrow());
        }
        return found;
    }

    /** Starts the shards, making whatever is missing, and returns the home shard's URL. */
    public DatabaseUrl start(PostgresBinaries postgres, Optional<Integer> shardCount) throws IOException {
        return start(postgres, shardCount, 0);
    }

    /** The same, with so many standbys of each shard. */
    public DatabaseUrl start(PostgresBinaries postgres, Optional<Integer> shardCount, int replicaCount)
            throws IOException {
        programs = postgres;
        List<String> names = folder.shardNames(shardCount, DEFAULT_SHARDS);
        String password = folder.password();
        progress.accept("PostgreSQL " + postgres.major() + " from " + postgres.folder() + ", data in " + folder);
        createNew(postgres, names, password);
        Map<String, ShardAddress> shards = new LinkedHashMap<>();
        for (String name : names) {
            ShardAddress address = startServer(postgres, name, password, replicaCount);
            shards.put(name, address);
            progress.accept(name + ": " + address);
        }
        DatabaseUrl home =
                new DatabaseUrl(Objects.requireNonNull(shards.get(Installer.HOME_NAME)), SUPERUSER, password);
        enrol(home, shards, folder.isComplete());
        folder.saveNames(names);
        startReplicas(home, shards);
        return home;
    }

    /** initdb is most of a first start, and uses one core. */
    private synchronized void createNew(PostgresBinaries postgres, List<String> names, String password)
            throws IOException {
        List<Callable<String>> creations = new ArrayList<>();
        for (String name : names) {
            PostgresServer server = new PostgresServer(postgres, folder.shard(name));
            if (!closed && !server.hasData() && folder.port(name).isEmpty()) {
                creations.add(() -> {
                    server.create(SUPERUSER, password);
                    return name;
                });
            }
        }
        try (ExecutorService threads =
                Executors.newFixedThreadPool(Runtime.getRuntime().availableProcessors() + 1)) {
            for (Future<String> created : threads.invokeAll(creations)) {
                created.get();
            }
        } catch (ExecutionException e) {
            throw new IOException(Objects.requireNonNull(e.getCause()).getMessage(), e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("stopped while starting");
        }
    }

    private synchronized void startReplicas(DatabaseUrl home, Map<String, ShardAddress> shards) throws IOException {
        for (Map.Entry<String, ShardAddress> shard :
                closed ? Set.<Map.Entry<String, ShardAddress>>of() : shards.entrySet()) {
            replicas.start(home, shard.getKey(), shard.getValue(), progress);
        }
    }

    @Override
    public synchronized ShardAddress create(String name) {
        try {
            if (servers.containsKey(name)) {
                return new ShardAddress(PostgresServer.HOST, folder.port(name).orElseThrow(), DATABASE);
            } else if (servers.size() >= MAX_SHARDS) {
                throw new IOException("drover dev runs at most " + MAX_SHARDS + " servers");
            }
            ShardAddress address = startServer(Objects.requireNonNull(programs), name, folder.password(), 0);
            folder.saveNames(servers.keySet());
            progress.accept(name + ": " + address);
            return address;
        } catch (IOException e) {
            throw SqlError.of(SqlState.IO_ERROR, "could not start a server for " + name + ": " + e.getMessage());
        }
    }

    @Override
    public synchronized void discard(String name) {
        PostgresServer server = closed ? null : servers.remove(name);
        if (server == null) {
            return;
        }
        try {
            replicas.stop(name);
            server.close();
            folder.saveNames(servers.keySet());
            PostgresServer.deleteTree(folder.shard(name));
        } catch (IOException e) {
            throw SqlError.of(SqlState.IO_ERROR, "could not delete " + folder.shard(name) + ": " + e.getMessage());
        }
    }

    /** Shuts one shard's server down, as tests of outages do. */
    public synchronized void stop(String shard) throws IOException {
        server(shard).close();
    }

    public synchronized void restart(String shard) throws IOException {
        server(shard).start(folder.port(shard).orElseThrow(), Map.of());
    }

    private PostgresServer server(String shard) {
        PostgresServer server = servers.get(shard);
        if (server == null) {
            throw new IllegalArgumentException("there is no shard " + shard + "; there are " + servers.keySet());
        }
        return server;
    }

    @Override
    public synchronized void close() throws IOException {
        closed = true;
        for (PostgresServer server : servers.reversed().values()) {
            server.close();
        }
        replicas.close();
        folder.close();
    }

    private synchronized ShardAddress startServer(
            PostgresBinaries postgres, String name, String password, int replicaCount) throws IOException {
        if (closed) {
            throw new IOException("stopped while starting");
        }
        PostgresServer server = new PostgresServer(postgres, folder.shard(name));
        server.awaitEarlierRun();
        for (Path replica : DevReplicas.folders(folder.shard(name))) {
            new PostgresServer(postgres, replica).awaitEarlierRun();
        }
        DevReplicas.adoptPromoted(folder.shard(name));
        Optional<Integer> savedPort = folder.port(name);
        if (!server.hasData() && savedPort.isPresent()) {
            throw new IOException("the data of shard " + name + " is missing from " + folder.shard(name)
                    + ". Put it back, or delete " + folder + " to start afresh.");
        }
        if (!server.hasData()) {
            server.create(SUPERUSER, password);
        }
        replicas.copy(postgres, name, folder.shard(name), replicaCount, SUPERUSER, password);
        int port = savedPort.filter(PostgresServer::isFree).orElse(PostgresServer.freePort());
        folder.savePort(name, port);
        servers.put(name, server);
        server.start(port, replicaCount > 0 ? DevReplicas.SETTINGS : Map.of());
        return new ShardAddress(PostgresServer.HOST, port, DATABASE);
    }

    /** In a complete cluster, a server that is no shard belongs to a job that will add it. */
    private static void enrol(DatabaseUrl home, Map<String, ShardAddress> shards, boolean complete) {
        boolean isNew = !Installer.isInstalled(home);
        if (isNew) {
            Installer.install(home, Installer.HOME_NAME);
        }
        try (AdminSession catalog = AdminSession.open(home, 0)) {
            catalog.execute("DELETE FROM drover.replica WHERE host = ?", PostgresServer.HOST);
            shards.forEach((name, address) -> {
                // Another program may have taken a shard's port since the last run.
                if (catalog.column("UPDATE drover.shard SET port = ? WHERE name = ? RETURNING id", address.port(), name)
                                .isEmpty()
                        && (isNew || !complete)) {
                    if (Installer.isInstalled(home.at(address))) {
                        try (AdminSession unfinished = AdminSession.open(home.at(address), 0)) {
                            Installer.removeFrom(unfinished);
                        }
                    }
                    Installer.addShard(home, name, address);
                }
            });
        }
    }

    private IOException otherVersion(int major) {
        return new IOException("the data in " + folder + " is PostgreSQL " + major
                + "'s. Name that version's programs with --pg-bin, or choose another --dir.");
    }
}
