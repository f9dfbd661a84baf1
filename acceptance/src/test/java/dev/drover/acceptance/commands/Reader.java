package dev.drover.acceptance.commands;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Command;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestServer;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Types a page of the manual into bash and psql, from top to bottom. Whatever fails, fails the test. */
final class Reader {
    private static final Pattern SHOWN_ERROR = Pattern.compile("(?m)^-- (ERROR: .*)");

    private final Deque<Guide.Block> blocks;
    private final Map<String, String> meanings = new LinkedHashMap<>();
    private final Path folder;

    /** Commands run in the folder. */
    Reader(String page, Path folder) throws IOException {
        blocks = new ArrayDeque<>(Guide.read(page).blocks());
        this.folder = folder;
        program(
                "drover",
                "exec "
                        + Drover.javaCommand().stream()
                                .map(word -> "'" + word + "'")
                                .collect(joining(" ")) + " \"$@\"");
    }

    /** Puts a shell script on the search path, and in the current folder. */
    void program(String name, String script) throws IOException {
        Path file = Files.writeString(folder.resolve(name), "#!/bin/sh\n" + script + "\n");
        assertThat(file.toFile().setExecutable(true)).isTrue();
    }

    /** From here on, types this where the page has that. */
    Reader reads(String written, Object meant) {
        meanings.put(written, meant.toString());
        return this;
    }

    /** The same for a database that the page names as host and path. */
    Reader finds(String written, Endpoint database) {
        return reads(written, database.host() + ":" + database.port() + "/" + database.database());
    }

    String rest(Endpoint database) throws IOException {
        StringBuilder printed = new StringBuilder();
        while (!blocks.isEmpty()) {
            printed.append(block(database));
        }
        return printed.toString();
    }

    String block(Endpoint database) throws IOException {
        Guide.Block block = blocks.remove();
        return type(block.language(), block.text(), database);
    }

    String line(Endpoint database) throws IOException {
        String language = blocks.element().language();
        return type(language, takeLine(), database);
    }

    /** Types the next line on a terminal, where it must ask, and agrees. */
    void confirmedLine(Endpoint router) throws IOException {
        program("line", filledIn(takeLine()));
        assertThat(shell("script -qec ./line /dev/null", router)
                        .input("y\n")
                        .run()
                        .orFail()
                        .out())
                .contains("Go on? [y/N]");
    }

    /** For a line that the caller runs in another way. */
    String takeLine() {
        Guide.Block block = blocks.remove();
        String[] parts = block.text().split("\n", 2);
        if (!parts[1].isBlank()) {
            blocks.push(new Guide.Block(block.step(), block.language(), parts[1]));
        }
        return parts[0];
    }

    void assertAtEnd() {
        assertThat(blocks).as("what was not run").isEmpty();
    }

    private String type(String language, String text, Endpoint database) throws IOException {
        Command.Result result = language.equals("sql")
                ? database.psql().input(filledIn(text)).run()
                : shell(filledIn(text), database).run();
        Matcher shown = SHOWN_ERROR.matcher(text);
        if (shown.find()) {
            assertThat(result.err()).contains(shown.group(1));
        } else {
            assertThat(result.status())
                    .as("%s%s%s", text, result.out(), result.err())
                    .isZero();
            assertThat(result.err()).as(text).doesNotContain("ERROR:");
        }
        return result.out();
    }

    /** Without -e, as at a prompt, bash would go on after a failure; and even with it, after one before an {@code &&}. */
    private Command shell(String text, Endpoint router) {
        return Command.of("bash", "-ec", "cd \"$0\"\n" + text.replace(" && ", "; "), folder.toString())
                .env(
                        "PATH",
                        String.join(
                                File.pathSeparator,
                                folder.toString(),
                                TestServer.BINARIES.folder().toString(),
                                System.getenv("PATH")))
                .env("DROVER_URL", router.urlWithoutPassword())
                .env("PGPASSWORD", router.password());
    }

    private String filledIn(String text) {
        String filled = text;
        for (Map.Entry<String, String> meaning : meanings.entrySet()) {
            filled = filled.replace(meaning.getKey(), meaning.getValue());
        }
        return filled;
    }
}
