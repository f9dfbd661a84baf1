package dev.drover.server.dev;

import dev.drover.server.postgres.Account;
import dev.drover.server.postgres.PostgresBinaries;
import dev.drover.server.postgres.PostgresServer;
import dev.drover.server.postgres.Programs;
import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** PostgreSQL for a machine that has none: the io.zonky.test.postgres build, fetched by Maven and unpacked once. */
public final class FetchedPostgres {
    static final int MAJOR = 18;

    private static final String VERSION = MAJOR + ".6.0";

    private FetchedPostgres() {}

    /** Root's home is closed to the account that runs PostgreSQL, so root's copy goes to the system's cache. */
    static Path defaultCache() {
        if (Account.isRoot()) {
            return Path.of("/var/cache/drover");
        }
        String home = System.getenv().getOrDefault("HOME", System.getProperty("user.home"));
        return Path.of(System.getenv().getOrDefault("XDG_CACHE_HOME", home + "/.cache"), "drover");
    }

    public static PostgresBinaries in(Path cache, String maven, Consumer<String> progress) throws IOException {
        Path home = cache.resolve("postgresql-" + VERSION);
        if (!Files.exists(home)) {
            progress.accept("Fetching PostgreSQL " + VERSION + " into " + home);
            Path work = Files.createTempDirectory(Files.createDirectories(cache), "fetch-");
            try {
                Path unpacked = unpack(download(maven, work), work);
                Programs.output("chmod", "a+rx", cache.toString());
                Programs.output("chmod", "-R", "a+rX,go-w", unpacked.toString());
                Files.move(unpacked, home);
            } finally {
                PostgresServer.deleteTree(work);
            }
        }
        return PostgresBinaries.at(home.resolve("bin"));
    }

    private static Path download(String maven, Path work) throws IOException {
        String artifact = "embedded-postgres-binaries-" + platform();
        Programs.output(
                maven,
                "--quiet",
                "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy",
                "-Dartifact=io.zonky.test.postgres:" + artifact + ":" + VERSION,
                "-DoutputDirectory=" + work.toAbsolutePath());
        return work.resolve(artifact + "-" + VERSION + ".jar");
    }

    private static Path unpack(Path jar, Path work) throws IOException {
        Path archive = work.resolve("postgres.txz");
        try (FileSystem contents = FileSystems.newFileSystem(jar);
                Stream<Path> files = Files.list(contents.getPath("/"))) {
            Files.copy(
                    files.filter(file -> file.toString().endsWith(".txz"))
                            .findFirst()
                            .orElseThrow(() -> new IOException(jar + " holds no PostgreSQL")),
                    archive);
        }
        Path unpacked = Files.createDirectory(work.resolve("unpacked"));
        Programs.output(
                "tar",
                "--no-same-owner",
                "-xJf",
                archive.toAbsolutePath().toString(),
                "-C",
                unpacked.toAbsolutePath().toString());
        return unpacked;
    }

    private static String platform() {
        String system = System.getProperty("os.name").startsWith("Mac") ? "darwin" : "linux";
        return system + (System.getProperty("os.arch").equals("aarch64") ? "-arm64v8" : "-amd64");
    }
}
