package dev.drover.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import java.util.Scanner;
import picocli.CommandLine.Option;

/** Asks before a step that can't be taken back. A script has no terminal, and isn't asked. */
final class Question {
    @Option(
            names = {"-y", "--yes"},
            description = "Don't ask.")
    boolean yes;

    /** For what loses data, where a script must say --yes. */
    void insist(String consequence) {
        if (!yes && !Terminal.givesInput()) {
            throw SqlError.of(SqlState.QUERY_CANCELED, "there is no terminal to ask on, and nothing was changed")
                    .with(SqlError.HINT, "Add --yes.");
        }
        require(consequence);
    }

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
