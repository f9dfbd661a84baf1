package dev.drover.operations;

import dev.drover.planner.balance.Balance;
import dev.drover.planner.balance.SlotLoad;
import dev.drover.planner.balance.Transfer;
import dev.drover.planner.schema.Schema;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.JsonSource;
import dev.drover.router.catalog.SchemaReader;
import dev.drover.router.login.DatabaseUrl;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import tools.jackson.core.type.TypeReference;

/** The job behind {@code drover.rebalance} and {@code drover.drain_shards}: it plans, and puts the moves in line. */
final class Rebalance {
    private static final String KEYSPACES = "SELECT id FROM drover.keyspace ORDER BY id";
    private static final String WEIGHTS = "SELECT json_object_agg(shard_id, weight) FROM drover.shard_weights";
    private static final String RANGES = """
            SELECT to_json(ARRAY(
                SELECT json_build_object('keyspaceId', keyspace_id, 'firstSlot', first_slot, 'lastSlot', last_slot, 'shardId', shard_id)
                FROM drover.slot_range))""";
    private static final String AFFINITIES = """
            SELECT to_json(ARRAY(
                SELECT json_build_object('keyspaceId', keyspace_id, 'slot', slot, 'shardId', shard_id) FROM drover.slot_affinity))""";

    private final DatabaseUrl catalog;
    private final Job job;
    private final Consumer<String> progress;
    private final boolean drainsOnly;

    private record Range(int keyspaceId, int firstSlot, int lastSlot, int shardId) {}

    private record Affinity(int keyspaceId, int slot, int shardId) {}

    Rebalance(DatabaseUrl catalog, Job job, Consumer<String> progress) {
        this.catalog = catalog;
        this.job = job;
        this.progress = progress;
        drainsOnly = job.arguments().containsKey("drained");
    }

    void run() {
        try (AdminSession home = AdminSession.open(catalog, 0);
                Sessions sessions = new Sessions(Member.all(catalog, home))) {
            if (home.isTrue("EXISTS (SELECT FROM drover.rebalance_report WHERE job_id = ?)", job.id())) {
                return;
            }
            boolean dryRun = job.isSet("dry_run");
            if (drainsOnly && !dryRun) {
                // DDL that began before the drain may yet give the shard slots.
                Gently.beginWithoutDdl(home);
                home.script("COMMIT");
            }
            List<String> keyspaces = home.column(KEYSPACES);
            RebalancePlan plan = plan(home, sessions);
            List<Integer> firstTime = plan.keyspaceIds().stream()
                    .filter(id -> FirstMove.isAtHome(home, id))
                    .toList();
            List<String> obstacles = List.of();
            if (!firstTime.isEmpty()) {
                progress.accept("Checking what would stop working");
                Schema schema = SchemaReader.read(home);
                obstacles = obstacles(home, schema, firstTime);
                if (!dryRun) {
                    FirstMove.requireNone(obstacles);
                    firstTime.forEach(id -> FirstMove.ready(catalog, home, schema, id, progress));
                }
            }
            // That may have made global indexes, whose keyspaces belong in the plan.
            if (!home.column(KEYSPACES).equals(keyspaces)) {
                plan = plan(home, sessions);
            }
            List<Object> steps = new ArrayList<>(plan.isolations());
            steps.addAll(Transfer.of(plan.targets(), Long.parseLong(job.argument("max_move_bytes"))));
            home.execute(
                    "SELECT drover.record_rebalance(?, ?::json, ?::json, ?::json, ?)",
                    job.id(),
                    json(steps),
                    json(sessions.members().stream().map(plan::report).toList()),
                    json(obstacles),
                    plan.message());
        }
    }

    private List<String> obstacles(AdminSession home, Schema schema, List<Integer> keyspaceIds) {
        return keyspaceIds.stream()
                .flatMap(id -> FirstMove.findings(home, schema, id, job.isSet("cut_off_clients")).stream())
                .distinct()
                .toList();
    }

    private RebalancePlan plan(AdminSession home, Sessions sessions) {
        progress.accept("Measuring slots");
        Set<Integer> drained = Set.copyOf(read(
                home,
                "SELECT to_json(ARRAY(SELECT shard_id FROM drover.drained_shard) || ?::int[])",
                new TypeReference<List<Integer>>() {},
                job.arguments().getOrDefault("drained", "{}")));
        Map<Integer, Double> weights = read(home, WEIGHTS, new TypeReference<Map<Integer, Double>>() {});
        drained.forEach(id -> weights.put(id, 0.0));
        Map<List<Integer>, Integer> bestOwners = new HashMap<>();
        for (Affinity affinity : read(home, AFFINITIES, new TypeReference<List<Affinity>>() {})) {
            if (weights.getOrDefault(affinity.shardId(), 0.0) > 0) {
                bestOwners.put(List.of(affinity.keyspaceId(), affinity.slot()), affinity.shardId());
            }
        }
        List<SlotLoad> slots = measure(home, sessions);
        List<SlotLoad> free = new ArrayList<>();
        Map<SlotLoad, Integer> targets = new HashMap<>();
        for (SlotLoad slot : slots) {
            Integer best = bestOwners.get(List.of(slot.keyspaceId(), slot.slot()));
            if (best == null) {
                free.add(slot);
            } else if (best != slot.ownerId() && (!drainsOnly || drained.contains(slot.ownerId()))) {
                targets.put(slot, best);
            }
        }
        String period = job.arguments().get("load_period");
        if (period != null) {
            return new ByLoad(home, period, weights).plan(slots, free);
        }
        targets.putAll(drainsOnly ? Balance.drain(free, weights) : Balance.even(free, weights));
        return new RebalancePlan(slots, targets, Map.of(), Map.of(), null);
    }

    private static List<SlotLoad> measure(AdminSession home, Sessions sessions) {
        Map<List<Integer>, Map<Integer, Long>> sizes = new HashMap<>();
        List<SlotLoad> slots = new ArrayList<>();
        for (Range range : read(home, RANGES, new TypeReference<List<Range>>() {})) {
            Map<Integer, Long> bySlot = sizes.computeIfAbsent(
                    List.of(range.keyspaceId(), range.shardId()),
                    unused -> read(
                            sessions.on(range.shardId()),
                            "SELECT drover.slot_sizes(?)",
                            new TypeReference<Map<Integer, Long>>() {},
                            range.keyspaceId()));
            for (int slot = range.firstSlot(); slot <= range.lastSlot(); slot++) {
                slots.add(SlotLoad.sized(range.keyspaceId(), slot, range.shardId(), bySlot.getOrDefault(slot, 0L)));
            }
        }
        return slots;
    }

    private static <T> T read(AdminSession session, String sql, TypeReference<T> type, Object... arguments) {
        return JsonSource.MAPPER.readValue(session.value(sql, arguments), type);
    }

    private static String json(Object value) {
        return JsonSource.MAPPER.writeValueAsString(value);
    }
}
