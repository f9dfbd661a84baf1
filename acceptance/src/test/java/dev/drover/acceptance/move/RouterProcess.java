package dev.drover.acceptance.move;

import dev.drover.acceptance.harness.Command;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.router.Router;
import dev.drover.router.RouterConfig;
import dev.drover.router.login.DatabaseUrl;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;

/** A router that runs no jobs, in a process of its own so that it can be frozen. */
final class RouterProcess implements AutoCloseable {
    private static final String READY = "port ";

    private final Process process;
    final Endpoint endpoint;

    RouterProcess(Endpoint home) throws IOException {
        process = Command.of(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "-XX:+UseSerialGC",
                        "-cp",
                        System.getProperty("java.class.path"),
                        RouterProcess.class.getName())
                .env("DROVER_CATALOG", home.url())
                .start();
        BufferedReader output = process.inputReader(StandardCharsets.UTF_8);
        String ready = output.lines()
                .filter(line -> line.startsWith(READY))
                .findFirst()
                .orElseThrow();
        Thread.startVirtualThread(() -> output.lines().forEach(System.err::println));
        endpoint = new Endpoint(
                Integer.parseInt(ready.substring(READY.length())), home.database(), home.user(), home.password());
    }

    /** Serves until its input ends, which it does with the tests' process. */
    public static void main(String[] arguments) throws IOException {
        DatabaseUrl catalog = DatabaseUrl.parse(System.getenv("DROVER_CATALOG"));
        try (Router router = Router.start(RouterConfig.of(catalog))) {
            System.out.println(
                    READY + router.listen(catalog.address().host(), 0).getPort());
            System.in.readAllBytes();
        }
        System.exit(0);
    }

    void signal(String name) throws IOException {
        Command.signal(name, List.of(process.toHandle()));
    }

    @Override
    public void close() throws IOException, InterruptedException {
        signal("CONT");
        process.getOutputStream().close();
        process.waitFor();
    }
}
