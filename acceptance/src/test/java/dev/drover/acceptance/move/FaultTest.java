package dev.drover.acceptance.move;

import static dev.drover.acceptance.move.Moment.Leg.MOVE;
import static dev.drover.acceptance.move.Moment.Leg.ROLLBACK;
import static dev.drover.operations.move.PausePoint.ARMED;
import static dev.drover.operations.move.PausePoint.CHECKED;
import static dev.drover.operations.move.PausePoint.CLOSED;
import static dev.drover.operations.move.PausePoint.FOLLOWING;
import static dev.drover.operations.move.PausePoint.HANDED_OVER;
import static dev.drover.operations.move.PausePoint.OPENED;
import static dev.drover.operations.move.PausePoint.PUBLISHED;
import static dev.drover.operations.move.PausePoint.RECORDED;
import static dev.drover.operations.move.PausePoint.STREAMING_BACK;
import static dev.drover.operations.move.PausePoint.VERIFIED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestServer;
import java.io.IOException;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Under {@link Traffic}, the same slots go back and forth between s2 and s3, and each fault strikes at each step. */
class FaultTest extends OnMoves {
    private static final long SEED = Long.getLong("drover.seed", 5);

    private long key;

    enum Fault {
        MOVER_KILLED,
        SOURCE_CRASHED,
        TARGET_CRASHED,
        HOME_CRASHED,
        DIRECT_WRITER,
        DIRECT_WRITER_WITH_SNAPSHOT,
        LONG_TRANSACTION,
        PREPARED_TRANSACTION,
        STREAM_CUT,
        CHANGES_REPEATED,
        ROW_CORRUPTED,
        TAKEN_BACK,
        MOVED_AGAIN,
        ROUTER_FROZEN;

        List<Moment> moments() {
            return switch (this) {
                // Before, there is no copy and no stream; and what has been verified is the data.
                case ROW_CORRUPTED -> both(Moment.at(MOVE, PUBLISHED, ARMED), Moment.at(ROLLBACK, ARMED, ARMED));
                case CHANGES_REPEATED ->
                    both(Moment.at(MOVE, FOLLOWING, STREAMING_BACK), Moment.at(ROLLBACK, ARMED, OPENED));
                case TAKEN_BACK -> Moment.at(MOVE, CHECKED, STREAMING_BACK);
                default -> Moment.ALL;
            };
        }
    }

    @BeforeAll
    void createTables() throws SQLException {
        Traffic.createTables(moves.router());
        key = moves.keyOn("accounts", "s2");
    }

    /** The worst moments, and one other fault by chance. A router that freezes earlier is waited for until its lease lapses. */
    static Stream<Arguments> sample() {
        Random random = new Random(SEED);
        List<Fault> quick = List.copyOf(
                EnumSet.complementOf(EnumSet.of(Fault.MOVER_KILLED, Fault.TARGET_CRASHED, Fault.ROUTER_FROZEN)));
        Fault other = quick.get(random.nextInt(quick.size()));
        return Stream.of(
                arguments(
                        Fault.MOVER_KILLED,
                        both(Moment.at(MOVE, CLOSED, HANDED_OVER), Moment.at(ROLLBACK, OPENED, OPENED))),
                arguments(Fault.TARGET_CRASHED, Moment.at(MOVE, HANDED_OVER, HANDED_OVER)),
                arguments(Fault.ROUTER_FROZEN, Moment.at(MOVE, VERIFIED, VERIFIED)),
                arguments(
                        other,
                        List.of(other.moments()
                                .get(random.nextInt(other.moments().size())))));
    }

    /** -Ddrover.faults=REGEX and -Ddrover.moments=REGEX pick some by name. */
    static Stream<Fault> faults() {
        return Arrays.stream(Fault.values()).filter(fault -> isPicked(fault, "drover.faults"));
    }

    @ParameterizedTest
    @MethodSource("sample")
    void clientsNoticeNothing(Fault fault, List<Moment> moments) throws Exception {
        try (RouterProcess apart = fault == Fault.ROUTER_FROZEN ? new RouterProcess(moves.home()) : null;
                Traffic traffic = new Traffic(
                        moves,
                        List.of(moves.router(), apart != null ? apart.endpoint : moves.cluster.router(1)),
                        key)) {
            Set<Moment> untried = new HashSet<>(moments);
            while (!untried.isEmpty()) {
                try {
                    new Trip(moves, traffic, key, untried).run(apart != null ? new Freeze(apart) : of(fault));
                } finally {
                    if (apart != null) {
                        apart.signal("CONT");
                    }
                }
            }
        }
    }

    @Tag("soak")
    @ParameterizedTest
    @MethodSource("faults")
    void clientsNoticeNothingAtAnyStep(Fault fault) throws Exception {
        clientsNoticeNothing(
                fault,
                fault.moments().stream()
                        .filter(at -> isPicked(at, "drover.moments"))
                        .toList());
    }

    private Trip.Fault of(Fault fault) {
        return switch (fault) {
            // The old runner stays at its pause, and wakes up when the leg is over.
            case MOVER_KILLED -> (trip, moment, pause) -> moves.mover.kill();
            case SOURCE_CRASHED -> (trip, moment, pause) -> crash(trip, trip.source(moment), pause);
            case TARGET_CRASHED -> (trip, moment, pause) -> crash(trip, trip.target(moment), pause);
            case HOME_CRASHED -> (trip, moment, pause) -> crash(trip, moves.home(), pause);
            case DIRECT_WRITER -> new Writers(Writers.Kind.DIRECT);
            case DIRECT_WRITER_WITH_SNAPSHOT -> new Writers(Writers.Kind.DIRECT_WITH_SNAPSHOT);
            case LONG_TRANSACTION -> new Writers(Writers.Kind.LONG);
            case PREPARED_TRANSACTION -> new Writers(Writers.Kind.PREPARED);
            case STREAM_CUT -> this::cutStreams;
            case CHANGES_REPEATED -> this::repeatChanges;
            case ROW_CORRUPTED -> new Corruption();
            case TAKEN_BACK -> new TakingBack();
            case MOVED_AGAIN -> new SecondMove();
            case ROUTER_FROZEN -> throw new IllegalArgumentException("it needs a router of its own");
        };
    }

    private void crash(Trip trip, Endpoint shard, Mover.Pause pause) throws IOException {
        trip.traffic.beginOutage();
        server(shard).kill();
        pause.close();
        server(shard).start();
    }

    private void cutStreams(Trip trip, Moment moment, Mover.Pause pause) throws SQLException {
        for (Endpoint shard : List.of(trip.source(moment), trip.target(moment))) {
            server(shard).superuser("postgres").execute("""
                    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                    WHERE backend_type ~ '^walsender|^logical.*worker'""");
        }
        pause.close();
    }

    /** The subscriber forgets how far it has come, and is sent again all that it has yet to confirm. */
    private void repeatChanges(Trip trip, Moment moment, Mover.Pause pause) throws Exception {
        for (Endpoint shard : List.of(trip.source(moment), trip.target(moment))) {
            Endpoint superuser = server(shard).superuser("app");
            for (String stream : superuser.column("SELECT subname FROM pg_subscription WHERE subenabled")) {
                // The launcher can't start another worker before the transaction ends.
                superuser.execute("""
                        DO $$ BEGIN
                            ALTER SUBSCRIPTION %1$s ENABLE;
                            LOOP
                                PERFORM pg_terminate_backend(pid) FROM pg_stat_subscription WHERE subname = '%1$s';
                                BEGIN
                                    PERFORM pg_replication_origin_advance('pg_' || oid, '0/1') FROM pg_subscription WHERE subname = '%1$s';
                                    RETURN;
                                EXCEPTION WHEN object_in_use THEN
                                    PERFORM pg_sleep(0.005);
                                END;
                            END LOOP;
                        END $$""".formatted(stream));
            }
        }
        if (moment.leg() == ROLLBACK || !moment.isBefore(STREAMING_BACK)) {
            trip.mayAlsoEnd("done");
        }
        pause.close();
    }

    private TestServer server(Endpoint shard) {
        return Stream.of(0, 1, 2)
                .map(moves.cluster::server)
                .filter(server -> server.port() == shard.port())
                .findFirst()
                .orElseThrow();
    }

    private static boolean isPicked(Object name, String property) {
        return name.toString().matches(System.getProperty(property, ".*"));
    }

    private static List<Moment> both(List<Moment> some, List<Moment> more) {
        return Stream.concat(some.stream(), more.stream()).toList();
    }

    private final class Corruption implements Trip.Fault {
        private String owner = "";

        @Override
        public void strike(Trip trip, Moment moment, Mover.Pause pause) throws SQLException {
            owner = trip.owner();
            trip.target(moment)
                    .execute("SET session_replication_role = replica; INSERT INTO probes VALUES (" + key + ")");
            trip.divert(moment.leg() == MOVE ? "failed" : "held");
            pause.close();
        }

        @Override
        public void afterLeg(Trip trip) throws Exception {
            if (moves.isAt(trip.move(), "held")) {
                moves.ask("release", trip.move());
                moves.await(trip.move(), "done");
            }
            if (!owner.isEmpty()) {
                assertThat(moves.show(trip.move(), "(message, warnings)"))
                        .contains("table public.probes", "differs in slots");
                assertThat(trip.owner()).isEqualTo(owner);
            }
        }
    }

    private final class TakingBack implements Trip.Fault {
        @Override
        public void strike(Trip trip, Moment moment, Mover.Pause pause) throws SQLException {
            moves.ask(moment.isBefore(RECORDED) ? "cancel" : "rollback", trip.move());
            trip.divert(moment.isBefore(CLOSED) ? "cancelled" : "rolled back");
            if (moment.point() == CLOSED) {
                // If its marker is late, the gate opens again.
                trip.mayAlsoEnd("cancelled");
            }
            pause.close();
        }

        @Override
        public void afterLeg(Trip trip) throws SQLException {
            assertThat(trip.owner()).isEqualTo(trip.from);
        }
    }

    /** Another move is refused up to the cutover, and after it takes the slots back to where their copies are. */
    private final class SecondMove implements Trip.Fault {
        private long second;

        @Override
        public void strike(Trip trip, Moment moment, Mover.Pause pause) throws SQLException {
            if (moment.isBefore(RECORDED)) {
                assertThatThrownBy(() -> moves.start("accounts", Moves.OF_S2, "s1"))
                        .hasMessageContaining("already moving");
            } else {
                trip.divert(moment.leg() == ROLLBACK ? "rolled back" : "done");
                second = moves.start("accounts", Moves.OF_S2, trip.other(trip.owner()), NO_WINDOW);
            }
            pause.close();
        }

        @Override
        public void afterLeg(Trip trip) throws Exception {
            if (second != 0) {
                moves.await(second, "done");
            }
        }
    }

    /** The router wakes up when the slots have changed hands or, if they already had, when the leg is over. */
    private final class Freeze implements Trip.Fault {
        private final RouterProcess router;
        private String oldOwner = "";

        Freeze(RouterProcess router) {
            this.router = router;
        }

        @Override
        public void strike(Trip trip, Moment moment, Mover.Pause pause) throws Exception {
            oldOwner = moves.show(trip.move(), "owner");
            trip.traffic.beginOutage();
            router.signal("STOP");
            pause.close();
        }

        @Override
        public boolean settle(Trip trip) throws Exception {
            if (!oldOwner.isEmpty() && (!moves.show(trip.move(), "owner").equals(oldOwner) || trip.hasArrived())) {
                router.signal("CONT");
                oldOwner = "";
            }
            return oldOwner.isEmpty();
        }
    }
}
