package dev.drover.operations.advice;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;

/** Whether something simpler than sharding would do. The thresholds are rules of thumb for one large server. */
final class Alternatives {
    private static final long ROOMY_BYTES = 1L << 40;
    private static final double ROOMY_WAL_BYTES_PER_SECOND = 20 << 20;
    private static final double MOSTLY = 0.8;
    private static final double LARGE_TABLE_SHARE = 0.25;
    private static final double MAX_CHANGES_PER_INSERT = 0.1;
    private static final double IN_TIME_ORDER = 0.9;

    private Alternatives() {}

    static List<String> of(Advice.Figures database, Collection<Table> tables, List<Advice.Statement> statements) {
        List<String> findings = new ArrayList<>();
        findings.add(
                database.bytes() < ROOMY_BYTES && database.walBytesPerSecond() < ROOMY_WAL_BYTES_PER_SECOND
                        ? "One server can carry this: it holds under 1 TB, and wrote under 20 MB of WAL a second while"
                                + " measured. Shard it if you expect several times that, or must keep tenants apart."
                        : "It holds over 1 TB or writes over 20 MB of WAL a second. Sharding divides both; replicas don't.");
        double reads = statements.stream()
                .filter(statement -> !statement.writes())
                .mapToDouble(Advice.Statement::share)
                .sum();
        if (reads >= MOSTLY) {
            findings.add("Reads take %.0f%% of the time, so read replicas would take most of the load off this server."
                    .formatted(100 * reads));
        }
        if (database.connections() >= MOSTLY * database.maxConnections()) {
            findings.add("Connections are nearly used up. A pooler, or Drover over this one server, would mend that.");
        }
        long total = tables.stream().mapToLong(Table::bytes).sum();
        for (Table table : tables) {
            if (table.bytes() > 0 && table.bytes() >= LARGE_TABLE_SHARE * total) {
                growsWithTime(table)
                        .ifPresent(column -> findings.add(("%s is %.0f%% of the data, and grows in the order of"
                                        + " %s with few changes. %s and archiving old partitions would bound its size.")
                                .formatted(
                                        table.sql(),
                                        100.0 * table.bytes() / total,
                                        column.sql(),
                                        table.partitioned() ? "Detaching" : "Partitioning it by time")));
            }
        }
        return findings;
    }

    private static Optional<Table.Field> growsWithTime(Table table) {
        return table.columns().stream()
                .filter(column -> table.changes() <= MAX_CHANGES_PER_INSERT * table.inserts())
                .filter(column -> column.typeSql().matches("date|timestamp.*zone"))
                .filter(column -> column.correlation() != null && column.correlation() >= IN_TIME_ORDER)
                .findFirst();
    }
}
