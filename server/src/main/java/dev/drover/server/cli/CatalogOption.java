package dev.drover.server.cli;

import dev.drover.router.login.DatabaseUrl;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** The home shard, for the commands that reach it without a router. */
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class CatalogOption {
    @Spec(Spec.Target.MIXEE)
    CommandSpec command;

    @Option(
            names = "--catalog",
            paramLabel = "URL",
            converter = Hosts.class,
            description = "The home shard, as postgresql://admin@host:5432/database. The password may come from"
                    + " PGPASSWORD or ~/.pgpass. Default: DROVER_CATALOG.")
    @Nullable
    DatabaseUrl url;

    static final class Hosts implements ITypeConverter<DatabaseUrl> {
        @Override
        public DatabaseUrl convert(String text) {
            return DroverCommand.url(text, Logins::parseHosts);
        }
    }

    DatabaseUrl login(Optional<DatabaseUrl> fromSettings) {
        return Optional.ofNullable(url)
                .or(() -> fromSettings)
                .or(() -> Logins.fromEnvironment("DROVER_CATALOG"))
                .map(Logins::complete)
                .orElseThrow(() -> new ParameterException(
                        command.commandLine(), "name the home shard with --catalog or DROVER_CATALOG"));
    }
}
