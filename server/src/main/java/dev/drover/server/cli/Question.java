package dev.drover.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import java.util.Scanner;
import picocli.CommandLine.Option;

/** Asks before a step that can't be taken back. A script, which has no terminal, isn't asked. */
final class Question {
    @Option(
            names = {"-y", "--yes"},
            description = "Don't ask. Without a terminal, nothing is asked.")
    boolean yes;

    void require(String consequence) {
        if (yes || !Terminal.givesInput()) {
            return;
        }
        System.err.print(consequence + "\nGo on? [y/N] ");
        Scanner input = new Scanner(System.in, UTF_8);
        if (!input.hasNextLine() || !input.nextLine().strip().matches("(?i)y|yes")) {
            throw SqlError.of(SqlState.QUERY_CANCELED, "stopped, and nothing was changed");
        }
    }
}
