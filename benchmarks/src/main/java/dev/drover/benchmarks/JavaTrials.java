package dev.drover.benchmarks;

import dev.drover.benchmarks.JavaWork.Kind;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.resource.SqlFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The router inside a Java application, beside ShardingSphere-JDBC on the same two servers and pgjdbc on one. */
final class JavaTrials {
    private static final String TABLE = "CREATE TABLE wallets (id bigint PRIMARY KEY, balance bigint NOT NULL)";
    private static final String ROWS =
            "INSERT INTO wallets SELECT n, -n FROM generate_series(1, " + JavaWork.ROWS + ") n";
    private static final String SPHERE_DATABASE = "shardingsphere";
    private static final Duration RUN_LENGTH = Duration.ofMillis(1500);
    private static final int JPA_THREADS = 16;
    private static final int WARM_UPS_AT_FULL_LOAD = 3;

    /** In the order of the report's columns. */
    enum Library {
        PGJDBC("pgjdbc"),
        SHARDINGSPHERE("ShardingSphere"),
        DROVER("Drover");

        private final String title;

        Library(String title) {
            this.title = title;
        }

        @Override
        public String toString() {
            return title;
        }
    }

    private final Turns turns;
    private final Map<Library, JavaClient> clients;

    private JavaTrials(Turns turns, Map<Library, JavaClient> clients) {
        this.turns = turns;
        this.clients = clients;
    }

    static void run(Turns turns) throws IOException, SQLException, InterruptedException {
        DatabaseUrl plain = turns.servers().url(Target.POSTGRES);
        DatabaseUrl home = turns.servers().home();
        script(plain, TABLE, ROWS, "VACUUM ANALYZE wallets");
        script(
                turns.servers().url(Target.DROVER),
                TABLE,
                "SELECT create_distributed_table('wallets', 'id')",
                ROWS,
                "VACUUM ANALYZE wallets");
        Path yaml = Files.createTempFile("drover-benchmark-", ".yaml");
        try (JavaClient pgjdbc = new JavaClient(jdbcUrl("postgresql", plain));
                JavaClient sphere =
                        new JavaClient(setUpShardingSphere(turns.servers().shards(), yaml));
                JavaClient drover = new JavaClient(jdbcUrl("drover", home))) {
            JavaTrials trials = new JavaTrials(
                    turns, Map.of(Library.PGJDBC, pgjdbc, Library.SHARDINGSPHERE, sphere, Library.DROVER, drover));
            trials.compare("keyed select", Kind.SELECT, JavaClient.POOL_SIZE, 16);
            trials.compare("keyed select", Kind.SELECT, 1, 3);
            trials.compare("JPA find in a transaction", Kind.FIND, JPA_THREADS, 10);
            trials.compare("JPA save", Kind.SAVE, JPA_THREADS, 6);
        } finally {
            Files.delete(yaml);
        }
    }

    /**
     * Every library gets the same warm-up, most of it on one thread, which leaves the JVM's compiler some processor.
     * ShardingSphere needs half a minute to reach its speed. A run is shorter than one of pgbench's, since there are many.
     */
    private void compare(String work, Kind kind, int threads, int warmUps)
            throws IOException, SQLException, InterruptedException {
        String title = work + ", " + threads + (threads == 1 ? " thread" : " threads");
        Map<Library, Integer> runs = new EnumMap<>(Library.class);
        Map<Library, List<Double>> figures =
                turns.severalMedians(title, List.of(Library.values()), library -> warmUps, library -> {
                    boolean compiling = runs.merge(library, 1, Integer::sum) <= warmUps - WARM_UPS_AT_FULL_LOAD;
                    JavaClient.Figures run =
                            Objects.requireNonNull(clients.get(library)).run(kind, compiling ? 1 : threads, RUN_LENGTH);
                    return List.of(run.perSecond(), run.cpuMicrosEach());
                });
        Map<Library, Double> rates = Turns.figure(figures, 0);
        Map<Library, Double> cpu = Turns.figure(figures, 1);
        List<String> cells = new ArrayList<>(List.of(title));
        for (Library library : Library.values()) {
            cells.add(Table.whole(rates.get(library)) + " (" + Table.whole(cpu.get(library)) + ")");
        }
        cells.add(Table.ratio(rates.get(Library.DROVER), rates.get(Library.PGJDBC)));
        cells.add(Table.ratio(rates.get(Library.DROVER), rates.get(Library.SHARDINGSPHERE)));
        turns.report()
                .table(
                        "A second (and the application's CPU in µs)",
                        "pgjdbc",
                        "ShardingSphere",
                        "Drover",
                        "Drover / pgjdbc",
                        "Drover / ShardingSphere")
                .add(cells.toArray(String[]::new));
    }

    /** Its tables are in a database of their own on each shard's server, divided by id modulo 2. */
    private static String setUpShardingSphere(List<DatabaseUrl> shards, Path yaml) throws IOException {
        List<String> urls = new ArrayList<>();
        for (DatabaseUrl shard : shards) {
            DatabaseUrl own = shard.at(shard.address().withDatabase(SPHERE_DATABASE));
            script(shard, "CREATE DATABASE " + SPHERE_DATABASE);
            script(own, TABLE, ROWS + " WHERE n % 2 = " + urls.size(), "VACUUM ANALYZE wallets");
            urls.add(jdbcUrl("postgresql", own));
        }
        DatabaseUrl home = shards.getFirst();
        String template = SqlFile.read(JavaTrials.class, "shardingsphere.yaml");
        return Files.writeString(
                        yaml,
                        template.formatted(
                                urls.get(0), urls.get(1), JavaClient.POOL_SIZE, home.role(), home.password()))
                .toString();
    }

    private static void script(DatabaseUrl url, String... statements) {
        try (AdminSession session = AdminSession.open(url, 0)) {
            session.script("RESET search_path");
            List.of(statements).forEach(session::script);
        }
    }

    /** The benchmark's own logins need no escaping. */
    private static String jdbcUrl(String protocol, DatabaseUrl url) {
        return "jdbc:%s://%s/%s?user=%s&password=%s"
                .formatted(protocol, url.address().hostAndPort(), url.address().database(), url.role(), url.password());
    }
}
