package dev.drover.acceptance.observe;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Command;
import java.io.BufferedReader;
import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import tools.jackson.databind.json.JsonMapper;

/** A real Prometheus on loopback, which scrapes one router and evaluates rules. */
final class Prometheus implements AutoCloseable {
    private static final Pattern LISTENING = Pattern.compile("Listening on.* address=(127.0.0.1:\\d+)");

    private final Process process;
    private final URI api;

    Prometheus(Path dir, URI target, Path rules) throws IOException {
        Path config = Files.writeString(dir.resolve("prometheus.yaml"), """
                global: { scrape_interval: 1s, evaluation_interval: 1s }
                rule_files: ['%s']
                scrape_configs: [{ job_name: drover, static_configs: [{ targets: ['%s'] }] }]
                """.formatted(rules, target.getAuthority()));
        process = Command.of("prometheus", "--web.listen-address=127.0.0.1:0", "--config.file=" + config)
                .with("--storage.tsdb.path=" + dir.resolve("series"))
                .start();
        BufferedReader output = process.inputReader();
        StringBuilder log = new StringBuilder();
        while (log.indexOf("ready to receive") < 0 || !LISTENING.matcher(log).find()) {
            String line = output.readLine();
            assertThat(line).as("Prometheus ended:%n%s", log).isNotNull();
            log.append(line).append('\n');
        }
        Thread.ofPlatform().daemon().start(() -> output.lines().forEach(line -> {}));
        Matcher address = LISTENING.matcher(log);
        api = URI.create("http://" + address.results().findFirst().orElseThrow().group(1) + "/api/v1/");
    }

    List<String> values(String query) throws Exception {
        HttpResponse<String> response = Serve.get(api.resolve("query?query=" + URLEncoder.encode(query, UTF_8)));
        assertThat(response.statusCode()).as("%s: %s", query, response.body()).isEqualTo(200);
        return JsonMapper.shared().readTree(response.body()).findValues("value").stream()
                .map(value -> value.get(1).asString())
                .toList();
    }

    @Override
    public void close() {
        process.toHandle().destroyForcibly();
        process.onExit().join();
    }
}
