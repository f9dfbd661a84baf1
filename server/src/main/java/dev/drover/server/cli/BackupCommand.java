package dev.drover.server.cli;

import dev.drover.operations.backup.Backup;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.failover.Listing;
import dev.drover.router.login.DatabaseUrl;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

@Command(
        name = "backup",
        description = "Dump every shard and the catalog as of one moment, while the cluster runs. It needs the admin's"
                + " login, and reaches the shards directly.",
        subcommands = {BackupVerifyCommand.class, BackupPointCommand.class},
        footer = {"%nExample:", "  drover backup --to /backups --keep 7 --encrypt 'age -R recipients.txt'"})
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class BackupCommand implements Callable<Integer> {
    @Spec
    CommandSpec command;

    @Option(names = "--to", paramLabel = "DIR", description = "A folder of backups, which gets one more.")
    @Nullable
    Path root;

    @Option(names = "--keep", paramLabel = "N", description = "Then remove all but the newest N. Default: keep all.")
    int keep = Integer.MAX_VALUE;

    @Option(
            names = "--encrypt",
            paramLabel = "COMMAND",
            description = "A shell command that each file is piped through.")
    @Nullable
    String encrypt;

    @Mixin
    BackupOptions.Programs programs;

    @Mixin
    RouterOption router;

    @Mixin
    CatalogOption catalog;

    @Mixin
    Output output;

    @Override
    public Integer call() throws IOException {
        if (root == null || keep < 1) {
            throw new ParameterException(
                    command.commandLine(), root == null ? "name a folder with --to" : "--keep must be 1 or more");
        }
        Backup.Result done =
                new Backup(home(router, catalog), programs.finder(), encrypt, output::step).into(root, keep);
        output.result(
                Map.of("folder", done.folder().toString(), "manifest", done.manifest(), "removed", done.removed()),
                "Wrote " + done.folder() + " (" + Output.size(done.manifest().bytes()) + ")."
                        + (done.removed().isEmpty() ? "" : " Removed " + String.join(", ", done.removed()) + "."));
        return ExitCode.OK;
    }

    /** The home shard, as it is named or as a router knows it. */
    static DatabaseUrl home(RouterOption router, CatalogOption catalog) {
        if (catalog.url != null
                || (router.url == null
                        && Logins.fromEnvironment("DROVER_URL").isEmpty()
                        && Logins.fromEnvironment("DROVER_CATALOG").isPresent())) {
            return catalog.login(Optional.empty());
        }
        try (AdminSession session = router.connect()) {
            Listing.Address home = Rows.as(
                            Listing.Address[].class,
                            session,
                            "SELECT host, port, database, sslmode, sslrootcert FROM drover.shard WHERE id = 0")
                    .getFirst();
            return router.login().at(home.reachable());
        }
    }
}
