package dev.drover.server.cli;

import dev.drover.server.postgres.PostgresBinaries;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that the commands around backups share. */
final class BackupOptions {
    private BackupOptions() {}

    static final class Programs {
        @Option(
                names = "--pg-bin",
                paramLabel = "DIR",
                description = "PostgreSQL's programs. Default: those installed.")
        @Nullable
        Path folder;

        IntFunction<Optional<Path>> finder() {
            return major -> PostgresBinaries.dumpPrograms(
                    Optional.ofNullable(folder).stream().toList(), major);
        }
    }

    static final class Decryption {
        @Option(
                names = "--decrypt",
                paramLabel = "COMMAND",
                description = "A shell command that decrypts its standard input. It runs several times for each file.")
        @Nullable
        String command;
    }
}
