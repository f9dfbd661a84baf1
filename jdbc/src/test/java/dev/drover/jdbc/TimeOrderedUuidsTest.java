package dev.drover.jdbc;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class TimeOrderedUuidsTest {
    @Test
    void eachIsAVersion7AndSortsAfterTheLast() {
        Instant start = Instant.now().truncatedTo(ChronoUnit.MILLIS);
        List<UUID> made = Stream.generate(TimeOrderedUuids::next).limit(20_000).toList();
        assertThat(made).allMatch(uuid -> uuid.version() == 7 && uuid.variant() == 2);
        assertThat(made.stream().map(uuid -> uuid.toString().substring(0, 18)).toList())
                .isSorted()
                .doesNotHaveDuplicates();
        assertThat(TimeOrderedUuids.timeOf(made.getFirst())).isBetween(start, Instant.now());
    }

    @Test
    void theTimeIsThatOfTheStandardsExample() {
        assertThat(TimeOrderedUuids.timeOf(UUID.fromString("017F22E2-79B0-7CC3-98C4-DC0C0C07398F")))
                .isEqualTo(Instant.parse("2022-02-22T19:22:22Z"));
    }
}
