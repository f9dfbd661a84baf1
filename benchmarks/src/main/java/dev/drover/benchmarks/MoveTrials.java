package dev.drover.benchmarks;

import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ShardAddress;
import dev.drover.server.dev.DevCluster;
import dev.drover.server.postgres.PostgresServer;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/** Moves between two shards of their own, so that one known process runs each. */
final class MoveTrials {
    private static final String JAVA_OPTIONS = "-Xmx128m";
    private static final int MOST_ROWS = Integer.getInteger("drover.moveRows", 10_000_000);
    private static final int WRITTEN_ROWS = 10_000;
    private static final int WRITERS = 4;
    private static final long THINK_NANOS = 2_000_000;
    private static final int POLL_MILLIS = 20;
    private static final String COLUMNS = " (id bigint PRIMARY KEY, n int, body text)";
    private static final String SECOND_HALF = "2048-4095";

    private final Turns turns;
    private final DatabaseUrl first;
    private final DatabaseUrl second;
    private final AdminSession home;

    private MoveTrials(Turns turns, DatabaseUrl first, AdminSession home) {
        this.turns = turns;
        this.first = first;
        this.home = home;
        int port = (int) home.number("SELECT port FROM drover.shards WHERE name = 's2'");
        second = first.at(
                new ShardAddress(PostgresServer.HOST, port, first.address().database()));
    }

    static void run(Turns turns) throws IOException, SQLException, InterruptedException {
        Path folder = Files.createTempDirectory("drover-benchmark-");
        try (DevCluster cluster = new DevCluster(folder, step -> {})) {
            DatabaseUrl catalog = cluster.start(turns.servers().tools().postgres(), Optional.of(2));
            try (AdminSession home = AdminSession.open(catalog, 0)) {
                MoveTrials trials = new MoveTrials(turns, catalog, home);
                trials.slowestWrite();
                trials.copy(MOST_ROWS / 10);
                trials.copy(MOST_ROWS);
            }
        } finally {
            PostgresServer.deleteTree(folder);
        }
    }

    /** The first of each kind of round warms the router up, and doesn't count. */
    private void slowestWrite() throws IOException, SQLException, InterruptedException {
        try (Service router = Service.router(first, "")) {
            router.awaitLogin();
            load(router, "written", WRITTEN_ROWS);
            List<String> keys;
            try (AdminSession shard = AdminSession.open(second, 0)) {
                keys = shard.column("SELECT id FROM public.written");
            }
            List<Double> still = new ArrayList<>();
            List<Double> moving = new ArrayList<>();
            for (int round = 0; round <= turns.rounds(); round++) {
                String to = round % 2 == 0 ? "s1" : "s2";
                still.add(slowest(router, keys, () -> Thread.sleep(turns.seconds() * 500L)));
                moving.add(slowest(router, keys, () -> await(start("written", to, false), "state = 'done'")));
                System.err.printf(
                        Locale.ROOT,
                        "slowest write: %.1f ms, and %.1f ms in a move%n",
                        still.getLast(),
                        moving.getLast());
            }
            still.removeFirst();
            moving.removeFirst();
            report("slowest write with no move, median", "%.1f ms", Turns.median(still));
            report("slowest write to a moving key, median of the moves", "%.1f ms", Turns.median(moving));
            report("slowest write to a moving key, in any of the moves", "%.1f ms", Collections.max(moving));
        }
    }

    private static double slowest(Service router, List<String> keys, Turns.Work meanwhile)
            throws IOException, SQLException, InterruptedException {
        AtomicBoolean over = new AtomicBoolean();
        List<CompletableFuture<Long>> writers = Stream.generate(() -> AdminSession.open(router.url(), 0))
                .limit(WRITERS)
                .map(client ->
                        CompletableFuture.supplyAsync(() -> write(client, keys, over), Thread.ofPlatform()::start))
                .toList();
        try {
            meanwhile.run();
        } finally {
            over.set(true);
        }
        return writers.stream().mapToLong(CompletableFuture::join).max().orElseThrow() / 1e6;
    }

    /** A connection's first write also opens one to the shard, and isn't timed. */
    private static long write(AdminSession client, List<String> keys, AtomicBoolean over) {
        try (client) {
            long slowest = 0;
            for (boolean timed = false; !over.get(); timed = true) {
                long key = Long.parseLong(keys.get(ThreadLocalRandom.current().nextInt(keys.size())));
                long start = System.nanoTime();
                client.execute("UPDATE public.written SET n = n + 1 WHERE id = ?", key);
                slowest = timed ? Math.max(slowest, System.nanoTime() - start) : 0;
                LockSupport.parkNanos(THINK_NANOS);
            }
            return slowest;
        }
    }

    /** The step is timed whole, with its publications, subscriptions, slot and ANALYZE. */
    private void copy(int rows) throws IOException, SQLException, InterruptedException {
        String table = "rows_" + rows;
        String title = String.format(Locale.ROOT, "%,d rows: ", rows);
        System.err.println("Moving " + title + "...");
        try (Service router = Service.router(first, JAVA_OPTIONS)) {
            router.awaitLogin();
            load(router, table, rows);
            double pipe = pipe(table);
            long move = start(table, "s1", true);
            await(move, "step = 'copying'");
            double copy = Turns.millis(() -> await(move, "step <> 'copying'"));
            double rest = Turns.millis(() -> await(move, "state = 'serving'"));
            report(title + "COPY TO piped into COPY FROM, in binary", "%.1f s", pipe / 1000);
            report(title + "the move's copy", "%.1f s", copy / 1000);
            report(title + "its rate / the pipe's", "%.2f", pipe / copy);
            report(title + "catching up, verifying and cutting over", "%.1f s", rest / 1000);
            report(title + "peak resident, with " + JAVA_OPTIONS, "%s", router.peakResident());
        }
    }

    /** About that many rows, all on s2. */
    private void load(Service router, String table, int rows) {
        try (AdminSession client = AdminSession.open(router.url(), 0);
                AdminSession shard = AdminSession.open(second, 0)) {
            client.script("CREATE TABLE public." + table + COLUMNS);
            client.script(
                    "SELECT drover.create_distributed_table('public." + table + "', 'id', colocate_with => 'none')");
            shard.script("SET session_replication_role = replica");
            shard.execute(
                    "INSERT INTO public." + table + " SELECT id, id % 1000, 'a line of text that belongs to row ' || id"
                            + " FROM (SELECT generate_series(1, ?::bigint)) g (id) WHERE drover.slot_of(id) >= 2048",
                    2L * rows);
            shard.script("VACUUM (ANALYZE) public." + table);
            shard.script("CHECKPOINT");
        }
    }

    private double pipe(String table) throws IOException, SQLException, InterruptedException {
        home.script("CREATE TABLE public.piped" + COLUMNS);
        double millis = Turns.millis(() -> {
            for (Process psql : ProcessBuilder.startPipeline(List.of(
                    psql(second, "COPY " + table + " TO STDOUT (FORMAT binary)"),
                    psql(first, "COPY piped FROM STDIN (FORMAT binary)")))) {
                if (psql.waitFor() != 0) {
                    throw new IOException("the pipe failed");
                }
            }
        });
        home.script("DROP TABLE public.piped");
        home.script("CHECKPOINT");
        return millis;
    }

    private ProcessBuilder psql(DatabaseUrl url, String command) {
        return turns.servers()
                .tools()
                .client("psql", url, List.of("-Xq", "--command=" + command))
                .redirectError(Redirect.INHERIT);
    }

    private long start(String table, String to, boolean hold) {
        return home.number(
                "SELECT drover.move_slots(?::regclass, ?, ?, rollback_window => '0', hold_cleanup => ?)",
                "public." + table,
                SECOND_HALF,
                to,
                hold);
    }

    private void await(long move, String condition) throws IOException, InterruptedException {
        String row = " FROM drover.moves WHERE id = " + move;
        while (!home.isTrue("(SELECT " + condition + " OR state = 'failed'" + row + ")")) {
            Thread.sleep(POLL_MILLIS);
        }
        if (home.isTrue("(SELECT state = 'failed'" + row + ")")) {
            throw new IOException(home.value("SELECT concat_ws(' ', message, error_detail)" + row));
        }
    }

    private void report(String title, String format, Object figure) {
        turns.report().table("Moves", "Drover").add(title, String.format(Locale.ROOT, format, figure));
    }
}
