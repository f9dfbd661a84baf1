package dev.drover.operations.backup;

import dev.drover.operations.SchemaSurvey;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.resource.SqlFile;

/** Carries images of the catalog and of the roles, which hold secrets, from one database to another. */
final class Images {
    static final String STAGED = "(SELECT image FROM pg_temp.staged)";
    private static final String LOGINS = "SELECT rolname, verifier FROM drover.login JOIN pg_roles r ON r.oid = role";

    private Images() {}

    /** Only a superuser can read the passwords of roles that don't log in through routers. */
    static String roles(AdminSession home) {
        String others = home.isTrue("has_table_privilege('pg_authid', 'SELECT')")
                ? " UNION ALL SELECT rolname, rolpassword FROM pg_authid WHERE rolpassword <> '' AND oid NOT IN (SELECT role FROM drover.login)"
                : "";
        return home.value(
                """
                SELECT (%s
                )::jsonb || jsonb_build_object('logins', ARRAY(SELECT rolname FROM (%s) l ORDER BY 1),
                    'passwords', (SELECT coalesce(jsonb_object_agg(rolname, verifier), '{}') FROM (%s) p))""".formatted(SqlFile.read(SchemaSurvey.class, "describe-roles.sql"), LOGINS, LOGINS + others));
    }

    /** Makes it {@link #STAGED} for the session. */
    static void stage(AdminSession session, String image) {
        session.script("CREATE TEMP TABLE IF NOT EXISTS staged (image json); DELETE FROM pg_temp.staged");
        session.insertUnseen("pg_temp.staged", image);
    }

    /** Creates the staged image's roles that the server lacks, and gives all their passwords, in the open transaction. */
    static void restoreRoles(AdminSession session) {
        session.execute(SqlFile.read(Images.class, "fit-roles.sql"));
        session.script(SqlFile.read(SchemaSurvey.class, "copy-roles.sql"));
        session.script(SqlFile.read(Images.class, "finish-roles.sql"));
    }
}
