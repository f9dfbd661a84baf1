package dev.drover.acceptance.commands;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestServer;
import dev.drover.server.cli.DroverCommand;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Locale;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import picocli.CommandLine;

/** The manual's links and commands. {@link AdoptionTest} follows the main guide, on servers of its own. */
class ManualTest {
    private static final String README = "../README.md";
    private static final Pattern LINK = Pattern.compile("]\\((?!https?:)([^)#]*)(?:#([^)]*))?\\)");
    private static final Pattern HEADING = Pattern.compile("(?m)^#+ (.*)");
    private static final Pattern COMMAND = Pattern.compile("(?:\\./)?drover (.*?)(?: (?:&&|\\|+|>|#) .*)?");
    private static final Pattern WORD = Pattern.compile("'([^']*)'|\\S+");

    static Stream<String> pages() throws IOException {
        try (Stream<Path> files = Files.list(Guide.DOCS)) {
            return Stream.concat(
                    Stream.of(README), files.map(file -> file.getFileName().toString()))
                    .filter(name -> name.endsWith(".md"))
                    .sorted()
                    .toList()
                    .stream();
        }
    }

    @ParameterizedTest
    @MethodSource("pages")
    void linksLeadSomewhereAndCommandsExist(String page) throws IOException {
        Path file = Guide.DOCS.resolve(page);
        for (MatchResult link : LINK.matcher(Files.readString(file)).results().toList()) {
            Path target = link.group(1).isEmpty() ? file : file.resolveSibling(link.group(1));
            assertThat(target).exists();
            if (link.group(2) != null) {
                assertThat(anchors(target)).as(target.toString()).contains(link.group(2));
            }
        }
        for (Guide.Block block : Guide.read(page).blocks()) {
            commands(block).forEach(ManualTest::assertParses);
        }
        if (!page.equals(README)) {
            assertThat(Files.readString(Guide.DOCS.resolve(README))).contains("(docs/" + page + ")");
        }
    }

    @Test
    void everyCommandsHelpHasAnExampleThatParses() {
        Deque<CommandLine> commands = new ArrayDeque<>(
                DroverCommand.commandLine("completion").getSubcommands().values());
        while (!commands.isEmpty()) {
            CommandLine command = commands.pop();
            commands.addAll(command.getSubcommands().values());
            String footer =
                    String.join("\n", command.getCommandSpec().usageMessage().footer());
            List<String[]> examples = commands(footer.replace("\\\n", "")
                    .lines()
                    .map(line -> line.replaceFirst("source <\\((.*)\\)", "$1").strip()));
            if (command.getSubcommands().isEmpty()) {
                assertThat(examples)
                        .as(command.getCommandSpec().qualifiedName())
                        .isNotEmpty();
            }
            examples.forEach(ManualTest::assertParses);
        }
    }

    private static void assertParses(String[] words) {
        assertThatCode(() -> DroverCommand.commandLine(words).parseArgs(words))
                .as(String.join(" ", words))
                .doesNotThrowAnyException();
    }

    @Test
    void theGuidesWorkOnTheDemo(@TempDir Path dir) throws Exception {
        try (Drover demo = Drover.start(Drover.command(
                        "dev",
                        "--demo",
                        "--port",
                        "0",
                        "--dir",
                        dir.resolve("dev").toString())
                .with("--pg-bin", TestServer.BINARIES.folder().toString()))) {
            Endpoint router = demo.endpoint("");
            for (String page : List.of(README, "skew.md")) {
                for (Guide.Block block : Guide.read(page).blocks()) {
                    if (block.language().equals("sql")) {
                        router.psql().input(block.text()).run().orFail();
                    }
                    for (String[] words : commands(block)) {
                        run(router, dir, words);
                    }
                }
            }

            assertThat(router.column("SELECT DISTINCT shard FROM drover.slots")).contains("s4");
            assertThat(router.column("SELECT shard FROM drover.placed_keys WHERE key = '1'"))
                    .contains("s1", "s4");
            assertThat(router.value("SELECT count(*) FROM orders WHERE customer_id = 42"))
                    .isEqualTo("0");
            assertThat(dir.resolve("customer-42.sql")).content().contains("COPY public.orders");
            new Cli(router).run("check").orFail();
        }
    }

    private static void run(Endpoint router, Path dir, String[] words) {
        List<String> arguments = new ArrayList<>(List.of(words));
        arguments.replaceAll(word -> word.endsWith(".sql") ? dir.resolve(word).toString() : word);
        if (arguments.contains("delete")) {
            arguments.add("--yes");
        }
        String command = arguments.removeFirst();
        if (!command.equals("dev")) {
            new Cli(router).run(command, arguments.toArray(String[]::new)).orFail();
        }
    }

    private static List<String[]> commands(Guide.Block block) {
        return block.language().equals("sh") ? commands(block.lines().stream()) : List.of();
    }

    private static List<String[]> commands(Stream<String> lines) {
        return lines.map(COMMAND::matcher)
                .filter(Matcher::matches)
                .map(command -> WORD.matcher(command.group(1))
                        .results()
                        .map(word -> word.group(1) != null ? word.group(1) : word.group())
                        .toArray(String[]::new))
                .toList();
    }

    private static List<String> anchors(Path page) throws IOException {
        return HEADING.matcher(Files.readString(page))
                .results()
                .map(heading -> heading.group(1)
                        .toLowerCase(Locale.ROOT)
                        .replaceAll("[^\\w -]", "")
                        .replace(' ', '-'))
                .toList();
    }
}
