package dev.drover.operations.move;

import dev.drover.operations.rows.Pages;
import dev.drover.operations.rows.Rows;
import dev.drover.planner.SqlError;
import dev.drover.planner.sql.Quote;
import dev.drover.router.catalog.AdminSession;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.Set;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;
import org.postgresql.copy.CopyOut;

/**
 * Copies the rows as they are when the forward stream's slot is made. Each run of pages is a transaction of its own in
 * that snapshot, so no table stays locked; and a worker holds one buffer, or one row if that is larger.
 */
final class Copier {
    private static final int MOST_WORKERS = 4;
    private static final int BUFFER_BYTES = 64 << 10;
    private static final Set<String> SNAPSHOT_GONE = Set.of("42704", "22023", "55000");

    private final Run run;
    private final Progress progress;
    private final Map<Rows, Pages> tables = new LinkedHashMap<>();

    private record Part(Rows rows, Pages.Run pages) {}

    private record Copied(long rows, long bytes) {}

    Copier(Run run, Progress progress) {
        this.run = run;
        this.progress = progress;
    }

    /** The slot is temporary until the copy is whole, so it can't outlive a runner that dies. */
    void copy() {
        Stream stream = run.forward();
        Properties replication = new Properties();
        replication.putAll(
                Map.of("replication", "database", "preferQueryMode", "simple", "assumeMinServerVersion", "15"));
        AdminSession exporter = run.sessions().open(run.source().id(), 0, replication);
        List<String> snapshot = new ArrayList<>();
        run.afterOlderTransactions(
                run.source(), () -> snapshot.add(exporter.use(connection -> createSlot(connection, stream.newSlot()))));
        run.reach(PausePoint.SNAPSHOT_TAKEN);
        for (Rows rows : run.source().movingRows()) {
            tables.put(rows, Pages.of(run.source().session(), rows.table()));
        }
        long bytes = tables.values().stream().mapToLong(Pages::bytes).sum();
        progress.beginCopy(bytes);
        inParallel(workers(bytes), snapshot.getFirst());
        // If the slot has gone with its session, this fails as a lost connection, which is tried again.
        exporter.script("IDENTIFY_SYSTEM");
        stream.keepNewSlot();
        exporter.script("DROP_REPLICATION_SLOT " + stream.newSlot());
        exporter.close();
        progress.endCopy();
        tables.keySet().forEach(rows -> run.target().session().script("ANALYZE (SKIP_LOCKED) " + rows.table()));
    }

    private static String createSlot(Connection connection, String slot) throws SQLException {
        try (Statement statement = connection.createStatement();
                ResultSet row = statement.executeQuery(
                        "CREATE_REPLICATION_SLOT " + slot + " TEMPORARY LOGICAL pgoutput (SNAPSHOT 'export')")) {
            row.next();
            return row.getString("snapshot_name");
        }
    }

    private int workers(long bytes) {
        boolean needsOrigin = run.target()
                .session()
                .isTrue(
                        "EXISTS (SELECT FROM drover.other_publications(?))",
                        run.move().keyspaceId());
        return needsOrigin ? 1 : Math.clamp(bytes / (2 * Pages.RUN_BYTES), 1, MOST_WORKERS);
    }

    private void inParallel(int workers, String snapshot) {
        List<Thread> others = new ArrayList<>();
        for (int i = 1; i < workers; i++) {
            others.add(Thread.ofPlatform().name("copy-" + i).daemon().start(() -> {
                try (AdminSession from = run.source().anotherSession();
                        AdminSession to = run.target().anotherSession()) {
                    work(from, to, snapshot);
                } catch (RuntimeException e) {
                    run.sessions().stop(e);
                }
            }));
        }
        work(run.source().session(), run.target().session(), snapshot);
        while (others.stream().anyMatch(Thread::isAlive)) {
            run.sessions().sleep(Duration.ofMillis(2));
        }
        run.sessions().requireRunning();
    }

    private void work(AdminSession from, AdminSession to, String snapshot) {
        byte[] buffer = new byte[BUFFER_BYTES];
        String begin = "BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT " + Quote.literal(snapshot)
                + "; SET LOCAL enable_seqscan = off; SET LOCAL lock_timeout = '500ms'";
        Origin.asReplica(to, run.move(), () -> {
            for (Optional<Part> next = nextPart(); next.isPresent(); next = nextPart()) {
                Part part = next.get();
                Patience.until(run, "a lock on table " + part.rows().table(), millis -> {
                    enterSnapshot(from, begin);
                    to.script("BEGIN");
                    boolean done = Patience.gotLock(() -> {
                        to.execute(
                                "SELECT drover.lock_for_copy(?::regclass)",
                                part.rows().table());
                        Copied copied = from.use(out -> to.use(in -> pipe(out, in, part, buffer)));
                        progress.copied(
                                copied.rows(), copied.bytes(), part.pages().bytes());
                    });
                    to.script(done ? "COMMIT" : "ROLLBACK");
                    from.script("ROLLBACK");
                    return done;
                });
                run.reach(PausePoint.PAGES_COPIED);
                progress.throttle(run.sessions());
            }
        });
    }

    /** A snapshot ends with the session that exported it, and each version has another code for that. */
    private void enterSnapshot(AdminSession from, String begin) {
        try {
            from.script(begin);
        } catch (SqlError e) {
            throw SNAPSHOT_GONE.contains(e.code())
                    ? new Spoilt("its snapshot on shard " + run.source().name() + " was ended")
                    : e;
        }
    }

    private synchronized Optional<Part> nextPart() {
        for (Map.Entry<Rows, Pages> table : tables.entrySet()) {
            Optional<Pages.Run> pages = table.getValue().next(progress.runBytes());
            if (pages.isPresent()) {
                return Optional.of(new Part(table.getKey(), pages.get()));
            }
        }
        return Optional.empty();
    }

    private static Copied pipe(Connection source, Connection target, Part part, byte[] buffer) throws SQLException {
        Rows rows = part.rows();
        String format = rows.binary() ? " (FORMAT binary)" : "";
        CopyIn in = target.unwrap(PGConnection.class)
                .getCopyAPI()
                .copyIn("COPY " + rows.table() + " (" + rows.columns() + ") FROM STDIN" + format);
        try {
            CopyOut out = source.unwrap(PGConnection.class)
                    .getCopyAPI()
                    .copyOut("COPY (SELECT " + rows.columns()
                            + rows.within(part.pages().condition()) + ") TO STDOUT" + format);
            long bytes = 0;
            int filled = 0;
            for (byte[] row = out.readFromCopy(); row != null; row = out.readFromCopy()) {
                bytes += row.length;
                if (filled + row.length > buffer.length) {
                    in.writeToCopy(buffer, 0, filled);
                    filled = 0;
                }
                if (row.length > buffer.length) {
                    in.writeToCopy(row, 0, row.length);
                } else {
                    System.arraycopy(row, 0, buffer, filled, row.length);
                    filled += row.length;
                }
            }
            in.writeToCopy(buffer, 0, filled);
            return new Copied(in.endCopy(), bytes);
        } finally {
            if (in.isActive()) {
                in.cancelCopy();
            }
        }
    }
}
