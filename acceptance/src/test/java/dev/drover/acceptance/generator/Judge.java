package dev.drover.acceptance.generator;

import dev.drover.acceptance.differential.Outcome;
import dev.drover.acceptance.differential.RowOrder;
import dev.drover.acceptance.differential.Side;
import dev.drover.acceptance.generator.Choices.Recipe;
import dev.drover.acceptance.harness.Endpoint;
import java.io.IOException;
import java.sql.SQLException;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Runs a recipe on plain PostgreSQL, and on Drover with pushdown on and off. */
final class Judge implements AutoCloseable {
    private static final int MAX_SHRINK_TRIES = 400;

    /** From best to worst. INVALID is a query that PostgreSQL itself rejects, or finds too slow. */
    enum Kind {
        RIGHT,
        INVALID,
        REFUSED,
        WRONG
    }

    /** Verdicts with the same summary are likely to have the same cause. */
    record Verdict(Kind kind, String summary, String report) {}

    private final Tables tables;
    private final Side plain;
    private final Side pushdownOn;
    private final Side pushdownOff;

    Judge(Tables tables, Endpoint router, Endpoint oracle) throws IOException, SQLException {
        this.tables = tables;
        plain = new Side(oracle);
        pushdownOn = new Side(router);
        pushdownOff = new Side(router);
        plain.require("SET statement_timeout = '1s'");
        pushdownOn.require("SET statement_timeout = '50s'");
        pushdownOff.require("SET statement_timeout = '50s'; SET drover.pushdown = off");
    }

    /** The query runs again with other literals, so that a plan cached for its shape must serve them too. */
    Verdict judge(long seed, Set<String> muted) throws IOException, SQLException {
        Trial trial = Trial.of(new Recipe(seed, 0, muted), tables);
        Outcome expected = run(plain, trial);
        if (expected.error().isPresent()) {
            return new Verdict(Kind.INVALID, expected.sqlState(), trial + "\n" + expected.verdict());
        }
        Verdict verdict = compare(trial, pushdownOn, expected);
        if (verdict.kind() == Kind.RIGHT) {
            verdict = compare(trial, pushdownOff, expected);
        }
        Trial variant = Trial.of(new Recipe(seed, 1, muted), tables);
        if (verdict.kind() != Kind.RIGHT || variant.toString().equals(trial.toString())) {
            return verdict;
        }
        Outcome variantExpected = run(plain, variant);
        return variantExpected.error().isPresent() ? verdict : compare(variant, pushdownOn, variantExpected);
    }

    /** The verdict on the simplest query found that fares as this seed's does. */
    Verdict shrink(long seed, Verdict verdict) throws IOException, SQLException {
        Set<String> muted = new HashSet<>();
        Set<String> tried = new HashSet<>();
        Verdict smallest = verdict;
        Trial trial = Trial.of(new Recipe(seed, 0, muted), tables);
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
            Trial simpler = Trial.of(new Recipe(seed, 0, muted), tables);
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
        Optional<String> difference =
                actual.differenceFrom(expected, RowOrder.isFixed(trial.request().sql()));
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
        side.require("ROLLBACK");
        return outcome;
    }
}
