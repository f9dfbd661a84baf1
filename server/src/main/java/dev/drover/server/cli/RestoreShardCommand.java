package dev.drover.server.cli;

import dev.drover.operations.backup.Archive;
import dev.drover.operations.backup.OneShard;
import dev.drover.operations.backup.Rebuild;
import dev.drover.operations.check.Problem;
import dev.drover.router.login.DatabaseUrl;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
        name = "shard",
        description = "Replace one shard with an older copy: from a backup, or one that its provider has restored. It"
                + " reports what then disagrees with the other shards. The exit status is 1 if some of that remains.",
        footer = {"%nExample:", "  drover restore shard s2 postgresql://admin@new2/shop --from /backups"})
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class RestoreShardCommand implements Callable<Integer> {
    @Spec
    CommandSpec command;

    @Parameters(index = "0", paramLabel = "NAME", description = "The shard.")
    String name;

    @Parameters(
            index = "1",
            paramLabel = "URL",
            description = "The restored database, or with --from an empty one, with the admin's login.")
    DatabaseUrl url;

    @Option(names = "--from", paramLabel = "DIR", description = "A backup, or a folder of them for its newest.")
    @Nullable
    Path from;

    @Option(
            names = "--dry-run",
            description =
                    "Leave the cluster as it is, and report which slots disagree. --from still fills the database.")
    boolean dryRun;

    @Mixin
    BackupOptions.Decryption decryption;

    @Mixin
    BackupOptions.Programs programs;

    @Mixin
    Question question;

    @Mixin
    RouterOption router;

    @Mixin
    CatalogOption catalog;

    @Mixin
    Output output;

    @Override
    public Integer call() throws IOException {
        Consumer<String> progress = output::step;
        Archive archive = from == null ? null : Archive.open(from, decryption.command);
        boolean isHome = (url.user() != null && archive == null)
                ? RestoreCommand.isHome(name, Logins.complete(url))
                : archive != null && archive.shard(name).id() == 0;
        if (isHome && dryRun) {
            throw new ParameterException(
                    command.commandLine(), "the home shard has no dry run, as its catalog must be rebuilt first");
        }
        DatabaseUrl home = isHome ? Logins.complete(url) : BackupCommand.home(router, catalog);
        if (!dryRun) {
            question.insist(
                    "Shard " + name + " would go back in time, and what was written to it since would be lost.");
        }
        OneShard shard = new OneShard(home, name, url.address(), progress);
        List<String> emptyViews = archive == null ? List.of() : shard.load(archive, programs.finder());
        if (dryRun) {
            List<Problem> expected = shard.rejoin(true);
            output.result(
                    Map.of("dry_run", true, "problems", expected),
                    expected.stream()
                                    .map(each -> Output.printable(each.problem() + ": " + each.object() + " on shard "
                                                    + each.shard() + ". " + each.detail())
                                            + "\n")
                                    .collect(Collectors.joining())
                            + "The cluster wasn't changed. To go on, run this without --dry-run and --from.");
            return ExitCode.OK;
        }
        List<Problem> problems =
                isHome ? new Rebuild(home, programs.finder(), progress).run(null, emptyViews) : shard.rejoin(false);
        return RestoreCommand.report(output, "Shard " + name + " is at " + url + " now.", problems);
    }
}
