package dev.drover.server.cli;

import dev.drover.planner.SqlError;
import dev.drover.router.login.DatabaseUrl;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.TypeConversionException;

/** The root of the command tree. */
@Command(
        name = "drover",
        description = "Sharding for stock PostgreSQL.",
        synopsisSubcommandLabel = "COMMAND",
        footer = {
            "%nTo try it: drover dev --demo. Each command takes --help.",
            "Exit status: 0 done, 1 failed, 2 wrong usage."
        })
public final class DroverCommand {
    private static final List<Class<?>> COMMANDS = List.of(
            DevCommand.class,
            InitCommand.class,
            ServeCommand.class,
            StatusCommand.class,
            LocateCommand.class,
            User.class,
            Shard.class,
            ReplicaCommand.class,
            MoveCommand.class,
            MovesCommand.class,
            RangeCommand.class,
            RebalanceCommand.class,
            Tenant.class,
            TopCommand.class,
            CheckCommand.class,
            Schema.class,
            BackupCommand.class,
            RestoreCommand.class,
            AdviseCommand.class,
            ShadowCommand.class,
            UninstallCommand.class,
            CompletionCommand.class);

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            scope = ScopeType.INHERIT,
            description = "Show this help.")
    boolean help;

    @Option(names = "--version", versionHelp = true, description = "Show the version.")
    boolean version;

    @Command(name = "user", description = "Let roles log in through routers.", subcommands = UserAddCommand.class)
    static final class User {}

    @Command(
            name = "shard",
            description = "Change the set of shards, and their servers.",
            subcommands = {
                ShardAddCommand.class,
                ShardDrainCommand.class,
                ShardRemoveCommand.class,
                ShardSetUrlCommand.class,
                ShardRepairCommand.class,
                ShardSetCommand.class
            })
    static final class Shard {}

    @Command(
            name = "tenant",
            description = "Act on one key.",
            subcommands = {
                TenantSplitCommand.class,
                TenantRejoinCommand.class,
                TenantLimitCommand.class,
                TenantExportCommand.class,
                TenantDeleteCommand.class
            })
    static final class Tenant {}

    @Command(
            name = "schema",
            description = "Check that the shards have one schema, and fill new columns.",
            subcommands = {SchemaCheckCommand.class, BackfillCommand.class})
    static final class Schema {}

    private DroverCommand() {}

    /** Reading every command's options would take longer than most commands run, so it holds what the arguments need. */
    public static CommandLine commandLine(String... arguments) {
        CommandLine root = new CommandLine(new DroverCommand());
        if (Stream.of(arguments).allMatch(argument -> argument.startsWith("-"))) {
            COMMANDS.forEach(type -> root.addSubcommand(summary(type.getAnnotation(Command.class))));
        } else {
            COMMANDS.stream()
                    .filter(type -> type != CompletionCommand.class
                            && type.getAnnotation(Command.class).name().equals(arguments[0]))
                    .findFirst()
                    .<List<Class<?>>>map(List::of)
                    .orElse(COMMANDS)
                    .forEach(root::addSubcommand);
        }
        root.getCommandSpec()
                .version("drover " + DroverCommand.class.getPackage().getImplementationVersion());
        return root
                // A key or a name may start with @.
                .setExpandAtFiles(false)
                .setCaseInsensitiveEnumValuesAllowed(true)
                .registerConverter(DatabaseUrl.class, text -> url(text, Logins::parse))
                .setParameterExceptionHandler((mistake, words) -> Failures.wrongUsage(mistake))
                .setExecutionExceptionHandler((failure, command, parsed) -> Failures.failed(failure, command));
    }

    private static CommandSpec summary(Command command) {
        CommandSpec summary = CommandSpec.create().name(command.name());
        summary.usageMessage().description(command.description()[0].split("(?<=\\.) (?=[A-Z])", 2)[0]);
        return summary;
    }

    static DatabaseUrl url(String text, Function<String, DatabaseUrl> parser) {
        try {
            return parser.apply(text);
        } catch (SqlError e) {
            throw new TypeConversionException(e.getMessage() + ". " + e.fields().getOrDefault(SqlError.HINT, ""));
        }
    }
}
