package dev.drover.acceptance.placement;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.planner.placement.Key;
import dev.drover.planner.placement.KeyReader;
import dev.drover.planner.placement.KeyType;
import dev.drover.planner.placement.Mapping;
import dev.drover.planner.placement.SlotSet;
import dev.drover.planner.placement.Slots;
import dev.drover.planner.sql.Quote;
import dev.drover.router.catalog.JsonSource;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Routers and shards agree on every row's slot. */
class MappingTest {
    private static final Map<KeyType, String> VALUES = Map.of(
            KeyType.INTEGER, "(i - 20) * 461168601842738::int8",
            KeyType.UUID, "md5(i::text)::uuid",
            KeyType.TEXT,
                    "(ARRAY['', 'a', 'B', 'é', 'it''s', 'NULL', '{\"\\,}%', '李', '😀', 'ｚ'])[1 + i % 10] || repeat(' ', i / 10)",
            KeyType.DATE,
                    "CASE i WHEN 1 THEN '-infinity' WHEN 2 THEN 'infinity' ELSE date '2000-01-01' + (i - 20) * 50021 END",
            KeyType.TIMESTAMP, "timestamp '2000-01-01' + (i - 20) * interval '50021 days 1:07:00.25'",
            KeyType.TIMESTAMPTZ,
                    "CASE i WHEN 1 THEN 'infinity' ELSE timestamptz '2000-01-01+00' + (i - 20) * interval '140 years 0.000003 s' END");

    private static TestCluster cluster;

    @BeforeAll
    static void start() throws Exception {
        cluster = TestCluster.start(1);
    }

    @AfterAll
    static void stop() throws Exception {
        cluster.close();
    }

    @Test
    void javaAndSqlAgreeOnRandomMappings() throws SQLException {
        try (Connection shard = cluster.shard(0).connect()) {
            for (KeyType type : KeyType.values()) {
                String collation = type == KeyType.TEXT ? " COLLATE \"C\"" : "";
                Sql.execute(
                        shard,
                        "CREATE TABLE sample AS SELECT (" + VALUES.get(type) + ")" + collation
                                + " AS k, b FROM generate_series(1, 40) i, generate_series(1, 4) b");
                for (int seed = 0; seed < 6; seed++) {
                    compare(shard, type, seed % 2 == 0 || type.compareTo(KeyType.TEXT) > 0, new Random(seed));
                }
                Sql.execute(shard, "DROP TABLE sample");
            }
        }
    }

    private static void compare(Connection shard, KeyType type, boolean ranged, Random random) throws SQLException {
        List<Mapping.Start> ranges = new ArrayList<>(ranged ? List.of(new Mapping.Start(null, 0)) : List.of());
        Map<String, Integer> keys = new HashMap<>();
        Map<String, Integer> parts = new HashMap<>();
        String typeName = type.name().toLowerCase(Locale.ROOT);
        int slots = ranged ? 1 : Slots.COUNT;
        for (String key : Sql.column(shard, "SELECT drover.spelling(k) FROM sample WHERE b = 1 ORDER BY k")) {
            if (ranged && random.nextInt(5) == 0) {
                ranges.add(new Mapping.Start(key, slots++));
            }
            if (random.nextInt(3) == 0) {
                String tag = Sql.value(
                        shard, "SELECT drover.key_tag('%s', %s, %s)".formatted(typeName, ranged, Quote.literal(key)));
                keys.put(tag, slots);
                parts.put(tag, 1 + random.nextInt(3));
                slots += parts.get(tag);
            }
        }
        Mapping.Description description = new Mapping.Description(1, 1, ranges, keys, parts);
        Mapping mapping = new Mapping(description, type);
        SlotSet some = SlotSet.ofRuns(
                mapping,
                IntStream.range(0, slots)
                        .filter(slot -> random.nextBoolean())
                        .mapToObj(slot -> List.of(slot, slot + 1))
                        .toList());
        String document = Quote.literal(JsonSource.MAPPER.writeValueAsString(description))
                + "::jsonb || '{\"keyType\": \"" + typeName + "\"}'";
        String bucket = KeyType.INTEGER.hashSql("b");
        List<String> sql = Sql.rows(
                        shard,
                        "SELECT drover.mapped_slot_sql(%1$s, 'k', '%2$s'), drover.mapped_rows_sql(%1$s, '%3$s', 'k', '%2$s')"
                                .formatted(document, bucket, some))
                .getFirst();
        Sql.execute(
                shard, "BEGIN", "CREATE PUBLICATION valid FOR TABLE sample WHERE (" + sql.getLast() + ")", "ROLLBACK");
        if (type.compareTo(KeyType.TEXT) <= 0) {
            String hashes = Sql.value(shard, "SELECT drover.hashes_within(%s, '%s')".formatted(document, some));
            assertThat(Sql.column(
                            shard,
                            "SELECT DISTINCT %s FROM sample WHERE get_bit('%s'::bytea, %s) = 1"
                                    .formatted(sql.getLast(), hashes, type.hashSql("k"))))
                    .as("whether the rows that pass the guard's quick test are in the slots")
                    .isEqualTo(ranged ? List.of() : List.of("t"));
        }
        KeyReader reader = KeyReader.comparing(type);
        for (List<String> row : Sql.rows(
                shard,
                "SELECT drover.spelling(k), b, " + String.join(", ", sql) + ", " + some.sql(type, "k", bucket)
                        + " FROM sample")) {
            int slot = mapping.slot(reader.ofString(row.getFirst()), Key.of(Long.parseLong(row.get(1))));
            String inside = some.contains(slot) ? "t" : "f";
            assertThat(row.subList(2, 5))
                    .as("%s in %s", row, description)
                    .containsExactly(Integer.toString(slot), inside, inside);
            assertThat(reader.canonical(row.getFirst()))
                    .isEqualTo(type == KeyType.UUID ? row.getFirst().replace("-", "") : row.getFirst());
        }
    }

    @Test
    @Tag("soak")
    void tenThousandKeysHaveSlotsOfTheirOwn() throws SQLException {
        cluster.router().execute("CREATE TABLE many (k bigint)", "SELECT create_distributed_table('many', 'k')");
        try (Connection home = cluster.shard(0).connect()) {
            String keyspace = Sql.value(home, "SELECT id FROM drover.keyspace_of_table('many')");
            for (int first = 0; first < 10_000; first += 100) {
                Sql.execute(
                        home,
                        "SELECT drover.isolate_key(%s, i::text) FROM generate_series(%s, %2$s + 99) i"
                                .formatted(keyspace, first));
            }
            Sql.execute(home, """
                    SELECT drover.define_keyspace(id, key_type, (k ->> 'ranges')::json, 0, (k ->> 'mapping')::jsonb)
                    FROM drover.keyspace_of_table('many'), drover.describe_keyspace(id) k""");
            cluster.router().execute("INSERT INTO many SELECT generate_series(0, 19999)");
            String slot = Sql.value(home, "SELECT drover.row_slot_sql('many')");
            assertThat(Sql.value(
                            home,
                            "SELECT count(*) FROM many WHERE " + slot
                                    + " = CASE WHEN k < 10000 THEN 4096 + k ELSE drover.slot_of(k) END"))
                    .isEqualTo("20000");
        }
    }
}
