package dev.drover.router.query;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.drover.planner.query.Step;
import dev.drover.planner.query.Step.Site;
import dev.drover.planner.query.StepSql;
import dev.drover.planner.route.Footprint;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** A plan as a list of queries in the order that they run, with what earlier runs have learnt about them. */
final class Program {
    // A program lasts as long as its plan, so it must not refer to the plan's root. The cache drops it only after a
    // collection has taken that root, which is too late for a full heap unless the program can go in the same one.
    private static final Cache<Step, Program> BY_PLAN =
            Caffeine.newBuilder().weakKeys().softValues().build();

    sealed interface Task permits Stage, Rounds {}

    /** The loop of a {@link Step.Claim}. */
    record Rounds(int triedId, int batchId, Stage find, Stage sort, Stage lock) implements Task {}

    private final List<Stage> stages = new ArrayList<>();
    private final Map<Integer, List<Integer>> lookupColumns = new HashMap<>();
    private final Map<Integer, Layout> layouts = new ConcurrentHashMap<>();
    private final List<Task> preparation;
    private final int tableReaders;
    private boolean claims;
    private volatile boolean quick;

    private Program(Step root) {
        List<Task> tasks = flatten(Stage.RESULT, root);
        preparation = List.copyOf(tasks.subList(0, tasks.size() - 1));
        tableReaders = (int) stages.stream().filter(Stage::readsTables).count();
    }

    static Program of(Step root) {
        return BY_PLAN.get(root, Program::new);
    }

    private List<Task> flatten(int id, Step step) {
        List<Task> tasks = new ArrayList<>();
        switch (step) {
            case Step.Route route -> tasks.add(stage(id, "Route", route.sql(), route.site(), null));
            case Step.Scatter scatter -> tasks.add(stage(id, "Scatter", scatter.sql(), Site.ANY, scatter.footprint()));
            case Step.Finish finish -> {
                finish.inputs().forEach(input -> tasks.addAll(flatten(input)));
                tasks.add(stage(id, "Finish", finish.sql(), finish.site(), null));
            }
            case Step.Share share -> {
                share.inputs().forEach(input -> tasks.addAll(flatten(input)));
                tasks.addAll(flatten(id, share.body()));
            }
            case Step.Claim claim -> {
                claims = true;
                layouts.put(claim.triedId(), new Layout(List.of(Carrier.TEXT)));
                layouts.put(claim.batchId(), new Layout(List.of(Carrier.TEXT)));
                List<Task> listing = flatten(claim.candidates());
                Stage lock = (Stage) flatten(id, claim.locked()).getLast();
                tasks.add(new Rounds(
                        claim.triedId(), claim.batchId(), (Stage) listing.getFirst(), (Stage) listing.getLast(), lock));
            }
        }
        return tasks;
    }

    /** An input that several steps read runs before the first. */
    private List<Task> flatten(Step.Input input) {
        boolean known = lookupColumns.putIfAbsent(input.id(), input.lookupColumns()) != null;
        return known ? List.of() : flatten(input.id(), input.step());
    }

    private Stage stage(int id, String kind, StepSql sql, Site site, @Nullable Footprint footprint) {
        boolean shared = footprint != null && !sql.holes().isEmpty();
        Stage stage = new Stage(id, shared ? "Share" : kind, sql, site, footprint);
        stages.add(stage);
        return stage;
    }

    /** All that runs before the {@link #result}. */
    List<Task> preparation() {
        return preparation;
    }

    Stage result() {
        return stages.getLast();
    }

    /** Every stage, after those that it reads. */
    List<Stage> stages() {
        return stages;
    }

    /** Whether it needs more than the one snapshot that binding a query gives. A claim reads afresh each round. */
    boolean needsCommonSnapshot() {
        return tableReaders > 1 && !claims;
    }

    List<Integer> lookupColumns(int id) {
        return lookupColumns.getOrDefault(id, List.of());
    }

    boolean knowsLayout(int id) {
        return layouts.containsKey(id);
    }

    Layout layout(int id) {
        return Objects.requireNonNull(layouts.get(id), "an input is read before it is computed");
    }

    void learn(Stage stage, Layout layout) {
        layouts.put(stage.id(), stage.sql().needsDomains() ? layout : layout.withoutDomains());
    }

    /** Whether the last run was short and moved few rows. */
    boolean isQuick() {
        return quick;
    }

    void ran(boolean wasQuick) {
        if (quick != wasQuick) {
            quick = wasQuick;
        }
    }
}
