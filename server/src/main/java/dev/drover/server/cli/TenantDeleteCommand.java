package dev.drover.server.cli;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.AdminSession;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "delete",
        description =
                "Delete one key's rows from all tables of its keyspace in one transaction, with their index"
                        + " entries, the copies that moves keep, and its name in the catalog. It asks first; without a terminal it needs --yes.",
        footer = {
            "%nExamples:",
            "  drover tenant delete --table orders --key 42 --dry-run",
            "  drover tenant delete --table orders --key 42"
        })
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class TenantDeleteCommand extends RouterCommand {
    /** A trigger can answer a deletion with a new row of the key, as an audit trail does. */
    private static final int PASSES = 5;

    private static final String REJOINING =
            "\nThe key gives up its own slots, which ends the rollback window of any move of them or of its hash's slot.";

    @Mixin
    KeyOptions tenant;

    @Option(names = "--dry-run", description = "Only count the rows.")
    boolean dryRun;

    @Mixin
    Question question;

    @Override
    int run(AdminSession session) throws InterruptedException {
        List<KeyTable> tables = KeyTable.of(session, tenant, false);
        List<Map<String, @Nullable Object>> counts = tables.stream()
                .map(table -> table.withCount(session.number("SELECT count(*) FROM " + table.source())))
                .toList();
        String found = Output.table("Rows of key " + Output.printable(tenant.key), counts);
        if (!dryRun) {
            question.insist(found + "They will be deleted for good." + (hasOwnSlots(session) ? REJOINING : ""));
            counts = delete(session, tables);
        }
        output.result(
                Map.of("dry_run", dryRun, "tables", counts),
                dryRun ? found + "\nNothing was changed." : Output.table("Deleted", counts));
        return ExitCode.OK;
    }

    private boolean hasOwnSlots(AdminSession session) {
        return session.isTrue(
                "drover.own_parts((drover.keyspace_of_table(?::regclass)).id, ?) IS NOT NULL",
                tenant.table,
                tenant.key);
    }

    private static List<Long> deleteChildrenFirst(AdminSession session, List<KeyTable> tables) {
        session.script("SET CONSTRAINTS ALL DEFERRED");
        List<Long> counts = new ArrayList<>();
        for (KeyTable table : tables.reversed()) {
            counts.add(session.use(connection -> {
                try (Statement statement = connection.createStatement()) {
                    return statement.executeLargeUpdate("DELETE FROM " + table.source());
                }
            }));
        }
        return counts.reversed();
    }

    private List<Map<String, @Nullable Object>> delete(AdminSession session, List<KeyTable> tables)
            throws InterruptedException {
        List<String> atOnce = session.column(
                "SELECT sql FROM drover.key_deletion(?::regclass, ?) sql WHERE sql IS NOT NULL",
                tenant.table,
                tenant.key);
        long[] deleted = new long[tables.size()];
        // Triggers find their tables as they do for the application. These statements qualify all of their own names.
        session.script("BEGIN; SET LOCAL search_path TO DEFAULT");
        for (int pass = 1; ; pass++) {
            List<Long> counts = atOnce.isEmpty()
                    ? deleteChildrenFirst(session, tables)
                    : session.column(atOnce.getFirst()).stream()
                            .map(Long::valueOf)
                            .toList();
            for (int i = 0; i < deleted.length; i++) {
                deleted[i] += counts.get(i);
            }
            List<String> left = tables.stream()
                    .filter(table -> session.isTrue("EXISTS (SELECT FROM " + table.source() + ")"))
                    .map(KeyTable::relation)
                    .toList();
            if (left.isEmpty()) {
                break;
            } else if (pass == PASSES) {
                throw SqlError.of(
                                SqlState.OBJECT_IN_USE,
                                "nothing was deleted, because rows of the key keep appearing in "
                                        + String.join(", ", left))
                        .with(SqlError.HINT, "Stop the key's writers, and any trigger that keeps or remakes its rows.");
            }
        }
        long job = session.number("SELECT drover.forget_key(?::pg_catalog.regclass, ?)", tenant.table, tenant.key);
        session.script("COMMIT");
        JobWatch.follow(session, job, output);
        return IntStream.range(0, deleted.length)
                .mapToObj(i -> tables.get(i).withCount(deleted[i]))
                .toList();
    }
}
