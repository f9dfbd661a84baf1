package dev.drover.server.cli;

import dev.drover.operations.backup.Archive;
import dev.drover.operations.backup.Restore;
import dev.drover.operations.check.Problem;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ShardAddress;
import java.io.IOException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

@Command(
        name = "restore",
        description = "Make a new cluster from a backup, in empty databases. Without --from, make one of databases that"
                + " have been recovered to one restore point.",
        subcommands = {RestoreShardCommand.class, RestoreCatalogCommand.class},
        footer = {
            "%nExample:",
            "  drover restore --from /backups --shard s1=postgresql://admin@new1/shop \\",
            "    --shard s2=postgresql://new2/shop"
        })
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class RestoreCommand implements Callable<Integer> {
    @Spec
    CommandSpec command;

    @Option(names = "--from", paramLabel = "DIR", description = "A backup, or a folder of them for its newest.")
    @Nullable
    Path from;

    @Option(
            names = "--shard",
            paramLabel = "NAME=URL",
            description = "Where each shard goes. The first one's login must work on all, and becomes the admin's.")
    Map<String, DatabaseUrl> shards = new LinkedHashMap<>();

    @Mixin
    BackupOptions.Decryption decryption;

    @Mixin
    BackupOptions.Programs programs;

    @Mixin
    Output output;

    @Override
    public Integer call() throws IOException {
        if (shards.isEmpty()) {
            throw new ParameterException(command.commandLine(), "say where each shard goes with --shard NAME=URL");
        }
        DatabaseUrl login = Logins.complete(shards.values().iterator().next());
        Map<String, ShardAddress> addresses = new LinkedHashMap<>();
        shards.forEach((name, url) -> addresses.put(name, url.address()));
        Archive archive = from == null ? null : Archive.open(from, decryption.command);
        DatabaseUrl home = archive != null
                ? login.at(addresses.getOrDefault(
                        archive.manifest().shards().getFirst().name(), login.address()))
                : addresses.entrySet().stream()
                        .filter(shard -> isHome(shard.getKey(), login.at(shard.getValue())))
                        .map(shard -> login.at(shard.getValue()))
                        .findFirst()
                        .orElse(login);
        Restore restore = new Restore(home, addresses, output::step);
        List<Problem> problems = archive != null ? restore.from(archive, programs.finder()) : restore.recovered();
        return report(
                output,
                "Restored the cluster. Start routers with --catalog "
                        + home.toString().replace("://", "://" + Objects.requireNonNull(home.user()) + "@"),
                problems);
    }

    /** Whether the database is a copy of a home shard of that name. */
    static boolean isHome(String name, DatabaseUrl url) {
        try (AdminSession database = AdminSession.open(url, 0)) {
            return database.isTrue("to_regclass('drover.cluster') IS NOT NULL")
                    && database.isTrue("(SELECT name = ? FROM drover.this_shard)", name);
        }
    }

    static int report(Output output, String headline, List<Problem> problems) {
        output.result(
                Map.of("clean", CheckCommand.isClean(problems), "problems", problems),
                headline + "\n" + CheckCommand.describe(problems));
        return CheckCommand.exitStatus(problems);
    }
}
