package dev.drover.server.cli;

import dev.drover.operations.backup.Rebuild;
import dev.drover.router.login.DatabaseUrl;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "catalog",
        description =
                "Rebuild a lost or outdated catalog from the other shards, which must all be up. The home shard may"
                        + " even be an empty database.",
        footer = {
            "%nExample:",
            "  drover restore catalog --catalog postgresql://admin@db1/shop \\",
            "    --from-shard postgresql://db2/shop"
        })
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class RestoreCatalogCommand implements Callable<Integer> {
    @Option(
            names = "--from-shard",
            paramLabel = "URL",
            description = "Any other shard. Default: those that the catalog still names.")
    @Nullable
    DatabaseUrl shard;

    @Mixin
    CatalogOption catalog;

    @Mixin
    BackupOptions.Programs programs;

    @Mixin
    Question question;

    @Mixin
    Output output;

    @Override
    public Integer call() {
        DatabaseUrl home = catalog.login(Optional.empty());
        question.insist("The catalog at " + home + " would be replaced, and unfinished moves and jobs would end.");
        return RestoreCommand.report(
                output,
                "Rebuilt the catalog at " + home + ".",
                new Rebuild(home, programs.finder(), output::step)
                        .run(shard == null ? null : shard.address(), List.of()));
    }
}
