package dev.drover.operations.move;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.AdminSession;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Finds a shard whose promoted standby lacks its part in a cutover. Only an asynchronous one can, and only for a moment:
 * after that the shard's stamp gives it away.
 */
final class LostCutover {
    private record Gate(boolean owns, long term) {}

    private final Run run;
    private final Move move;
    private final AdminSession home;

    LostCutover(Run run) {
        this.run = run;
        move = run.move();
        home = run.ledger().home();
    }

    /** Ends the run if it finds one. */
    void check() {
        if (wasPromoted(run.source(), move.sourceTables())) {
            compare(run.source(), run.target());
        }
        if (wasPromoted(run.target(), move.targetTables())) {
            compare(run.target(), run.source());
        }
    }

    /** A shard that is down must not keep the other from taking its slots back. */
    private static boolean wasPromoted(Side side, @Nullable String digest) {
        try {
            return digest != null && !digest.startsWith(side.session().value("SELECT drover.timeline()") + " ");
        } catch (SqlError down) {
            return false;
        }
    }

    private void compare(Side promoted, Side other) {
        Gate theirs = gate(other);
        Gate own = gate(promoted);
        if (own.term() >= theirs.term()) {
            return;
        }
        boolean isListed = home.isTrue(
                "?::int4multirange <@ drover.slots_of(?, ?)", move.slots(), move.keyspaceId(), promoted.id());
        if (theirs.owns()) {
            // The other shard has every row, so handing over once more loses nothing.
            if (isListed && !move.undecided()) {
                home.execute("UPDATE drover.cutover SET undecided = undecided || ?::bigint", move.id());
            }
            promoted.session()
                    .execute(
                            "UPDATE drover.gate SET (state, term, closing) = ('away', ?, ?) WHERE id = ?",
                            theirs.term(),
                            theirs.term(),
                            move.id());
            throw new Watch.Yield(Duration.ZERO);
        } else if (isListed && !move.undecided()) {
            home.execute("SELECT drover.record_stamp(?, drover.publish())", promoted.id());
            throw SqlError.of(
                    SqlState.CANNOT_CONNECT_NOW,
                    "the new primary of shard \"" + promoted.name() + "\" lacks the slots that this move gave it");
        }
    }

    private Gate gate(Side side) {
        return side.session()
                .json(
                        Gate.class,
                        "SELECT json_build_object('owns', state <> 'away', 'term', term) FROM drover.gate WHERE id = ?",
                        move.id());
    }
}
