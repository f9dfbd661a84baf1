package dev.drover.operations.check;

import dev.drover.operations.Member;
import dev.drover.operations.rows.Cut;
import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import java.util.ArrayList;
import java.util.List;

/** Gives one shard another's rows of some reference tables, while their writers wait. */
public final class ReferenceRepair {
    private ReferenceRepair() {}

    /** Changes nothing, and fails, if that would leave rows of the target without their parents. */
    public static void copy(DatabaseUrl catalog, List<String> tables, String from, String to) {
        try (Cut cut = Cut.take(catalog, Cut.Locks.on("EXCLUSIVE", "SELECT unnest(?::text[])", (Object)
                tables.toArray(String[]::new)))) {
            AdminSession target = cut.on(named(cut, to));
            List<String> broken = overwrite(cut.on(named(cut, from)), target, tables);
            if (!broken.isEmpty()) {
                throw SqlError.of(
                        SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                        "rows on shard " + to + " refer to rows that shard " + from + " lacks, by foreign key "
                                + String.join(" and ", broken) + "; change or delete them first");
            }
            target.script("COMMIT");
        }
    }

    /** In the open transactions. Returns the foreign keys that rows of the target break afterwards. */
    public static List<String> overwrite(AdminSession source, AdminSession target, List<String> tables) {
        for (String table : tables) {
            target.script("SET LOCAL session_replication_role = replica");
            List<String> resume = new ArrayList<>(target.column("SELECT drover.suspend_behavior(?::regclass)", table));
            for (String trigger : target.column("""
                    SELECT tgname FROM pg_trigger
                    WHERE tgrelid = ?::regclass AND tgname IN ('drover_reference_guard', 'drover_reference_record')""", table)) {
                target.script("ALTER TABLE " + table + " DISABLE TRIGGER " + trigger);
                resume.add("ALTER TABLE " + table + " ENABLE ALWAYS TRIGGER " + trigger);
            }
            target.script("DELETE FROM ONLY " + table);
            source.copyTo(target, "COPY " + table + " TO STDOUT", "COPY " + table + " FROM STDIN");
            resume.forEach(target::script);
        }
        return target.column(
                "SELECT drover.broken_foreign_keys(?::text[]::regclass[])", (Object) tables.toArray(String[]::new));
    }

    private static Member named(Cut cut, String name) {
        return cut.members().stream()
                .filter(member -> member.name().equals(name))
                .findFirst()
                .orElseThrow();
    }
}
