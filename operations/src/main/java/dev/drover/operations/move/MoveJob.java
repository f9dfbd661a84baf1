package dev.drover.operations.move;

import dev.drover.operations.Claim;
import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.JsonSource;
import dev.drover.router.login.DatabaseUrl;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The job behind {@code drover.start_move}. Whatever goes wrong ends the run as a crash would; this then records what
 * the next run is to do: the same step again, the copy again, or the clean-up.
 */
public final class MoveJob {
    private static final Logger LOG = LoggerFactory.getLogger(MoveJob.class);
    private static final int MOST_RESTARTS = 10;
    private static final Duration LONGEST_STALL = Duration.ofMinutes(10);
    private static final Duration SHORTEST_RETRY = Duration.ofMillis(200);
    private static final Duration LONGEST_RETRY = Duration.ofSeconds(5);
    /** A server is away or busy. */
    private static final Pattern PASSING = Pattern.compile("08...|57...|40...|25P03|25006|53300|55P03|55006");
    /** DDL got in between two statements, or a value was used again while a copy still had it. */
    private static final Pattern OVERTAKEN = Pattern.compile("42P01|42703|42P16|23505|23P01");

    private final DatabaseUrl catalog;
    private final Claim claim;
    private final Ledger ledger;
    private final Consumer<PausePoint> pausePoints;

    public MoveJob(DatabaseUrl catalog, Claim claim, Consumer<PausePoint> pausePoints) {
        this.catalog = catalog;
        this.claim = claim;
        this.pausePoints = pausePoints;
        ledger = new Ledger(claim);
    }

    /** Returns how long to wait before the next run, or nothing if the move is over. One that has failed throws. */
    public Optional<Duration> run() {
        Optional<Duration> pause;
        Move last;
        try {
            pause = takeStepsOrRecover();
            last = ledger.read();
        } catch (RuntimeException e) {
            // The job must not end before the move has cleaned up.
            LOG.info("Move {} can't record its state: {}", claim.job().id(), e.getMessage());
            return Optional.of(SHORTEST_RETRY);
        }
        if (pause.isEmpty() && last.error() != null) {
            throw new SqlError(last.error());
        }
        return pause;
    }

    private Optional<Duration> takeStepsOrRecover() {
        try {
            return takeSteps();
        } catch (Watch.Yield e) {
            return Optional.of(e.pause);
        } catch (RuntimeException e) {
            return Optional.of(recover(e));
        }
    }

    private Optional<Duration> takeSteps() {
        Sessions sessions = new Sessions(catalog, claim);
        claim.onLoss(() -> sessions.stop(SqlError.of(SqlState.CONNECTION_FAILURE, "the runner lost its claim")));
        Run run = Run.of(ledger.read(), ledger, sessions, pausePoints);
        Progress progress = new Progress(ledger, run.move());
        try (sessions;
                Watch watch = new Watch(run, progress).start()) {
            try {
                return new Steps(run, catalog, progress, watch).run();
            } catch (RuntimeException e) {
                RuntimeException reason = sessions.explain(e);
                sessions.stop(reason);
                throw reason;
            }
        }
    }

    private Duration recover(RuntimeException failure) {
        Move now = ledger.read();
        if (failure instanceof Spoilt spoilt && canGiveUp(now)) {
            startOver(now, spoilt.reason);
            return Duration.ZERO;
        }
        SqlError error = failure instanceof SqlError known ? known : unexpected(failure);
        if (now.stalledMillis() == 0) {
            LOG.info("Move {} stopped while {}: {}", now.id(), now.step().label(), error.getMessage());
        }
        try (Sessions sessions = new Sessions(catalog, claim)) {
            Run run = Run.of(now, ledger, sessions, point -> {});
            if (!canGiveUp(now)) {
                List.of(run.forward(), run.back()).forEach(Stream::shedExcessWal);
                return stall(now, error);
            } else if (PASSING.matcher(error.code()).matches() && !now.dryRun()) {
                SqlError fatal = now.stalledMillis() > LONGEST_STALL.toMillis() ? error : null;
                for (Side side : run.sides()) {
                    try {
                        Watch.requireWalWithinLimit(side, side.session(), now);
                    } catch (SqlError e) {
                        fatal = e.is(SqlState.CONFIGURATION_LIMIT_EXCEEDED) ? e : fatal;
                    }
                }
                if (fatal == null) {
                    return stall(now, error);
                }
                giveUp(now, fatal);
            } else {
                reasonToStartOver(run, error)
                        .ifPresentOrElse(reason -> startOver(now, reason), () -> giveUp(now, error));
            }
            return Duration.ZERO;
        }
    }

    private static SqlError unexpected(RuntimeException failure) {
        if (!(failure instanceof Spoilt)) {
            LOG.error("A move failed", failure);
        }
        return SqlError.of(SqlState.INTERNAL_ERROR, String.valueOf(failure.getMessage()));
    }

    /** A cutover must be settled, and a clean-up completed, however long that takes. */
    private static boolean canGiveUp(Move now) {
        return !now.undecided()
                && now.step() != Step.CLEANING_UP
                && !(now.step() == Step.HELD && now.isAskedTo("finish"));
    }

    private static Optional<String> reasonToStartOver(Run run, SqlError error) {
        try {
            run.sides().forEach(side -> side.requireUnchanged(side.session(), run.move()));
        } catch (Spoilt e) {
            return Optional.of(e.reason);
        } catch (SqlError e) {
            return Optional.empty();
        }
        return OVERTAKEN.matcher(error.code()).matches() && !run.move().dryRun()
                ? Optional.of(error.getMessage())
                : Optional.empty();
    }

    private Duration stall(Move now, SqlError error) {
        ledger.set(
                "stalled_since = coalesce(stalled_since, now()), message = ?",
                "Trying again after an error: " + error.getMessage()
                        + (error.is(SqlState.FEATURE_NOT_SUPPORTED)
                                ? ". " + error.fields().get(SqlError.DETAIL)
                                : ""));
        return Duration.ofMillis(
                Math.clamp(now.stalledMillis() / 4, SHORTEST_RETRY.toMillis(), LONGEST_RETRY.toMillis()));
    }

    private void startOver(Move now, String reason) {
        if (now.outcome() != null) {
            endWindow(now, reason);
        } else if (now.restarts() >= MOST_RESTARTS) {
            giveUp(
                    now,
                    SqlError.of(
                                    SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                                    "the copy was started again " + MOST_RESTARTS + " times, last because " + reason)
                            .with(SqlError.HINT, "Move fewer slots at a time, or when the schema is at rest."));
        } else {
            LOG.info("Move {} copies again, because {}", now.id(), reason);
            ledger.note("The copy was started again, because " + reason + ".");
            ledger.set("step = 'checking', restarts = restarts + 1, message = NULL");
        }
    }

    private void giveUp(Move now, SqlError error) {
        if (now.outcome() != null) {
            if (error.is(SqlState.DATA_CORRUPTED)) {
                // Nothing says which shard is right.
                ledger.set("hold_cleanup = true");
                ledger.note("Shard " + now.source() + " keeps its rows until the move is released.");
            }
            endWindow(now, error.getMessage());
        } else {
            ledger.set(
                    "outcome = 'failed', error = ?::jsonb, step = ?",
                    JsonSource.MAPPER.writeValueAsString(error.fields()),
                    (now.dryRun() ? Step.DONE : Step.CLEANING_UP).label());
        }
    }

    private void endWindow(Move now, String reason) {
        LOG.warn("Move {} can no longer be rolled back, because {}", now.id(), reason);
        ledger.note("The move can no longer be rolled back, because " + reason + ".");
        ledger.set(Ledger.PAST_WINDOW + ", request = 'finish', message = NULL");
    }
}
