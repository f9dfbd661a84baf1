package dev.drover.server.cli;

import dev.drover.router.catalog.AdminSession;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;

@Command(
        name = "status",
        description = "Show the shards and their health, slots, tables, routers and commits in doubt.",
        footer = {"%nExample:", "  drover status --url postgresql://admin@localhost:6432/shop"})
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class StatusCommand implements Callable<Integer> {
    /** Longer than a probe takes to give up on a shard. */
    private static final Duration HEALTH_WAIT = Duration.ofSeconds(15);

    private static final Duration POLL = Duration.ofMillis(50);

    private record Section(String key, String title, String query) {}

    private static final List<Section> SECTIONS = List.of(
            new Section("shards", "Shards", """
                    SELECT name, host, port, database, is_home, health, version, slots,
                        id IN (TABLE drover.drained_shard) AS drained, problem
                    FROM drover.shard_status ORDER BY id"""),
            new Section("primaries", "Primaries", """
                    SELECT shard, state, timeline, failovers, date_trunc('second', changed_at) AS changed_at,
                        failover_hold, connection_budget
                    FROM drover.primaries ORDER BY id"""),
            new Section("replicas", "Replicas", """
                    SELECT shard, host, port, state, lag_bytes, lag_seconds, problem FROM drover.replicas
                    ORDER BY shard, host, port"""),
            new Section("slots", "Slots", """
                    SELECT keyspace, first_slot, last_slot, shard FROM drover.slots ORDER BY keyspace_id, first_slot"""),
            new Section("tables", "Tables", """
                    SELECT %s AS table_name, kind, key_column, keyspace FROM drover.tables
                    ORDER BY keyspace_id, 1""".formatted(TableNames.SHOWN)),
            new Section("routers", "Routers", """
                    SELECT id, address, date_trunc('second', started_at) AS started_at, epoch, is_current
                    FROM drover.routers r ORDER BY r.started_at"""),
            new Section("in_doubt", "Transactions in doubt", "SELECT * FROM drover.in_doubt ORDER BY prepared_at"));

    @Mixin
    RouterOption router;

    @Mixin
    Output output;

    @Override
    public Integer call() throws InterruptedException {
        Map<String, Object> status = new LinkedHashMap<>();
        StringJoiner text = new StringJoiner("\n");
        try (AdminSession session = router.connect()) {
            refreshHealth(session);
            for (Section section : SECTIONS) {
                List<Map<String, @Nullable Object>> rows = Rows.read(session, section.query());
                status.put(section.key(), rows);
                text.add(Output.table(section.title(), rows));
            }
        }
        output.result(status, text.toString());
        return ExitCode.OK;
    }

    private void refreshHealth(AdminSession session) throws InterruptedException {
        String asked = session.value("SELECT drover.request_health_check()");
        long deadline = System.nanoTime() + HEALTH_WAIT.toNanos();
        while (session.isTrue(
                "EXISTS (SELECT FROM drover.shard_status WHERE (checked_at >= ?::timestamptz) IS NOT TRUE)", asked)) {
            if (System.nanoTime() - deadline > 0) {
                output.progress("warning: no router checked the shards in time, so their health may be out of date");
                return;
            }
            Thread.sleep(POLL);
        }
    }
}
