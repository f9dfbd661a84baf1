package dev.drover.server.cli;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** The router that a command calls. */
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class RouterOption {
    private static final int ANSWER_LIMIT_MILLIS = 120_000;

    @Spec(Spec.Target.MIXEE)
    CommandSpec command;

    @Option(
            names = "--url",
            paramLabel = "URL",
            description = "A router, as postgresql://user@host:6432/database. Default: DROVER_URL.")
    @Nullable
    DatabaseUrl url;

    DatabaseUrl login() {
        return Optional.ofNullable(url)
                .or(() -> Logins.fromEnvironment("DROVER_URL"))
                .map(Logins::complete)
                .orElseThrow(() -> new ParameterException(
                        command.commandLine(),
                        "name a router with --url or DROVER_URL; dev and serve print its URL after \"ready:\""));
    }

    AdminSession connect() {
        AdminSession session = AdminSession.open(login(), ANSWER_LIMIT_MILLIS);
        if (!session.isTrue("to_regnamespace('drover') IS NOT NULL")) {
            session.close();
            throw SqlError.of(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, "this URL leads to PostgreSQL without Drover")
                    .with(SqlError.HINT, "Give the URL that dev or serve prints after \"ready:\".");
        }
        return session;
    }
}
