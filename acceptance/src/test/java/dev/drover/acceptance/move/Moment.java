package dev.drover.acceptance.move;

import static dev.drover.operations.move.PausePoint.ARMED;
import static dev.drover.operations.move.PausePoint.CHECKED;
import static dev.drover.operations.move.PausePoint.CLOSED;
import static dev.drover.operations.move.PausePoint.OPENED;
import static dev.drover.operations.move.PausePoint.PAGES_DELETED;
import static dev.drover.operations.move.PausePoint.STREAMING_BACK;
import static dev.drover.operations.move.PausePoint.STREAMS_DROPPED;

import dev.drover.operations.move.PausePoint;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** A place in a move's life at which a fault can strike. */
record Moment(Leg leg, PausePoint point) {
    static final List<Moment> ALL = Stream.of(
                    at(Leg.MOVE, CHECKED, STREAMING_BACK),
                    at(Leg.ROLLBACK, ARMED, OPENED),
                    at(Leg.ROLLBACK, STREAMS_DROPPED, PAGES_DELETED),
                    at(Leg.FINISH, STREAMS_DROPPED, PAGES_DELETED))
            .flatMap(List::stream)
            .toList();

    /** A move up to its rollback window, and the two ways on from there. */
    enum Leg {
        MOVE("rollback window"),
        ROLLBACK("rolled back"),
        FINISH("done");

        final String end;

        Leg(String end) {
            this.end = end;
        }
    }

    static List<Moment> at(Leg leg, PausePoint first, PausePoint last) {
        Set<PausePoint> points = EnumSet.range(first, last);
        return points.stream().map(point -> new Moment(leg, point)).toList();
    }

    boolean isBefore(PausePoint other) {
        return point.compareTo(other) < 0;
    }

    /** Whether writers to the moving keys may have to wait for the mover. */
    boolean isInCutover() {
        return EnumSet.range(CLOSED, OPENED).contains(point);
    }

    @Override
    public String toString() {
        return leg + " " + point;
    }
}
