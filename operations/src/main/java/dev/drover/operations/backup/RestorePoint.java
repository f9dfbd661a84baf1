package dev.drover.operations.backup;

import dev.drover.operations.Job;
import dev.drover.operations.Member;
import dev.drover.operations.Sessions;
import dev.drover.operations.rows.Cut;
import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.sql.Quote;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** The job behind {@code drover.create_restore_point}: one name in every shard's WAL, at the moment of a cut. */
public final class RestorePoint {
    private static final String MAKE = """
            SELECT json_build_object('shard', name, 'lsn', lsn, 'wal_file', pg_walfile_name(lsn))
            FROM drover.this_shard, pg_create_restore_point(?) lsn""";

    private RestorePoint() {}

    /** Unlike other jobs it can't be repeated, since recovery would stop at the first attempt's point. */
    public static void run(DatabaseUrl catalog, Job job, Consumer<String> progress) {
        String name = job.argument("name");
        if (job.step() != null) {
            throw interrupted(name);
        }
        try (AdminSession home = AdminSession.open(catalog, 0);
                Sessions sessions = new Sessions(Member.all(catalog, home))) {
            sessions.members().forEach(member -> requireRight(sessions.on(member.id()), member));
            progress.accept("Marking the WAL of each shard");
            List<String> points = new ArrayList<>();
            List<Member> marked;
            try (Cut cut = Cut.take(catalog, Cut.Locks.NONE, shard -> points.add(shard.value(MAKE, name)))) {
                cut.letSchemaChange();
                marked = cut.members();
            }
            if (points.size() != marked.size()) {
                throw interrupted(name);
            }
            // A commit that is durable flushes the point too.
            marked.forEach(member -> sessions.on(member.id())
                    .script("SELECT drover.commit_durably(), pg_logical_emit_message(true, 'drover', '')"));
            home.execute("""
                    INSERT INTO drover.restore_point (job_id, name, shard, lsn, wal_file)
                    SELECT ?, ?, shard, lsn, wal_file FROM json_populate_recordset(NULL::drover.restore_point, ?::json)""", job.id(), name, "[" + String.join(",", points) + "]");
        }
    }

    private static void requireRight(AdminSession shard, Member member) {
        if (!shard.isTrue("has_function_privilege('pg_create_restore_point(text)', 'EXECUTE')")) {
            throw SqlError.of(
                            SqlState.INSUFFICIENT_PRIVILEGE,
                            "the admin may not make restore points on shard " + member.name())
                    .with(
                            SqlError.HINT,
                            "As a superuser, run GRANT EXECUTE ON FUNCTION pg_create_restore_point TO "
                                    + Quote.identifier(member.url().role()) + " in each shard's database.");
        }
    }

    private static SqlError interrupted(String name) {
        return SqlError.of(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, "restore point \"" + name + "\" was interrupted")
                .with(SqlError.HINT, "Don't recover to it. Make one of another name.");
    }
}
