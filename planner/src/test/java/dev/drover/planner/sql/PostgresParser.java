package dev.drover.planner.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.BufferedReader;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** PostgreSQL's own parser, run by Node.js. Tests that use it are skipped until {@code npm ci} has installed it. */
final class PostgresParser {
    private static final Path FOLDER = Path.of("src/test/oracle");

    private PostgresParser() {}

    /** For each statement its tree without positions, or an object with the field "error". */
    static List<JsonNode> parse(List<String> statements) throws IOException {
        assumeTrue(Files.isDirectory(FOLDER.resolve("node_modules")), "run: npm ci --prefix planner/" + FOLDER);
        Process node = new ProcessBuilder("node", FOLDER.resolve("parse.js").toString())
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        JsonMapper.shared().writeValue(node.getOutputStream(), statements);
        try (BufferedReader lines = node.inputReader(StandardCharsets.UTF_8)) {
            List<JsonNode> trees =
                    lines.lines().map(JsonMapper.shared()::readTree).toList();
            assertThat(trees).hasSize(statements.size());
            return trees;
        }
    }
}
