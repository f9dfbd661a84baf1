package dev.drover.acceptance.move;

import dev.drover.acceptance.harness.Command;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.router.Router;
import dev.drover.router.RouterConfig;
import dev.drover.router.login.DatabaseUrl;
import java.io.BufferedReader;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;

/**
 * A router as an application embeds it, in a process of its own so that it can be killed and frozen. It has one role and runs
 * no jobs. Its connections in memory are relayed from a port.
 */
public final class RouterProcess implements AutoCloseable {
    private static final String READY = "port ";

    public final Process process;
    public final Endpoint endpoint;

    public RouterProcess(Endpoint home) throws IOException {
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
                .orElseThrow(() -> new AssertionError("the router ended before it was ready"));
        Thread.startVirtualThread(() -> output.lines().forEach(System.err::println));
        endpoint = new Endpoint(
                Integer.parseInt(ready.substring(READY.length())), home.database(), home.user(), home.password());
    }

    /** Serves until its input ends, which it does with the tests' process. */
    public static void main(String[] arguments) throws IOException {
        DatabaseUrl catalog = DatabaseUrl.parse(System.getenv("DROVER_CATALOG"));
        try (Router router = Router.start(RouterConfig.of(catalog));
                ServerSocket port = new ServerSocket(
                        0, 0, InetAddress.getByName(catalog.address().host()))) {
            Thread.startVirtualThread(() -> relay(port, router));
            System.out.println(READY + port.getLocalPort());
            System.in.readAllBytes();
        }
        System.exit(0);
    }

    private static void relay(ServerSocket port, Router router) {
        try {
            while (true) {
                Socket outside = port.accept();
                outside.setTcpNoDelay(true);
                Socket inside = router.connectAsOwnRole();
                Thread.startVirtualThread(() -> pump(outside, inside));
                Thread.startVirtualThread(() -> pump(inside, outside));
            }
        } catch (IOException closed) {
            // The process is ending.
        }
    }

    private static void pump(Socket from, Socket to) {
        try (from;
                to) {
            byte[] buffer = new byte[8192];
            for (int count; (count = from.getInputStream().read(buffer)) >= 0; ) {
                to.getOutputStream().write(buffer, 0, count);
                to.getOutputStream().flush();
            }
        } catch (IOException eitherSideClosed) {
            // Closing both tells the other.
        }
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
