package dev.drover.router.failover;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class PositionsTest {
    private final Positions positions = new Positions();

    @Test
    void aReplicaThatWasBehindFromTheStartHasALagThoughThePrimaryIsQuiet() {
        positions.add(10, 500);
        positions.add(20, 500);
        assertThat(positions.freshAsOf(400)).isEmpty();
        assertThat(positions.laggingSince(400)).hasValue(10);
        assertThat(positions.laggingSince(500)).hasValue(20);
    }

    @Test
    void aReplicaKeepsALagWhenItsPositionIsForgotten() {
        for (int i = 0; i < 20_000; i++) {
            positions.add(i, 500 + i);
        }
        assertThat(positions.freshAsOf(500)).isEmpty();
        assertThat(positions.laggingSince(500)).hasValue(1_999);
    }
}
