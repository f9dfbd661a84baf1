package dev.drover.benchmarks;

import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ShardAddress;
import dev.drover.server.dev.DevCluster;
import dev.drover.server.postgres.PostgresServer;
import dev.drover.server.postgres.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Deque;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentLinkedDeque;

/** Two shards with a router, and one plain PostgreSQL with a PgBouncer. All use SCRAM, and none TLS. */
final class Servers implements AutoCloseable {
    private static final int SHARDS = 2;

    private final Tools tools;
    private final Deque<AutoCloseable> started = new ConcurrentLinkedDeque<>();
    private final Map<Target, DatabaseUrl> urls = new EnumMap<>(Target.class);
    private final Map<Target, Service> proxies = new EnumMap<>(Target.class);
    private final StringBuilder whereabouts = new StringBuilder();
    private Optional<DatabaseUrl> home = Optional.empty();

    Servers(Tools tools) {
        this.tools = tools;
    }

    void start() throws IOException, InterruptedException {
        Path folder = Files.createTempDirectory("drover-benchmark-");
        started.push(() -> PostgresServer.deleteTree(folder));
        DevCluster cluster = own(new DevCluster(folder.resolve("shards"), System.err::println));
        DatabaseUrl catalog = cluster.start(tools.postgres(), Optional.of(SHARDS));
        home = Optional.of(catalog);

        PostgresServer plain = own(new PostgresServer(tools.postgres(), folder.resolve("plain")));
        plain.create(catalog.role(), Objects.requireNonNull(catalog.password()));
        int port = PostgresServer.freePort();
        plain.start(port, Map.of());
        DatabaseUrl direct = catalog.at(
                new ShardAddress(PostgresServer.HOST, port, catalog.address().database()));
        Service pgbouncer = own(Service.pgbouncer(tools.pgbouncer(), direct));
        pgbouncer.awaitLogin();
        Service router = startRouter("");

        urls.putAll(Map.of(Target.POSTGRES, direct, Target.PGBOUNCER, pgbouncer.url(), Target.DROVER, router.url()));
        urls.put(Target.FDW, direct.at(direct.address().withDatabase(ForeignPartitions.DATABASE)));
        proxies.putAll(Map.of(Target.PGBOUNCER, pgbouncer, Target.DROVER, router));
        whereabouts.append("Drover:     %s%nHome shard: %s%nPostgreSQL: %s%nPgBouncer:  %s%n"
                .formatted(router, Service.withLogin(catalog), Service.withLogin(direct), pgbouncer));
    }

    Service startRouter(String javaOptions) throws IOException, InterruptedException {
        Service router = own(Service.router(home(), javaOptions));
        router.awaitLogin();
        return router;
    }

    DatabaseUrl home() {
        return home.orElseThrow();
    }

    /** Direct ways in, the home shard's first. */
    List<DatabaseUrl> shards() {
        try (AdminSession catalog = AdminSession.open(home(), 0)) {
            return catalog.column("SELECT port FROM drover.shards ORDER BY id").stream()
                    .map(port -> home().at(new ShardAddress(
                            PostgresServer.HOST,
                            Integer.parseInt(port),
                            home().address().database())))
                    .toList();
        }
    }

    /** The processor time so far of the process in front of the target's servers, or 0 if it has none. */
    double proxyCpuMicros(Target target) {
        Service proxy = proxies.get(target);
        return proxy == null ? 0 : proxy.cpuMicros();
    }

    Tools tools() {
        return tools;
    }

    DatabaseUrl url(Target target) {
        return Objects.requireNonNull(urls.get(target));
    }

    String whereabouts() {
        return whereabouts.toString();
    }

    String versions() throws IOException {
        try (AdminSession plain = AdminSession.open(url(Target.POSTGRES), 0)) {
            return "PostgreSQL %s, %s (transaction mode, %d connections), Drover on %d shards, Java %d"
                    .formatted(
                            plain.value("SELECT split_part(version(), ' ', 2)"),
                            pgbouncerVersion(),
                            Service.PGBOUNCER_POOL_SIZE,
                            SHARDS,
                            Runtime.version().feature());
        }
    }

    String pgbouncerVersion() throws IOException {
        return Programs.output(tools.pgbouncer().toString(), "--version")
                .lines()
                .findFirst()
                .orElse("PgBouncer");
    }

    @Override
    public void close() {
        for (AutoCloseable server = started.poll(); server != null; server = started.poll()) {
            try {
                server.close();
            } catch (Exception e) {
                System.err.println("error: could not clean up: " + e.getMessage());
            }
        }
    }

    private <T extends AutoCloseable> T own(T server) {
        started.push(server);
        return server;
    }
}
