package dev.drover.acceptance.move;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.move.Moment.Leg;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * One move of some slots between s2 and s3 under {@link Traffic}, to its end. A fault strikes at each moment that it
 * has yet to try and is ready for, so a few trips try them all.
 */
final class Trip {
    final Moves moves;
    final Traffic traffic;
    final long key;
    final String from;
    final String to;
    private final Set<Moment> untried;
    private final Map<Moment, Mover.Pause> ahead = new HashMap<>();
    private final List<Moment> struck = new ArrayList<>();
    private String end = "";
    private String otherEnd = "";
    private long move;

    interface Fault extends AutoCloseable {
        /** The mover waits at the moment until the pause is closed, or else until the leg is over. */
        void strike(Trip trip, Moment moment, Mover.Pause pause) throws Exception;

        default void beforeMove(Trip trip, Set<Moment> moments) throws Exception {}

        /** Goes on with what the last strike began, and returns whether that is over. */
        default boolean settle(Trip trip) throws Exception {
            return true;
        }

        default void afterLeg(Trip trip) throws Exception {}

        @Override
        default void close() throws SQLException {}
    }

    /** @param key one of those that move */
    Trip(Moves moves, Traffic traffic, long key, Set<Moment> untried) throws SQLException {
        this.moves = moves;
        this.traffic = traffic;
        this.key = key;
        this.untried = untried;
        from = owner();
        to = other(from);
    }

    void run(Fault fault) throws Exception {
        try (fault) {
            fault.beforeMove(this, untried);
            travel(Leg.MOVE, fault);
            if (!moves.isAt(move, "done", "rolled back", "cancelled", "failed")) {
                travel(
                        untried.stream().allMatch(at -> at.leg() == Leg.FINISH) && !untried.isEmpty()
                                ? Leg.FINISH
                                : Leg.ROLLBACK,
                        fault);
            }
            moves.assertNothingIsLeft();
        } catch (Exception | AssertionError e) {
            throw new AssertionError("move " + move + " was struck at " + struck, e);
        }
        assertThat(struck).as("moments reached, of %s", untried).isNotEmpty();
    }

    long move() {
        return move;
    }

    String owner() throws SQLException {
        return String.valueOf(moves.home().value("SELECT shard FROM drover.locate('accounts', " + key + ")"));
    }

    String other(String shard) {
        return shard.equals("s2") ? "s3" : "s2";
    }

    /** The shard that gives the slots up, or has. */
    Endpoint source(Moment moment) {
        return moves.shard(moment.leg() == Leg.ROLLBACK ? to : from);
    }

    Endpoint target(Moment moment) {
        return moves.shard(moment.leg() == Leg.ROLLBACK ? from : to);
    }

    /** The fault has changed where this leg ends, and strikes no more in it. */
    void divert(String state) {
        end = state;
        moves.mover.disarm();
        ahead.values().forEach(Mover.Pause::close);
        ahead.clear();
    }

    /** From here on the move may take another course, as when the fault has cost it its way back. */
    void mayAlsoEnd(String state) {
        otherEnd = state;
    }

    boolean hasArrived() throws SQLException {
        return moves.isAt(move, end, otherEnd);
    }

    private void travel(Leg leg, Fault fault) throws Exception {
        untried.stream().filter(at -> at.leg() == leg).forEach(at -> ahead.put(at, moves.mover.pauseAt(at.point())));
        List<Mover.Pause> pauses = List.copyOf(ahead.values());
        end = leg.end;
        try {
            setOut(leg);
            while (awaitMomentOrEnd(fault)) {
                meet(
                        ahead.keySet().stream()
                                .filter(at -> ahead.get(at).isReached())
                                .findFirst()
                                .orElseThrow(),
                        fault);
            }
        } finally {
            moves.mover.disarm();
            pauses.forEach(Mover.Pause::close);
            ahead.clear();
        }
        fault.afterLeg(this);
        traffic.endOutage();
    }

    private void setOut(Leg leg) throws SQLException {
        try {
            switch (leg) {
                case MOVE -> move = moves.start("accounts", Moves.OF_S2, to);
                case ROLLBACK -> moves.ask("rollback", move);
                case FINISH -> moves.ask("finish", move);
            }
        } catch (SQLException e) {
            if (otherEnd.isEmpty()) {
                throw e;
            }
        }
    }

    private boolean awaitMomentOrEnd(Fault fault) throws Exception {
        moves.poll(move, () -> {
            boolean settled = fault.settle(this);
            return isPaused() || (hasArrived() && settled);
        });
        return isPaused();
    }

    private boolean isPaused() {
        return ahead.values().stream().anyMatch(Mover.Pause::isReached);
    }

    private void meet(Moment moment, Fault fault) throws Exception {
        Mover.Pause pause = ahead.remove(moment);
        if (!fault.settle(this)) {
            pause.close();
            return;
        }
        untried.remove(moment);
        struck.add(moment);
        if (!moment.isInCutover()) {
            traffic.endOutage();
        }
        fault.strike(this, moment, pause);
    }
}
