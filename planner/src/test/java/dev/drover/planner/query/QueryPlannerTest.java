package dev.drover.planner.query;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.planner.SqlError;
import dev.drover.planner.route.Analysis;
import dev.drover.planner.route.Arguments;
import dev.drover.planner.route.Plan;
import dev.drover.planner.route.PlanContext;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.TestSchema;
import dev.drover.planner.sql.Source;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class QueryPlannerTest {
    /** Lines that start with "> " are statements. -Ddrover.golden=write replaces the plans below them. */
    private static final Path GOLDEN = Path.of("src/test/resources/dev/drover/planner/query/plans.txt");

    private static final int SHARDS = 3;

    private final PlanContext context = new PlanContext(
            TestSchema.shop()
                    .primaryKey("settings", "name")
                    .distributed("secrets", "customer_id bigint!, kind text", TestSchema.CUSTOMERS)
                    .behavior("secrets", new Relation.Behavior(List.of(), true, List.of(), List.of()))
                    .view(
                            "paid",
                            "buyer bigint, total numeric",
                            "SELECT customer_id, total FROM public.orders WHERE status = 'paid'")
                    .view(
                            "totals",
                            "status text, n bigint",
                            "SELECT status, count(*) FROM public.orders GROUP BY status")
                    .view("kinds", "kind text", "SELECT DISTINCT kind FROM public.secrets")
                    .function("order_count", "who bigint", "sql", "SELECT count(*) FROM orders WHERE customer_id = who")
                    .function("two_steps", "", "sql", "SELECT 1; SELECT count(*) FROM orders")
                    .build(),
            "app",
            List.of("public"),
            Set.of("scratch"),
            null);

    @Test
    void plansAndRefusalsMatchTheGoldenFile() throws IOException {
        StringBuilder actual = new StringBuilder();
        for (String line : Files.readAllLines(GOLDEN)) {
            if (line.startsWith("#")) {
                actual.append(line).append("\n\n");
            } else if (line.startsWith("> ")) {
                actual.append(line)
                        .append('\n')
                        .append(describe(Source.of(line.substring(2))))
                        .append('\n');
            }
        }
        if ("write".equals(System.getProperty("drover.golden"))) {
            Files.writeString(GOLDEN, actual);
        }
        assertThat(actual.toString()).isEqualToNormalizingNewlines(Files.readString(GOLDEN));
    }

    @Test
    void withoutPushdownShardsOnlyScan() {
        Source source = Source.of("SELECT status, count(*) FROM orders WHERE total > 5 GROUP BY 1");
        Step.Finish finish = (Step.Finish)
                QueryPlanner.plan(new Analysis(source, context), false).root();
        assertThat(finish.inputs().getFirst().step().sql().describe(source))
                .isEqualTo("SELECT _t1.total AS c1, _t1.status AS c2 FROM public.orders AS _t1");
    }

    @Test
    void aPlanServesOtherLiteralsUnlessItComparedThem() {
        String sql = "SELECT total + %d FROM orders WHERE order_id > %d GROUP BY total + %d";
        Plan plan = new Plan(Source.of(sql.formatted(1, 5, 1)), context);
        QueryPlan first = across(plan, sql.formatted(1, 5, 1));

        assertThat(across(plan, sql.formatted(1, 9, 1))).isSameAs(first);
        assertThat(across(plan, sql.formatted(1, 5, 2))).isNotSameAs(first);
    }

    private static QueryPlan across(Plan plan, String sql) {
        return plan.across(Source.of(sql), QueryPlan.class, analysis -> QueryPlanner.plan(analysis, true));
    }

    @Test
    void plansLargeAndDeepQueries() {
        String nested = "SELECT product_id FROM stock";
        for (int i = 0; i < 40; i++) {
            nested = "SELECT product_id FROM " + (i % 2 == 0 ? "order_items" : "stock") + " WHERE product_id IN ("
                    + nested + ")";
        }
        String joined = IntStream.range(1, 60)
                .mapToObj(i -> " JOIN orders o%d ON o%d.%s = o0.customer_id"
                        .formatted(i, i, i % 2 == 0 ? "customer_id" : "order_id"))
                .collect(Collectors.joining("", "SELECT count(*) FROM orders o0", ""));
        String sum = "SELECT sum(total" + " + 1".repeat(350) + ") FROM orders GROUP BY status";
        String list = "SELECT count(*) FROM orders WHERE order_id IN (0" + ", 1".repeat(50_000) + ")";
        String doubling = "SELECT order_id, total FROM orders";
        for (int i = 0; i < 40; i++) {
            String order = i < 20 ? " ORDER BY order_id" : "";
            doubling = "SELECT order_id, total / total AS total FROM (" + doubling + order
                    + ") s WHERE total > 0 OR order_id > 0";
        }
        String unfiltered = doubling.replace(" WHERE total > 0 OR order_id > 0", "") + " LIMIT 1";
        for (String sql : List.of(nested, joined, sum, list, doubling, unfiltered)) {
            assertThat(describe(Source.of(sql))).doesNotContain("refused");
        }
    }

    private String describe(Source source) {
        StringBuilder out = new StringBuilder();
        try {
            describe(QueryPlanner.plan(new Analysis(source, context), true).root(), "", source, out);
        } catch (SqlError refusal) {
            out.append("refused: ").append(refusal.getMessage()).append(". ");
            out.append(refusal.fields().get(SqlError.DETAIL)).append('\n');
        }
        return out.toString();
    }

    private static void describe(Step step, String prefix, Source source, StringBuilder out) {
        String indent = " ".repeat(prefix.length() - prefix.stripLeading().length() + 2);
        String sql = ": " + step.sql().describe(source) + "\n";
        out.append(prefix);
        List<Step.Input> inputs = List.of();
        switch (step) {
            case Step.Route route ->
                out.append("Route to ").append(route.site()).append(sql);
            case Step.Scatter scatter -> {
                int shards = scatter.footprint()
                        .shards(TestSchema.map(SHARDS), Arguments.of(source))
                        .size();
                out.append("Scatter to ").append(shards).append(sql);
            }
            case Step.Finish finish -> {
                out.append("Finish on ").append(finish.site()).append(sql);
                inputs = finish.inputs();
            }
            case Step.Share share -> {
                describe(share.body(), "Share, ", source, out);
                inputs = share.inputs();
            }
            case Step.Claim claim -> {
                out.append("Claim").append(sql);
                describe(claim.candidates().step(), indent + "input" + claim.batchId() + " = ", source, out);
            }
        }
        for (Step.Input input : inputs) {
            String lookup = input.lookupColumns().isEmpty() ? "" : " by " + input.lookupColumns();
            describe(input.step(), indent + "input" + input.id() + lookup + " = ", source, out);
        }
    }
}
