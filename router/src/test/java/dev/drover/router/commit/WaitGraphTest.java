package dev.drover.router.commit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.router.commit.WaitGraph.Local;
import dev.drover.router.commit.WaitGraph.Party;
import dev.drover.router.commit.WaitGraph.Reported;
import dev.drover.router.commit.WaitGraph.Wait;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class WaitGraphTest {
    private static final Reported OLD = new Reported(new UUID(0, 1), 1, 100);
    private static final Reported YOUNG = new Reported(new UUID(0, 2), 1, 200);
    private static final Reported YOUNGEST = new Reported(new UUID(0, 2), 2, 200);

    private static Wait waits(Party waiter, Party holder, int shardId) {
        return new Wait(waiter, holder, shardId, "");
    }

    private static List<Reported> victims(Wait... waits) {
        return Stream.of(OLD, YOUNG, YOUNGEST)
                .filter(new WaitGraph(List.of(waits))::isVictim)
                .toList();
    }

    @Test
    void theYoungestInTheCycleIsTheOnlyVictim() {
        assertThat(victims(waits(OLD, YOUNG, 0), waits(YOUNG, OLD, 1), waits(YOUNGEST, OLD, 1)))
                .containsExactly(YOUNG);
        assertThat(victims(waits(OLD, YOUNG, 0), waits(YOUNG, YOUNGEST, 1), waits(YOUNGEST, OLD, 1)))
                .containsExactly(YOUNGEST);
    }

    @Test
    void aCycleMayPassThroughATransactionOnOneShard() {
        Local direct = new Local(0, 77);
        assertThat(victims(waits(OLD, direct, 0), waits(direct, YOUNG, 0), waits(YOUNG, OLD, 1)))
                .containsExactly(YOUNG);
    }

    @Test
    void chainsAndCyclesWithinOneShardHaveNoVictim() {
        assertThat(victims(waits(OLD, YOUNG, 0), waits(YOUNG, YOUNGEST, 1))).isEmpty();
        assertThat(victims(waits(OLD, YOUNG, 0), waits(YOUNG, OLD, 0))).isEmpty();
    }
}
