package dev.drover.server.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Runs short system commands. */
public final class Programs {
    private Programs() {}

    record Outcome(int status, String output) {}

    static Outcome run(List<String> command) throws IOException {
        Process process = new ProcessBuilder(command)
                .directory(new File("/"))
                .redirectErrorStream(true)
                .start();
        process.getOutputStream().close();
        String output = new String(process.getInputStream().readAllBytes(), UTF_8).strip();
        return new Outcome(await(process), output);
    }

    /** The output of a command that must succeed. */
    public static String output(String... command) throws IOException {
        Outcome outcome = run(List.of(command));
        if (outcome.status() != 0) {
            throw new IOException(command[0] + " failed: " + outcome.output());
        }
        return outcome.output();
    }

    static int await(Process process) throws InterruptedIOException {
        try {
            return process.waitFor();
        } catch (InterruptedException e) {
            throw interrupted();
        }
    }

    static InterruptedIOException interrupted() {
        Thread.currentThread().interrupt();
        return new InterruptedIOException("interrupted while waiting for a program");
    }

    static Stream<Path> searchPath() {
        return Pattern.compile(File.pathSeparator)
                .splitAsStream(Objects.requireNonNullElse(System.getenv("PATH"), ""))
                .map(Path::of);
    }

    static boolean isInstalled(String name) {
        return searchPath().anyMatch(folder -> Files.isExecutable(folder.resolve(name)));
    }
}
