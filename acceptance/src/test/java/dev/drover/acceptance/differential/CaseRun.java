package dev.drover.acceptance.differential;

import dev.drover.acceptance.differential.Case.Step;
import dev.drover.acceptance.harness.Endpoint;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * One case on both sides, to its end whatever goes wrong, so that it cleans up. Where Drover may refuse and does,
 * PostgreSQL skips the statement; the rest of the case then shows that the refusal changed nothing.
 */
final class CaseRun {
    private static final Pattern PLACEMENT_CALL = Pattern.compile("create_(distributed|reference)_");
    private static final String NULL_KEY = "23502";

    private final Case subject;
    private final Protocol protocol;
    private final boolean mayRefuse;
    private final List<String> faults = new ArrayList<>();
    private boolean refused;

    private CaseRun(Case subject, Protocol protocol, boolean mayRefuse) {
        this.subject = subject;
        this.protocol = protocol;
        this.mayRefuse = mayRefuse;
    }

    static List<String> faults(Case subject, Protocol protocol, boolean notBuilt, Endpoint router, Endpoint oracle)
            throws IOException, SQLException {
        CaseRun run = new CaseRun(subject, protocol, notBuilt || subject.name().endsWith("-may-refuse"));
        try (Side drover = new Side(router);
                Side plain = new Side(oracle)) {
            for (Step step : subject.steps()) {
                run.compare(step, drover, plain).ifPresent(fault -> run.faults.add(step.sql() + "\n" + fault));
            }
        }
        return run.faults;
    }

    private Optional<String> compare(Step step, Side drover, Side plain) throws IOException, SQLException {
        Outcome actual = drover.run(new Request(step.sql(), protocol, List.of(), step.stdin()));
        if (mayRefuse && isRefusal(actual) && !actual.sqlState().equals(step.expectedError())) {
            refused = true;
            plain.run(Request.simple(actual.status() == 'E' ? "SELECT 1 / 0" : "ROLLBACK"));
            return Optional.empty();
        }
        Outcome expected = plain.run(new Request(step.plainSql(), protocol, List.of(), step.stdin()));
        if (!refused && !expected.sqlState().equals(step.expectedError())) {
            return Optional.of("the case is wrong: plain PostgreSQL answers " + expected.verdict());
        }
        if (PLACEMENT_CALL.matcher(step.sql()).find()) {
            // Drover says which keyspace a table joined.
            actual.envelope().removeIf(message -> message.startsWith("Notice"));
        }
        return actual.differenceFrom(expected, RowOrder.isFixed(step.sql()));
    }

    private boolean isRefusal(Outcome outcome) {
        return outcome.isRefusal()
                || (subject.name().contains("null-key") && outcome.sqlState().equals(NULL_KEY));
    }
}
