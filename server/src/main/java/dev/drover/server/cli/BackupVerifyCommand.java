package dev.drover.server.cli;

import dev.drover.operations.backup.Archive;
import dev.drover.operations.backup.Manifest;
import dev.drover.operations.backup.Restore;
import dev.drover.operations.check.Problem;
import dev.drover.server.postgres.PostgresBinaries;
import dev.drover.server.postgres.ScratchServers;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "verify",
        description = "Compare a backup's checksums, restore it to scratch servers on this host, and check those. It"
                + " needs no cluster.",
        footer = {"%nExample:", "  drover backup verify /backups --decrypt 'age -d -i key.txt'"})
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class BackupVerifyCommand implements Callable<Integer> {
    @Parameters(paramLabel = "DIR", description = "A backup, or a folder of them for its newest.")
    Path place;

    @Option(names = "--checksums-only", description = "Restore nothing. This needs no key.")
    boolean checksumsOnly;

    @Option(
            names = "--scratch",
            paramLabel = "DIR",
            description = "Where the servers' data goes meanwhile. Default: the temporary folder.")
    Path scratch = Path.of(System.getProperty("java.io.tmpdir"));

    @Mixin
    BackupOptions.Decryption decryption;

    @Mixin
    BackupOptions.Programs programs;

    @Mixin
    Output output;

    @Override
    public Integer call() throws IOException {
        Archive archive = Archive.open(place, decryption.command);
        Manifest manifest = archive.manifest();
        archive.verify(manifest.files());
        String intact = "Backup " + manifest.name() + " matches its checksums";
        if (checksumsOnly) {
            output.result(Map.of("name", manifest.name(), "restored", false), intact + ".");
            return ExitCode.OK;
        }
        archive.requireReadable();
        output.progress("Starting scratch servers ...");
        try (ScratchServers servers = new ScratchServers(scratch, manifest.admin())) {
            for (Manifest.Shard shard : manifest.shards()) {
                servers.add(shard.name(), postgres(shard.serverVersion()), shard.collation());
            }
            List<Problem> problems = new Restore(servers.firstLogin(), servers.addresses(), output::step)
                    .from(archive, programs.finder());
            output.result(
                    Map.of(
                            "name",
                            manifest.name(),
                            "restored",
                            true,
                            "clean",
                            problems.isEmpty(),
                            "problems",
                            problems),
                    intact + ", and can be restored.\n" + CheckCommand.describe(problems));
            return CheckCommand.exitStatus(problems);
        }
    }

    private PostgresBinaries postgres(int major) throws IOException {
        if (programs.folder != null) {
            return PostgresBinaries.at(programs.folder);
        }
        return PostgresBinaries.installed().stream()
                .filter(installed -> installed.major() >= major)
                .min(Comparator.comparingInt(PostgresBinaries::major))
                .orElseThrow(() -> new IOException("scratch servers need PostgreSQL " + major
                        + " or later. Install it, or name its programs with --pg-bin."));
    }
}
