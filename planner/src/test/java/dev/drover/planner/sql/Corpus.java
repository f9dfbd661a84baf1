package dev.drover.planner.sql;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.zip.GZIPInputStream;
import tools.jackson.databind.json.JsonMapper;

/** Statements that PostgreSQL 18 parses. */
final class Corpus {
    private static final Path REGRESSION_SUITE = Path.of("../../shared/postgres-regress/dml.jsonl.gz");

    private Corpus() {}

    /** "own", or "regress" for PostgreSQL's regression suite, which skips the test if it isn't beside the project. */
    static List<String> named(String name) throws IOException {
        if (name.equals("own")) {
            return resource("statements.sql").lines().skip(1).toList();
        }
        assumeTrue(Files.exists(REGRESSION_SUITE));
        try (InputStream in = new GZIPInputStream(Files.newInputStream(REGRESSION_SUITE))) {
            return new String(in.readAllBytes(), StandardCharsets.UTF_8)
                    .lines()
                    .map(line -> JsonMapper.shared().readTree(line).get("sql").asString())
                    .toList();
        }
    }

    static String resource(String name) throws IOException {
        try (InputStream in = Corpus.class.getResourceAsStream(name)) {
            return new String(in.readAllBytes(), StandardCharsets.UTF_8);
        }
    }

    static Statement parse(String sql) {
        return Parser.parse(Source.of(sql));
    }
}
