package dev.drover.operations.advice;

import dev.drover.planner.SqlError;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.resource.SqlFile;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Reads a database's statistics, and works out the advice. */
public final class Adviser {
    private static final int SHOWN = 10;
    private static final int KEYS_SHOWN = 5;
    private static final int KEYS_REHEARSED = 20;

    private record Counters(
            double seconds,
            long transactions,
            long rowsWritten,
            long walBytes,
            long bytes,
            int connections,
            int active,
            int maxConnections) {}

    private record Rated(Candidate candidate, Advice.Key key) {
        /** The share of the data that it spreads, and of the work that it keeps on one shard. */
        double score() {
            return key.dataShare()
                    * (1 - Objects.requireNonNullElse(key.largestKeyShare(), 0.0))
                    * (key.oneShardShare() == null ? key.tables().size() : 0.01 + key.oneShardShare());
        }
    }

    private final AdminSession database;
    private final Map<Integer, Table> tables = new LinkedHashMap<>();
    private final List<String> caveats = new ArrayList<>();

    private Adviser(AdminSession database) {
        this.database = database;
    }

    /** The rates are those of the period, which it waits for. */
    public static Advice advise(AdminSession database, Duration period) throws InterruptedException {
        database.script("SET default_transaction_read_only = on; SET lock_timeout = '5s'; RESET search_path");
        List<String> searchPath = database.column("SELECT unnest(current_schemas(false))");
        database.script("SET search_path = pg_catalog, pg_temp");
        return new Adviser(database).advise(period, searchPath);
    }

    private Advice advise(Duration period, List<String> searchPath) throws InterruptedException {
        Advice.Figures figures = measure(period);
        database.jsonColumn(Table.class, SqlFile.read(Adviser.class, "tables.sql"))
                .forEach(table -> tables.put(table.oid(), table));
        List<Advice.Statement> statements = statements();
        List<Rated> keys = Candidate.all(tables).stream()
                .sorted(Comparator.comparingLong(this::bytesOf).reversed())
                .limit(KEYS_REHEARSED)
                .map(candidate -> rate(candidate, statements, searchPath))
                .sorted(Comparator.comparingDouble(Rated::score).reversed())
                .limit(KEYS_SHOWN)
                .toList();
        if (keys.stream().anyMatch(rated -> rated.key.largestKeyShare() == null)) {
            caveats.add(
                    "Some tables have no statistics that this role can read, so their skew is unknown. Run ANALYZE.");
        }
        List<String> findings = new ArrayList<>(Alternatives.of(figures, tables.values(), statements));
        findings.addAll(caveats);
        return new Advice(
                figures,
                tables.values().stream()
                        .filter(table -> table.viewDefinition() == null)
                        .limit(SHOWN)
                        .map(table -> new Advice.TableSize(
                                table.sql(), table.bytes(), table.rows(), table.inserts() + table.changes()))
                        .toList(),
                statements.stream().limit(SHOWN).toList(),
                findings,
                keys.stream().map(Rated::key).toList(),
                keys.isEmpty() ? List.of() : Preparation.of(tables, keys.getFirst().candidate));
    }

    private Advice.Figures measure(Duration period) throws InterruptedException {
        String sql = SqlFile.read(Adviser.class, "counters.sql");
        Counters first = database.jsonColumn(Counters.class, sql).getFirst();
        Thread.sleep(period);
        Counters last = database.jsonColumn(Counters.class, sql).getFirst();
        double seconds = last.seconds - first.seconds;
        return new Advice.Figures(
                last.bytes,
                (last.transactions - first.transactions) / seconds,
                (last.rowsWritten - first.rowsWritten) / seconds,
                (last.walBytes - first.walBytes) / seconds,
                last.connections,
                last.active,
                last.maxConnections);
    }

    private List<Advice.Statement> statements() {
        List<String> schema = database.column(
                "SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'pg_stat_statements'");
        if (schema.isEmpty()) {
            caveats.add("Keys are ranked by data alone. To rank them by work, add pg_stat_statements to"
                    + " shared_preload_libraries, run CREATE EXTENSION pg_stat_statements, and let traffic run.");
            return List.of();
        }
        if (!database.isTrue("pg_has_role('pg_read_all_stats', 'USAGE')")) {
            caveats.add("Only this role's own statements were counted. Grant it pg_read_all_stats to count all.");
        }
        try {
            return database.jsonColumn(
                    Advice.Statement.class,
                    SqlFile.read(Adviser.class, "statements.sql").replace("EXTENSION_SCHEMA", schema.getFirst()));
        } catch (SqlError e) {
            caveats.add("Keys are ranked by data alone: " + e.getMessage() + ".");
            return List.of();
        }
    }

    private Rated rate(Candidate candidate, List<Advice.Statement> statements, List<String> searchPath) {
        Rehearsal rehearsal = new Rehearsal(tables, candidate, searchPath);
        double all = statements.stream().mapToDouble(Advice.Statement::share).sum();
        double oneShard = statements.stream()
                .filter(statement -> rehearsal.staysOnOneShard(statement.query()))
                .mapToDouble(Advice.Statement::share)
                .sum();
        Table.Field inLargest = candidate.columns().values().iterator().next();
        Long distinct = inLargest.distinct();
        long totalBytes = tables.values().stream().mapToLong(Table::bytes).sum();
        return new Rated(
                candidate,
                new Advice.Key(
                        candidate.named().name(),
                        tablesOf(candidate).stream().map(Table::sql).toList(),
                        (double) bytesOf(candidate) / Math.max(totalBytes, 1),
                        candidate.distinct(),
                        distinct == null
                                ? null
                                : Objects.requireNonNullElse(inLargest.topShare(), 1.0 / Math.max(distinct, 1)),
                        all > 0 ? oneShard / all : null));
    }

    private List<Table> tablesOf(Candidate candidate) {
        return tables.values().stream()
                .filter(table -> candidate.columns().containsKey(table.oid()))
                .toList();
    }

    private long bytesOf(Candidate candidate) {
        return tablesOf(candidate).stream().mapToLong(Table::bytes).sum();
    }
}
