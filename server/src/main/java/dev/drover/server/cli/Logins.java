package dev.drover.server.cli;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.HostList;
import dev.drover.router.login.ShardAddress;
import java.util.Map;
import java.util.Optional;
import org.postgresql.jdbcurlresolver.PgPassParser;

/** Completes a URL from where psql would: the PG variables and the password file. */
final class Logins {
    private Logins() {}

    static Optional<DatabaseUrl> fromEnvironment(String variable) {
        return Optional.ofNullable(System.getenv(variable))
                .filter(text -> !text.isBlank())
                .map(variable.equals("DROVER_CATALOG") ? Logins::parseHosts : Logins::parse);
    }

    static DatabaseUrl parse(String url) {
        return DatabaseUrl.parse(url, System.getenv());
    }

    static DatabaseUrl parseHosts(String url) {
        return HostList.parse(url, System.getenv());
    }

    static DatabaseUrl complete(DatabaseUrl url) {
        Map<String, String> environment = System.getenv();
        ShardAddress address = url.address();
        String user = url.user() != null ? url.user() : environment.getOrDefault("PGUSER", url.role());
        String password = url.password() != null ? url.password() : environment.get("PGPASSWORD");
        if (password == null || password.isEmpty()) {
            // The driver would look in the account's home folder, where libpq looks in $HOME.
            if (!environment.containsKey("PGPASSFILE") && environment.containsKey("HOME")) {
                System.setProperty("org.postgresql.pgpassfile", environment.get("HOME") + "/.pgpass");
            }
            password = PgPassParser.getPassword(
                    address.host(), Integer.toString(address.port()), address.database(), user);
        }
        if (password == null) {
            throw SqlError.of(SqlState.INVALID_PASSWORD, "there is no password for role " + user + " at " + address)
                    .with(SqlError.HINT, "Set PGPASSWORD, add a line to ~/.pgpass, or put the password in the URL.");
        }
        return new DatabaseUrl(address, user, password, url.guide());
    }
}
