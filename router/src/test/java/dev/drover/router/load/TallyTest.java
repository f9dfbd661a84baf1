package dev.drover.router.load;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.planner.placement.KeyType;
import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.ShardSet;
import dev.drover.planner.placement.Slots;
import dev.drover.planner.route.SoleKey;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TallyTest {
    private static final Keyspace CUSTOMERS = new Keyspace(1, "customer_id", KeyType.INTEGER);
    private static final ShardSet SHARD = ShardSet.of(List.of(new Shard(0, "s1")));

    @Test
    void theSlotsOfSeveralKeyspacesDoNotShareTheirHashes() {
        Set<Integer> places = new HashSet<>();
        for (int keyspace = 1; keyspace <= 4; keyspace++) {
            for (int slot = 0; slot < 4096; slot++) {
                places.add(Long.hashCode(Tally.idOf(keyspace, slot)) & 0xFFFF);
            }
        }
        assertThat(places).hasSizeGreaterThan(3 * 4096);
    }

    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3})
    void findsTheTopTenOfAMillionKeysAndOverstatesNone(long seed) {
        Random random = new Random(seed);
        List<Tally> tallies = List.of(new Tally(), new Tally());
        Map<String, Long> truth = new HashMap<>();
        for (int i = 0; i < 200_000; i++) {
            long key = (long) Math.pow(1_000_000, random.nextDouble());
            truth.merge(Long.toString(key), 1L, Long::sum);
            SoleKey sole = new SoleKey(CUSTOMERS, Long.toString(key), Slots.ofInteger(key));
            tallies.get(i % 2).add(SHARD, sole, new Cost(false, false, 1_000, 1, 10));
        }

        List<KeyCounts> found = new Report(tallies).heaviest(key -> false);

        assertThat(found.stream().limit(10).map(each -> each.key.key()))
                .containsExactlyElementsOf(truth.keySet().stream()
                        .sorted(Comparator.<String, Long>comparing(truth::get).reversed())
                        .limit(10)
                        .toList());
        assertThat(found)
                .hasSizeLessThanOrEqualTo(2 * Report.MAX_KEYS)
                .allSatisfy(each -> assertThat(each.requests).isLessThanOrEqualTo(truth.get(each.key.key())));
        assertThat(tallies.getFirst().slots.values())
                .allSatisfy(slot -> assertThat(slot.keys).hasSizeLessThanOrEqualTo(4));
    }

    @Test
    void thePartsOfASplitKeyAreOneKeyAndLeaveRoomForOthers() {
        Tally tally = new Tally();
        for (int part = 0; part < 256; part++) {
            tally.add(SHARD, new SoleKey(CUSTOMERS, "1", 4096 + part), new Cost(false, false, 9_000, 1, 10));
        }
        tally.add(SHARD, new SoleKey(CUSTOMERS, "2", 5), new Cost(false, false, 1_000, 1, 10));

        assertThat(new Report(List.of(tally)).heaviest(key -> false))
                .extracting(each -> each.key.key() + " in " + each.key.slot() + ": " + each.requests)
                .containsExactly("1 in 4096: 256", "2 in 5: 1");
    }

    @Test
    void aLatencyIsUnderItsBucketsBoundAndNotUnderTheOneBefore() {
        for (long micros = 1; micros < 100_000_000; micros += 1 + micros / 7) {
            int bucket = ShardCounts.bucket(micros);
            assertThat((double) micros)
                    .isLessThan(Math.pow(2, bucket / 2.0))
                    .isGreaterThanOrEqualTo(Math.pow(2, (bucket - 1) / 2.0));
        }
    }
}
