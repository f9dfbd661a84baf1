package dev.drover.server.cli;

import dev.drover.operations.check.Problem;
import dev.drover.router.catalog.AdminSession;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;

@Command(
        name = "check",
        description = "Check that every row is on its owner, that reference tables' copies are equal and that global"
                + " indexes match their tables. The exit status is 1 if a problem remains.",
        footer = {"%nExample:", "  drover check || drover check --repair"})
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class CheckCommand extends RouterCommand {
    private static final String FINDINGS = "SELECT problem, shard, object, rows, detail, remedy, repaired"
            + " FROM drover.check_findings WHERE check_id = ? ORDER BY repaired DESC, object, shard, problem";

    @Option(
            names = "--repair",
            description = "Make guards, reference copies and global indexes right. Writers of a table wait while it is"
                    + " repaired.")
    boolean repair;

    @Override
    int run(AdminSession session) throws InterruptedException {
        long job = session.number("SELECT drover.check(?)", repair);
        JobWatch.follow(session, job, output);
        List<Problem> problems = Rows.as(Problem[].class, session, FINDINGS, job);
        output.result(Map.of("id", job, "clean", isClean(problems), "problems", problems), describe(problems));
        return exitStatus(problems);
    }

    static boolean isClean(List<Problem> problems) {
        return problems.stream().allMatch(Problem::repaired);
    }

    static int exitStatus(List<Problem> problems) {
        return isClean(problems) ? ExitCode.OK : ExitCode.SOFTWARE;
    }

    static String describe(List<Problem> problems) {
        StringBuilder text = new StringBuilder();
        Problem.lines(problems)
                .forEach(line -> text.append(Output.printable(line)).append('\n'));
        return isClean(problems)
                ? text + "Every row is on its owner, reference copies are equal, and global indexes match their tables."
                : text.toString();
    }
}
