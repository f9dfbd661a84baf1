package dev.drover.acceptance.generator;

import dev.drover.acceptance.differential.Outcome;
import dev.drover.acceptance.differential.Request;
import dev.drover.acceptance.differential.RowOrder;
import dev.drover.acceptance.differential.Side;
import dev.drover.acceptance.generator.Choices.Recipe;
import dev.drover.acceptance.harness.Endpoint;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Pattern;

/** Runs a recipe on plain PostgreSQL, and on Drover with pushdown on and off. */
final class Judge implements AutoCloseable {
    private static final int MAX_SHRINK_TRIES = 400;
    private static final int MAX_VARIANTS = 4;
    private static final Pattern SOME_ROWS = Pattern.compile("CommandComplete .* [1-9]\\d*");

    /** From best to worst. INVALID is a query that PostgreSQL itself rejects, or finds too slow. */
    enum Kind {
        RIGHT,
        INVALID,
        REFUSED,
        WRONG
    }

    /** Verdicts with the same summary are likely to have the same cause. */
    record Verdict(Kind kind, String summary, String report) {}

    private final Function<Recipe, Trial> trials;
    private final Side plain;
    private final Side pushdownOn;
    private final Side pushdownOff;
    private int withRows;

    Judge(Function<Recipe, Trial> trials, Endpoint router, Endpoint oracle) throws IOException, SQLException {
        this.trials = trials;
        plain = new Side(oracle);
        pushdownOn = new Side(router);
        pushdownOff = new Side(router);
        plain.require("SET statement_timeout = '1s'");
        pushdownOn.require("SET statement_timeout = '50s'");
        pushdownOff.require("SET statement_timeout = '50s'; SET drover.pushdown = off");
    }

    /**
     * The query runs again with other literals, so that a plan cached for its shape must serve them too. An empty
     * answer shows little, so further literals are tried on PostgreSQL until some give rows.
     */
    Verdict judge(long seed, Set<String> muted) throws IOException, SQLException {
        Trial trial = trials.apply(new Recipe(seed, 0, muted));
        Outcome expected = run(plain, trial);
        if (expected.error().isPresent()) {
            // Which of several violations comes first depends on the order of rows, but one must.
            boolean violates = expected.sqlState().startsWith("23");
            return violates && run(pushdownOn, trial).error().isEmpty()
                    ? new Verdict(Kind.WRONG, "no violation", trial + "\n" + expected.verdict())
                    : new Verdict(Kind.INVALID, expected.sqlState(), trial + "\n" + expected.verdict());
        }
        Verdict verdict = compare(trial, pushdownOn, expected);
        if (verdict.kind() == Kind.RIGHT) {
            verdict = compare(trial, pushdownOff, expected);
        }
        boolean rows = hasRows(expected);
        for (int n = 1; verdict.kind() == Kind.RIGHT && (n == 1 || (!rows && n <= MAX_VARIANTS)); n++) {
            Trial variant = trials.apply(new Recipe(seed, n, muted));
            if (variant.toString().equals(trial.toString())) {
                break;
            }
            Outcome variantExpected = run(plain, variant);
            if (variantExpected.error().isEmpty() && (n == 1 || hasRows(variantExpected))) {
                verdict = compare(variant, pushdownOn, variantExpected);
                rows |= hasRows(variantExpected);
            }
        }
        withRows += rows ? 1 : 0;
        return verdict;
    }

    private static boolean hasRows(Outcome outcome) {
        return outcome.envelope().stream().anyMatch(SOME_ROWS.asMatchPredicate());
    }

    /** How many of the statements judged returned or changed any row. */
    int withRows() {
        return withRows;
    }

    /** The verdict on the simplest query found that fares as this seed's does. */
    Verdict shrink(long seed, Verdict verdict) throws IOException, SQLException {
        Set<String> muted = new HashSet<>();
        Set<String> tried = new HashSet<>();
        Verdict smallest = verdict;
        Trial trial = trials.apply(new Recipe(seed, 0, muted));
        for (int tries = 0; tries < MAX_SHRINK_TRIES; ) {
            Optional<String> path = trial.mutable().stream()
                    .map(Choices::path)
                    .filter(candidate -> !tried.contains(candidate))
                    .min(Comparator.comparingLong(
                            candidate -> candidate.chars().filter(c -> c == '/').count()));
            if (path.isEmpty()) {
                break;
            }
            tried.add(path.get());
            muted.add(path.get());
            Trial simpler = trials.apply(new Recipe(seed, 0, muted));
            Verdict result = smallest;
            if (!simpler.toString().equals(trial.toString())) {
                tries++;
                result = judge(seed, muted);
            }
            if (result.summary().equals(verdict.summary())) {
                smallest = result;
                trial = simpler;
            } else {
                muted.remove(path.get());
            }
        }
        return smallest;
    }

    @Override
    public void close() throws IOException {
        for (Side side : List.of(plain, pushdownOn, pushdownOff)) {
            side.close();
        }
    }

    private Verdict compare(Trial trial, Side drover, Outcome expected) throws IOException, SQLException {
        Outcome actual = run(drover, trial);
        Optional<String> difference = actual.differenceFrom(
                expected,
                trial.contents().isEmpty() && RowOrder.isFixed(trial.request().sql()));
        if (difference.isEmpty()) {
            return new Verdict(Kind.RIGHT, "", "");
        }
        String what = actual.error().isPresent()
                ? actual.verdict().replaceAll("\"[^\"]*\"|\\b\\d{1,4}\\b", "_")
                : difference.get().split("[,\n]", 2)[0];
        String summary = what + (drover == pushdownOn ? "" : " (drover.pushdown = off)");
        return new Verdict(actual.isRefusal() ? Kind.REFUSED : Kind.WRONG, summary, trial + "\n" + difference.get());
    }

    private static Outcome run(Side side, Trial trial) throws IOException, SQLException {
        if (trial.begin().isEmpty()) {
            return side.run(trial.request());
        }
        side.require(trial.begin() + (trial.key().isEmpty() ? "" : "; " + Tables.enterScope(trial.key())));
        Outcome outcome = side.run(trial.request());
        if (!trial.contents().isEmpty() && outcome.error().isEmpty()) {
            Outcome contents = side.run(Request.simple(trial.contents()));
            List<String> rows = new ArrayList<>(outcome.rows());
            contents.rows().forEach(row -> rows.add("stored " + row));
            outcome = new Outcome(outcome.envelope(), rows, contents.error(), outcome.status());
        }
        side.require("ROLLBACK");
        return outcome;
    }
}
