package dev.drover.operations;

import static java.util.stream.Collectors.joining;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.resource.SqlFile;
import java.util.List;

/** Whether a database, its server's settings and the admin's rights are fit for a shard. It changes nothing. */
public final class ServerCheck {
    public static final int OLDEST_VERSION = 15;
    public static final int NEWEST_VERSION = 18;

    private ServerCheck() {}

    public static List<Finding> of(AdminSession database) {
        int major = major(database);
        if (!supports(major)) {
            return List.of(new Finding(
                    true,
                    "The server runs PostgreSQL " + major + ".",
                    "Use PostgreSQL " + OLDEST_VERSION + " to " + NEWEST_VERSION + ".",
                    false));
        }
        return database.jsonColumn(Finding.class, SqlFile.read(ServerCheck.class, "server-check.sql"));
    }

    /** The owners of tables whose roles the admin lacks. It copies and guards their tables in their name. */
    public static List<Finding> ofOwners(AdminSession database, boolean required) {
        return database.jsonColumn(Finding.class, SqlFile.read(ServerCheck.class, "owners.sql"), required);
    }

    public static int major(AdminSession database) {
        return (int) database.number("SELECT current_setting('server_version_num')::int / 10000");
    }

    public static boolean supports(int major) {
        return major >= OLDEST_VERSION && major <= NEWEST_VERSION;
    }

    /** Fails with every change that the server must have, if there are any. */
    public static void require(String server, List<Finding> findings) {
        String changes = findings.stream()
                .filter(Finding::required)
                .map(Finding::toString)
                .collect(joining("\n"));
        if (!changes.isEmpty()) {
            throw SqlError.of(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, server + " isn't ready to be a shard")
                    .with(SqlError.DETAIL, changes)
                    .with(
                            SqlError.HINT,
                            "Make these changes as a superuser, or in the console of a managed PostgreSQL, and try"
                                    + " again.");
        }
    }
}
