package dev.drover.acceptance.commands;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;

/** The blocks of commands and SQL in a page of the manual. */
record Guide(List<Block> blocks) {
    static final Path DOCS = Path.of("../docs");

    private static final Pattern BLOCK = Pattern.compile("(?ms)^```(sh|sql)\\R(.*?)^```");
    private static final Pattern STEP = Pattern.compile("(?m)^## (\\d+)\\.");

    /** @param step the number in the heading above it */
    record Block(int step, String language, String text) {
        /** Its lines, without comments. */
        List<String> lines() {
            return text.lines()
                    .map(line -> line.replaceFirst("^-- .*| +# .*", ""))
                    .filter(line -> !line.isBlank())
                    .toList();
        }
    }

    static Guide read(String page) throws IOException {
        String text = Files.readString(DOCS.resolve(page));
        return new Guide(BLOCK.matcher(text)
                .results()
                .map(block -> new Block(
                        (int) STEP.matcher(text.substring(0, block.start()))
                                .results()
                                .count(),
                        block.group(1),
                        block.group(2)))
                .toList());
    }

    List<Block> step(int number) {
        return blocks.stream().filter(block -> block.step() == number).toList();
    }
}
