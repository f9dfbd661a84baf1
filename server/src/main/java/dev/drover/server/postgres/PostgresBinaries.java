package dev.drover.server.postgres;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A folder of PostgreSQL's programs, and their major version. */
public record PostgresBinaries(Path folder, int major) {
    private static final List<String> SERVER = List.of("postgres", "initdb");
    private static final List<String> DUMP = List.of("pg_dump", "pg_restore");
    private static final Pattern VERSION = Pattern.compile("\\(PostgreSQL\\) (\\d+)");

    /** Where packages put a folder for each version, off the search path: Debian, Red Hat, Homebrew, Postgres.app. */
    private static final List<String> PACKAGE_ROOTS = List.of(
            "/usr/lib/postgresql",
            "/usr",
            "/usr/local",
            "/opt",
            "/opt/homebrew/opt",
            "/usr/local/opt",
            "/Applications/Postgres.app/Contents/Versions");

    public static PostgresBinaries at(Path folder) throws IOException {
        if (!holds(folder, SERVER)) {
            throw new IOException(folder + " doesn't hold the programs postgres and initdb."
                    + " Name the bin folder of a PostgreSQL server installation.");
        }
        return versioned(folder, SERVER);
    }

    /** The working servers on the search path and in the usual places, newest first. */
    public static List<PostgresBinaries> installed() {
        return working(usualFolders(), SERVER)
                .sorted(Comparator.comparingInt(PostgresBinaries::major).reversed())
                .toList();
    }

    /** The folder of the oldest pg_dump that reads the given version, since its output suits the most servers. */
    public static Optional<Path> dumpPrograms(List<Path> firstChoices, int major) {
        return working(Stream.concat(firstChoices.stream(), usualFolders()), DUMP)
                .filter(programs -> programs.major() >= major)
                .min(Comparator.comparingInt(PostgresBinaries::major))
                .map(PostgresBinaries::folder);
    }

    public Path program(String name) {
        return folder.resolve(name);
    }

    private static Stream<Path> usualFolders() {
        return Stream.concat(
                Programs.searchPath(),
                PACKAGE_ROOTS.stream()
                        .map(root -> new File(root).listFiles())
                        .flatMap(versions -> versions == null ? Stream.<File>empty() : Stream.of(versions))
                        .map(version -> version.toPath().resolve("bin"))
                        .sorted());
    }

    private static Stream<PostgresBinaries> working(Stream<Path> folders, List<String> programs) {
        return folders.filter(folder -> holds(folder, programs)).flatMap(folder -> {
            try {
                return Stream.of(versioned(folder, programs));
            } catch (IOException broken) {
                return Stream.empty();
            }
        });
    }

    private static boolean holds(Path folder, List<String> programs) {
        return programs.stream().allMatch(program -> Files.isExecutable(folder.resolve(program)));
    }

    private static PostgresBinaries versioned(Path folder, List<String> programs) throws IOException {
        Path program = folder.toRealPath().resolve(programs.getFirst());
        String version = Programs.output(program.toString(), "--version");
        Matcher major = VERSION.matcher(version);
        if (!major.find()) {
            throw new IOException(program + " gives no PostgreSQL version: " + version);
        }
        return new PostgresBinaries(folder.toRealPath(), Integer.parseInt(major.group(1)));
    }
}
