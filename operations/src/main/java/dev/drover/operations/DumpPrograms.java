package dev.drover.operations;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ShardAddress;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.regex.Pattern;

/** A pg_dump and a pg_restore, and the entries of their archives, which read "id; catalog oid KIND schema name owner". */
public record DumpPrograms(Path folder) {
    /** Only a superuser can give a table to a role that has no right yet to create it, so schemas' grants go first. */
    public static final Pattern SCHEMA = Pattern.compile("^\\d+; \\d+ \\d+ (?:SCHEMA - |ACL - SCHEMA )");

    /** Finds those for a version, or fails with the hint. */
    public static DumpPrograms find(IntFunction<Optional<Path>> finder, int major, String work, String hint) {
        return new DumpPrograms(finder.apply(major)
                .orElseThrow(() -> SqlError.of(
                                SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                                work + " needs pg_dump and pg_restore " + major + " or later")
                        .with(SqlError.HINT, hint)));
    }

    /** Matches the entries that an installation of Drover has made or that need a superuser, and those of other kinds. */
    public static Pattern leftOut(AdminSession shard, String otherKinds) {
        return Pattern.compile(("^\\d+; \\d+ \\d+ (?:COMMENT - EXTENSION |%s"
                        + "|(?:ACL )?(?:(?:FUNCTION|PROCEDURE) public|(?:public|pg_catalog) (?:FUNCTION|PROCEDURE)) (?:%s)\\()")
                .formatted(otherKinds, String.join("|", shard.column("SELECT proname FROM drover.unqualified_call"))));
    }

    /** The login goes through the environment, which other users can't read as they can a command line. */
    public ProcessBuilder command(String program, DatabaseUrl login, List<String> arguments) {
        List<String> command = new ArrayList<>(arguments);
        command.addFirst(folder.resolve(program).toString());
        ProcessBuilder builder = new ProcessBuilder(command);
        Map<String, String> environment = builder.environment();
        ShardAddress address = login.address();
        environment.keySet().removeIf(name -> name.startsWith("PG"));
        environment.putAll(Map.of(
                "PGHOST", address.host(),
                "PGPORT", Integer.toString(address.port()),
                "PGDATABASE", address.database(),
                "PGUSER", login.role(),
                "PGSSLMODE", address.sslMode().keyword(),
                "PGCONNECT_TIMEOUT", "10",
                "LANGUAGE", "en"));
        if (login.password() != null) {
            environment.put("PGPASSWORD", login.password());
        }
        if (address.sslRootCert() != null) {
            environment.put("PGSSLROOTCERT", address.sslRootCert());
        }
        return builder;
    }
}
