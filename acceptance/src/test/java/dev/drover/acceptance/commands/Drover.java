package dev.drover.acceptance.commands;

import dev.drover.acceptance.harness.Command;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestServer;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.server.Main;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** A running dev or serve process that has said it is ready. */
public record Drover(Process process, String readyUrl) implements AutoCloseable {
    private static final String READY = "ready: ";

    static List<String> javaCommand() {
        return List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--enable-native-access=ALL-UNNAMED",
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-cp",
                System.getProperty("java.class.path"),
                Main.class.getName());
    }

    public static Command command(String... arguments) {
        return Command.of(javaCommand().toArray(String[]::new))
                .env("LC_ALL", "C.UTF-8")
                .env("PATH", TestServer.BINARIES.folder() + File.pathSeparator + System.getenv("PATH"))
                .env("HOME", "/nonexistent")
                .with(arguments);
    }

    static JsonNode json(Command command) throws IOException {
        return JsonMapper.shared()
                .readTree(command.with("--json").run().orFail().out());
    }

    public static Drover start(Command command) throws IOException {
        Process process = command.start();
        BufferedReader output = process.inputReader();
        StringBuilder earlier = new StringBuilder();
        for (String line = output.readLine(); line != null; line = output.readLine()) {
            if (line.startsWith(READY)) {
                Thread.ofPlatform().daemon().start(() -> discard(output));
                return new Drover(process, line.substring(READY.length()));
            }
            earlier.append(line).append('\n');
        }
        throw new AssertionError("it ended before it was ready:\n" + earlier);
    }

    public static Drover serve(Endpoint home, String... options) throws IOException {
        return start(command("serve", "--catalog", home.urlWithoutPassword(), "--port", "0")
                .with(options)
                .env("PGPASSWORD", home.password()));
    }

    /** Where the ready line leads. If it holds no password, the login's is used. */
    public Endpoint endpoint(String password) {
        DatabaseUrl url = DatabaseUrl.parse(readyUrl);
        return new Endpoint(
                url.address().port(),
                url.address().database(),
                url.role(),
                url.password() != null ? url.password() : password);
    }

    List<ProcessHandle> descendants() {
        return process.descendants().toList();
    }

    /** Sends SIGTERM and returns the exit status. */
    int stop() {
        process.toHandle().destroy();
        return process.onExit().orTimeout(2, TimeUnit.MINUTES).join().exitValue();
    }

    @Override
    public void close() {
        stop();
    }

    private static void discard(BufferedReader output) {
        try {
            output.transferTo(Writer.nullWriter());
        } catch (IOException closedWithTheProcess) {
            // Nothing reads the rest.
        }
    }
}
