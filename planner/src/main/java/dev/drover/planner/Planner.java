package dev.drover.planner;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.drover.planner.route.Pins;
import dev.drover.planner.route.Plan;
import dev.drover.planner.route.PlanContext;
import dev.drover.planner.schema.Schema;
import dev.drover.planner.sql.Ddl;
import dev.drover.planner.sql.Shape;
import dev.drover.planner.sql.Source;
import org.jspecify.annotations.Nullable;

/** Plans statements, and keeps the plans by shape and context. One serves all of a router's sessions. */
public final class Planner {
    public static final long DEFAULT_CACHE_BYTES = Heap.share(8, 64 << 20);

    private static final int BYTES_PER_PLAN = 4096;
    private static final int BYTES_PER_CHAR = 64;

    private final Cache<Key, Plan> plans;

    /** A shape's first plan is kept without pins, and tells which literals set the others apart. */
    private record Key(
            Shape shape,
            boolean standardStrings,
            PlanContext context,
            @Nullable Pins pins) {
        Key(Source source, PlanContext context, @Nullable Pins pins) {
            this(source.shape(), source.standardConformingStrings(), context, pins);
        }
    }

    public Planner() {
        this(DEFAULT_CACHE_BYTES);
    }

    public Planner(long cacheBytes) {
        plans = Caffeine.newBuilder()
                .maximumWeight(cacheBytes)
                .weigher((Key key, Plan plan) ->
                        BYTES_PER_PLAN + BYTES_PER_CHAR * plan.source().text().length())
                .executor(Runnable::run)
                .build();
    }

    /** The plan if it is at hand, which takes no parsing. */
    public @Nullable Plan cached(Source source, PlanContext context) {
        if (source.text().length() > Plan.MAX_KEPT_CHARS) {
            return null;
        }
        Plan first = plans.getIfPresent(new Key(source, context, null));
        return first == null || first.pins().matches(source)
                ? first
                : plans.getIfPresent(new Key(source, context, first.pins().in(source)));
    }

    /**
     * The statement's plan, made now unless it is at hand.
     *
     * @throws SqlError 42601 if it doesn't parse, 54001 if it is too intricate, or a refusal
     */
    public Plan plan(Source source, PlanContext context) {
        Plan plan = cached(source, context);
        if (plan != null) {
            return plan;
        }
        try {
            plan = new Plan(source, context);
        } catch (StackOverflowError tooDeep) {
            // Statements, views and functions are each bounded, but can be nested in one another.
            throw SqlError.of(SqlState.STATEMENT_TOO_COMPLEX, "the statement is nested too deeply");
        }
        // DDL runs once, and may hold a password.
        if (!plan.isLarge()
                && !(plan.statement() instanceof Ddl)
                && plans.asMap().putIfAbsent(new Key(source, context, null), plan) != null) {
            plans.put(new Key(source, context, plan.pins()), plan);
        }
        return plan;
    }

    /** Drops the plans made for any other schema, which would otherwise keep it in memory. */
    public void retainOnly(Schema schema) {
        plans.asMap().keySet().removeIf(key -> !key.context().schema().equals(schema));
    }
}
