package dev.drover.server.cli;

import dev.drover.planner.SqlError;
import dev.drover.router.login.DatabaseUrl;
import java.util.function.Function;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.TypeConversionException;

/** The root of the command tree. */
@Command(
        name = "drover",
        description = "Sharding for stock PostgreSQL.",
        synopsisSubcommandLabel = "COMMAND",
        subcommands = {
            DevCommand.class,
            InitCommand.class,
            ServeCommand.class,
            StatusCommand.class,
            LocateCommand.class,
            DroverCommand.User.class,
            DroverCommand.Shard.class,
            ReplicaCommand.class,
            MoveCommand.class,
            MovesCommand.class,
            RangeCommand.class,
            RebalanceCommand.class,
            DroverCommand.Tenant.class,
            TopCommand.class,
            CheckCommand.class,
            DroverCommand.Schema.class,
            BackupCommand.class,
            RestoreCommand.class,
            AdviseCommand.class,
            ShadowCommand.class,
            UninstallCommand.class,
            CompletionCommand.class
        },
        footer = "%nExit status: 0 done, 1 failed, 2 wrong usage.")
public final class DroverCommand {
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
                ShardSetCommand.class,
                ShardWeightCommand.class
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

    public static CommandLine commandLine() {
        CommandLine root = new CommandLine(new DroverCommand());
        root.getCommandSpec()
                .version("drover " + DroverCommand.class.getPackage().getImplementationVersion());
        return root
                // A key or a name may start with @.
                .setExpandAtFiles(false)
                .setCaseInsensitiveEnumValuesAllowed(true)
                .registerConverter(DatabaseUrl.class, text -> url(text, DatabaseUrl::parse))
                .setParameterExceptionHandler((mistake, arguments) -> Failures.wrongUsage(mistake))
                .setExecutionExceptionHandler((failure, command, parsed) -> Failures.failed(failure, command));
    }

    static DatabaseUrl url(String text, Function<String, DatabaseUrl> parser) {
        try {
            return parser.apply(text);
        } catch (SqlError e) {
            throw new TypeConversionException(e.getMessage() + ". " + e.fields().getOrDefault(SqlError.HINT, ""));
        }
    }
}
