package dev.drover.server.cli;

import dev.drover.operations.JobRunner;
import dev.drover.operations.Uninstall;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.Installer;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.server.log.LogFormat;
import dev.drover.server.log.Logs;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.slf4j.event.Level;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "uninstall",
        description = "Make the home shard plain PostgreSQL again, with all its data, while the application uses it."
                + " First drain the other shards and stop the routers.",
        footer = {"%nExample:", "  drover uninstall --catalog postgresql://admin@db1/shop --dry-run"})
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class UninstallCommand implements Callable<Integer> {
    @Mixin
    CatalogOption catalog;

    @Option(names = "--dry-run", description = "Change nothing; check that it is possible.")
    boolean dryRun;

    @Mixin
    Question question;

    @Mixin
    Output output;

    @Override
    public Integer call() throws InterruptedException {
        DatabaseUrl url = catalog.login(Optional.empty());
        try (AdminSession home = AdminSession.open(url, 0)) {
            Installer.requireFormat(home);
            Uninstall.check(home);
            List<String> others = home.column("SELECT name FROM drover.shards WHERE NOT is_home ORDER BY id");
            String consequence = url + " would lose schema drover and Drover's triggers, and keep all of its data."
                    + (others.isEmpty() ? "" : " These shards would be removed: " + String.join(", ", others) + ".");
            if (!dryRun) {
                question.require(consequence);
                remove(url, home, others);
                Uninstall.run(home, output::step);
            }
            output.result(
                    Map.of("catalog", url.toString(), "dry_run", dryRun, "removed_shards", others),
                    dryRun ? consequence + " Nothing was changed." : url + " is plain PostgreSQL again.");
        }
        return ExitCode.OK;
    }

    /** No router is left to run the jobs, so this process does. */
    private void remove(DatabaseUrl url, AdminSession home, List<String> shards) throws InterruptedException {
        if (shards.isEmpty()) {
            return;
        }
        Logs.configure(LogFormat.TEXT, Level.WARN);
        JobRunner runner = JobRunner.start(url, major -> Optional.empty());
        try (runner) {
            for (String shard : shards) {
                ShardRemoveCommand.remove(home, shard, output);
            }
        }
    }
}
