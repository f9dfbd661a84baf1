package dev.drover.planner.route;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.planner.Planner;
import dev.drover.planner.placement.Oids;
import dev.drover.planner.placement.ShardMap;
import dev.drover.planner.placement.Slots;
import dev.drover.planner.schema.TestSchema;
import dev.drover.planner.sql.Source;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class PlanCacheTest {
    private final Planner planner = new Planner();
    private final PlanContext context = RoutedShop.context(null);

    private Plan plan(String sql) {
        return planner.plan(Source.of(sql), context);
    }

    @Property(seed = "1", tries = 200)
    void aCachedPlanRoutesByEachStatementsOwnLiterals(@ForAll long key) {
        ShardMap map = TestSchema.map(7);
        Source source = Source.of("SELECT * FROM orders WHERE note <> '" + key + "' AND customer_id = " + key);
        assertThat(planner.plan(source, context).footprint().shards(map, Arguments.of(source)))
                .contains(map.owner(TestSchema.CUSTOMERS, Slots.ofInteger(key)))
                .hasSize(key == Long.MIN_VALUE ? 7 : 1);
    }

    @Test
    void literalsThatThePlannerReadSetPlansApart() {
        Plan first = plan("SELECT status, total FROM orders WHERE customer_id = 1 ORDER BY 1");
        Plan second = plan("SELECT status, total FROM orders WHERE customer_id = 1 ORDER BY 2");
        assertThat(second).isNotSameAs(first);
        assertThat(plan("SELECT status, total FROM orders WHERE customer_id = 9 ORDER BY 1"))
                .isSameAs(first);
        assertThat(plan("SELECT status, total FROM orders WHERE customer_id = 9 ORDER BY 2"))
                .isSameAs(second);
        assertThat(plan("SET work_mem = '1MB'").statement())
                .isNotEqualTo(plan("SET work_mem = '2MB'").statement());
    }

    @Test
    void anotherSearchPathHasItsOwnPlan() {
        Source source = Source.of("SELECT * FROM orders");
        planner.plan(source, context);
        assertThat(planner.cached(source, RoutedShop.context(null))).isNotNull();
        assertThat(planner.cached(source, new PlanContext(RoutedShop.SCHEMA, "owner", List.of(), Set.of(), null)))
                .isNull();
    }

    @Test
    void aPlanOverSeveralShardsIsKeptForTheLiteralsThatItPinned() {
        Plan plan = plan("SELECT * FROM orders WHERE total > 1 LIMIT 5");
        Function<String, String> limit = tail -> plan.across(
                Source.of("SELECT * FROM orders WHERE total > " + tail), String.class, a -> a.pin(1) + " for " + tail);
        assertThat(limit.apply("1 LIMIT 5")).isEqualTo("5 for 1 LIMIT 5");
        assertThat(limit.apply("2 LIMIT 6")).isEqualTo("6 for 2 LIMIT 6");
        assertThat(limit.apply("3 LIMIT 5")).isEqualTo("5 for 1 LIMIT 5");
    }

    @Test
    void onlyReadsThatCanRunTwiceArePure() {
        assertThat(plan("SELECT now(), count(*) FROM orders").isPure()).isTrue();
        assertThat(List.of(
                        "SELECT random()",
                        "SELECT * FROM orders FOR SHARE",
                        "SELECT * FROM scratch",
                        "SELECT 1 INTO t",
                        "SELECT price_of(1)",
                        "WITH d AS (DELETE FROM orders) SELECT 1"))
                .noneMatch(sql -> plan(sql).isPure());
    }

    @Test
    void keyLiteralsBecomeParameters() {
        Parameterized form =
                Objects.requireNonNull(plan("SELECT 1 FROM orders WHERE status = 'paid' AND customer_id = 7 LIMIT 2")
                        .parameterized());
        assertThat(form.sql()).hasToString("SELECT ?0 FROM orders WHERE status = ?1 AND customer_id = $1 LIMIT ?3");
        assertThat(form.literals()).containsExactly(2);
        assertThat(form.types()).containsExactly(Oids.INT4);
    }

    @Test
    void anIntricateStatementIsPlannedWithoutPruning() {
        for (String step : List.of("SELECT a.* FROM c%1$d a, c%1$d b", "SELECT * FROM c%d")) {
            String ctes = IntStream.range(0, 300)
                    .mapToObj(i -> ", c" + (i + 1) + " AS (" + step.formatted(i) + ")")
                    .collect(Collectors.joining());
            Source source = Source.of("WITH c0 AS (TABLE orders)" + ctes + " SELECT * FROM c300 WHERE customer_id = 1");
            assertThat(planner.plan(source, context).footprint().shards(TestSchema.map(3), Arguments.of(source)))
                    .hasSize(3);
        }
    }
}
