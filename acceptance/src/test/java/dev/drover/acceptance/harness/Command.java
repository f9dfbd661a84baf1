package dev.drover.acceptance.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** A program to run, free of the PG and DROVER variables of whoever runs the tests. */
public final class Command {
    private static final int LIMIT_MINUTES = 5;

    private final ProcessBuilder builder;
    private String input = "";

    public record Result(int status, String out, String err) {
        public Result orFail() {
            if (status != 0) {
                throw new AssertionError("exit status " + status + "\n" + out + err);
            }
            return this;
        }
    }

    private Command(List<String> words) {
        builder = new ProcessBuilder(new ArrayList<>(words));
        builder.environment().keySet().removeIf(name -> name.startsWith("PG") || name.startsWith("DROVER_"));
    }

    public static Command of(String... words) {
        return new Command(List.of(words));
    }

    /** Sends STOP, say, to processes that a test started. One that has just ended is passed over. */
    public static void signal(String name, List<ProcessHandle> processes) throws IOException {
        Command.of("sh", "-c", "kill -" + name + " \"$@\"", "sh")
                .with(processes.stream()
                        .map(process -> Long.toString(process.pid()))
                        .toArray(String[]::new))
                .run();
    }

    public Command with(String... arguments) {
        builder.command().addAll(List.of(arguments));
        return this;
    }

    /** Has another program run this one. */
    public Command under(String... words) {
        builder.command().addAll(0, List.of(words));
        return this;
    }

    public Command env(String name, String value) {
        builder.environment().put(name, value);
        return this;
    }

    public Command input(String text) {
        input = text;
        return this;
    }

    /** Starts it with its errors merged into its output. The caller ends it. */
    public Process start() throws IOException {
        return builder.redirectErrorStream(true).start();
    }

    public Result run() throws IOException {
        Path in = Files.writeString(Files.createTempFile("drover-in-", null), input);
        Path out = Files.createTempFile("drover-out-", null);
        Path err = Files.createTempFile("drover-err-", null);
        Process process = builder.redirectInput(in.toFile())
                .redirectOutput(out.toFile())
                .redirectError(err.toFile())
                .start();
        try {
            if (!process.waitFor(LIMIT_MINUTES, TimeUnit.MINUTES)) {
                throw new AssertionError(builder.command() + " hangs\n" + read(out) + read(err));
            }
            return new Result(process.exitValue(), read(out), read(err));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException();
        } finally {
            process.destroyForcibly();
            for (Path file : List.of(in, out, err)) {
                Files.delete(file);
            }
        }
    }

    private static String read(Path file) throws IOException {
        return new String(Files.readAllBytes(file), UTF_8);
    }
}
