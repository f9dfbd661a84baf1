package dev.drover.server.postgres;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A folder of PostgreSQL's server programs, and their major version. */
public record PostgresBinaries(Path folder, int major) {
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
        if (!holdsServer(folder)) {
            throw new IOException(folder + " doesn't hold the programs postgres and initdb."
                    + " Name the bin folder of a PostgreSQL server installation.");
        }
        Path server = folder.resolve("postgres").toRealPath();
        String version = Programs.output(server.toString(), "--version");
        Matcher major = VERSION.matcher(version);
        if (!major.find()) {
            throw new IOException(server + " gives no PostgreSQL version: " + version);
        }
        return new PostgresBinaries(folder.toRealPath(), Integer.parseInt(major.group(1)));
    }

    /** The working installations on the search path and in the usual places, newest first. */
    public static List<PostgresBinaries> installed() throws IOException {
        List<Path> folders = new ArrayList<>(Programs.searchPath().toList());
        for (String root : PACKAGE_ROOTS) {
            if (Files.isReadable(Path.of(root))) {
                try (Stream<Path> versions = Files.list(Path.of(root))) {
                    versions.sorted().forEach(version -> folders.add(version.resolve("bin")));
                }
            }
        }
        return folders.stream()
                .filter(PostgresBinaries::holdsServer)
                .flatMap(PostgresBinaries::ifWorking)
                .distinct()
                .sorted(Comparator.comparingInt(PostgresBinaries::major).reversed())
                .toList();
    }

    public Path program(String name) {
        return folder.resolve(name);
    }

    private static boolean holdsServer(Path folder) {
        return Files.isExecutable(folder.resolve("postgres")) && Files.isExecutable(folder.resolve("initdb"));
    }

    private static Stream<PostgresBinaries> ifWorking(Path folder) {
        try {
            return Stream.of(at(folder));
        } catch (IOException broken) {
            return Stream.empty();
        }
    }
}
