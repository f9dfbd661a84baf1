package dev.drover.acceptance.observe;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.commands.Drover;
import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Command;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.router.login.DatabaseUrl;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A serve process with a settings file, whose log and HTTP port a test can read. */
final class Serve implements AutoCloseable {
    private static final HttpClient HTTP =
            HttpClient.newBuilder().proxy(HttpClient.Builder.NO_PROXY).build();

    final List<String> log = new CopyOnWriteArrayList<>();
    final Endpoint router;
    final URI http;

    private final Process process;
    private final Path file;

    Serve(Endpoint home, Path dir, String settings, Map<String, String> environment) throws Exception {
        file = Files.writeString(dir.resolve("drover.conf"), settings);
        // Under nohup the tests' own SIGHUP is ignored, and a child inherits that.
        Command command = Drover.command("serve", "--catalog", home.urlWithoutPassword(), "--config", file.toString())
                .with("--port", "0", "--http-port", "0")
                .under("env", "--default-signal=HUP")
                .env("PGPASSWORD", home.password());
        environment.forEach(command::env);
        process = command.start();
        Thread.ofPlatform().daemon().start(() -> process.inputReader().lines().forEach(log::add));
        String ready = awaitLine(line -> line.startsWith("ready: "));
        int port =
                DatabaseUrl.parse(ready.substring("ready: ".length())).address().port();
        router = new Endpoint(port, home.database(), home.user(), home.password());
        Matcher url = Pattern.compile("http://127.0.0.1:\\d+/").matcher(String.join("\n", log));
        assertThat(url.find()).isTrue();
        http = URI.create(url.group());
    }

    static HttpResponse<String> get(URI uri) throws IOException, InterruptedException {
        return HTTP.send(HttpRequest.newBuilder(uri).build(), HttpResponse.BodyHandlers.ofString());
    }

    int status(String path) throws Exception {
        return get(http.resolve(path)).statusCode();
    }

    String metrics() throws Exception {
        return get(http.resolve("metrics")).body();
    }

    /** NaN if there is no such series. */
    double metric(String series) throws Exception {
        return metrics()
                .lines()
                .filter(line -> line.startsWith(series + " "))
                .mapToDouble(line -> Double.parseDouble(line.substring(series.length())))
                .findFirst()
                .orElse(Double.NaN);
    }

    String awaitLine(Predicate<String> wanted) throws Exception {
        try {
            Await.until(() -> log.stream().anyMatch(wanted), true);
        } catch (AssertionError e) {
            throw new AssertionError("no such line in the log, newest first:\n" + String.join("\n", log.reversed()), e);
        }
        return log.stream().filter(wanted).findFirst().orElseThrow();
    }

    /** Returns the log's verdict. */
    String reload(String settings) throws Exception {
        Files.writeString(file, settings);
        Predicate<String> isVerdict = line -> line.contains("Reloaded ") || line.contains("stay as they were");
        long before = log.stream().filter(isVerdict).count();
        Command.of("sh", "-c", "kill -HUP " + process.pid()).run().orFail();
        Await.until(() -> log.stream().filter(isVerdict).count(), before + 1);
        return log.stream().filter(isVerdict).toList().getLast();
    }

    void terminate() {
        process.toHandle().destroy();
    }

    int awaitExit() {
        return process.onExit().orTimeout(2, TimeUnit.MINUTES).join().exitValue();
    }

    @Override
    public void close() {
        terminate();
        awaitExit();
    }
}
