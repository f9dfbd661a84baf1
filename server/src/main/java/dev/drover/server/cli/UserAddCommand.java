package dev.drover.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.sql.Quote;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.ScramVerifier;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "add",
        description = {
            "Create a role on every shard, or set the password of one that exists, so that it can log in.",
            "The password comes from DROVER_NEW_PASSWORD, else from a prompt or the first line of standard input."
        },
        footer = {"%nExample:", "  drover user add app"})
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class UserAddCommand implements Callable<Integer> {
    private static final int MAX_NAME_BYTES = 63;

    @Parameters(paramLabel = "NAME", description = "The role's exact name.")
    String name;

    @Mixin
    RouterOption router;

    @Mixin
    Output output;

    @Override
    public Integer call() throws IOException {
        if (name.isEmpty() || name.getBytes(UTF_8).length > MAX_NAME_BYTES) {
            throw invalid("a role's name must have 1 to " + MAX_NAME_BYTES + " bytes");
        }
        try (AdminSession session = router.connect()) {
            String password = password();
            if (password == null || password.isEmpty()) {
                throw invalid("the password is empty")
                        .with(SqlError.HINT, "Type one, pipe it in, or set DROVER_NEW_PASSWORD.");
            }
            List<String> canLogIn = session.column("SELECT rolcanlogin::text FROM pg_roles WHERE rolname = ?", name);
            boolean created = canLogIn.isEmpty();
            // Only the verifier is sent, so no server's log can hold the password.
            session.script((created ? "CREATE" : "ALTER") + " ROLE " + Quote.identifier(name)
                    + (canLogIn.contains("true") ? "" : " LOGIN") + " PASSWORD "
                    + Quote.literal(ScramVerifier.of(password).format()));
            output.result(
                    Map.of("user", name, "created", created),
                    (created ? "Created role " : "Set the password of role ") + name + " on every shard.");
        }
        return ExitCode.OK;
    }

    private @Nullable String password() throws IOException {
        String given = System.getenv("DROVER_NEW_PASSWORD");
        if (given != null) {
            return given;
        }
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8.newDecoder()));
        if (!Terminal.givesInput()) {
            String line = input.readLine();
            return line == null ? null : line.replaceFirst("^\uFEFF", "");
        }
        Thread restoreEcho = new Thread(() -> Terminal.echo(true));
        Runtime.getRuntime().addShutdownHook(restoreEcho);
        Terminal.echo(false);
        output.progress("Password for " + name + ":");
        String typed = input.readLine();
        output.progress("Again:");
        if (!Objects.equals(typed, input.readLine())) {
            throw invalid("the passwords differ");
        }
        return typed;
    }

    private static SqlError invalid(String message) {
        return SqlError.of(SqlState.INVALID_PARAMETER_VALUE, message);
    }
}
