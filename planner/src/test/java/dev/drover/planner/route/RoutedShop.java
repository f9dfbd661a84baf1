package dev.drover.planner.route;

import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.schema.Operation;
import dev.drover.planner.schema.Policy;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Routine;
import dev.drover.planner.schema.Schema;
import dev.drover.planner.schema.TestSchema;
import dev.drover.planner.schema.Trigger;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The shop with views, functions, triggers and policies of each kind that routing tells apart. */
final class RoutedShop {
    static final Schema SCHEMA = schema();

    private RoutedShop() {}

    static PlanContext context(@Nullable Keyspace scope) {
        return new PlanContext(SCHEMA, "owner", List.of("public"), Set.of("scratch"), scope);
    }

    private static Schema schema() {
        TestSchema shop = TestSchema.shop()
                .distributed("tenants", "tenant text!, v int", TestSchema.TENANTS)
                .distributed(
                        "defaulted",
                        "k bigint=(current_setting('drover.key'::text))::bigint, v int",
                        TestSchema.CUSTOMERS)
                .view(
                        "paid",
                        "buyer bigint, customer_id bigint",
                        "SELECT customer_id AS buyer, order_id AS customer_id FROM public.orders WHERE status = 'paid';")
                .view(
                        "totals",
                        "status text, n bigint",
                        "SELECT status, count(*) AS n FROM public.orders GROUP BY status;")
                .function("price_of", "id int", "sql", "SELECT price FROM products WHERE product_id = id")
                .function("setting", "wanted text", "sql", "SELECT value FROM settings WHERE name = $1")
                .function("order_count", "who bigint", "sql", "SELECT count(*) FROM orders WHERE customer_id = who")
                .function("reprice", "id int", "sql", "UPDATE products SET price = 1 WHERE product_id = id")
                .function("log_in", "who bigint", "sql", "SELECT set_config('app.user', who::text, false)")
                .function("close_orders", "who bigint", "plpgsql", """
                        <<outer>> DECLARE n int := 0; r record; c CURSOR FOR SELECT 1 FROM products;
                        BEGIN
                          FOR r IN SELECT * FROM orders WHERE customer_id = who LOOP
                            CONTINUE WHEN r.total IS NULL;
                            UPDATE orders SET status = 'closed' WHERE customer_id = $1 RETURNING 1 INTO STRICT n;
                          END LOOP;
                          FOR i IN REVERSE 3..1 BY 1 LOOP n := n + i; END LOOP;
                          CASE n WHEN 1, 2 THEN NULL; ELSE RAISE NOTICE 'n %', n USING HINT = 'x', TABLE = 'y'; END CASE;
                          IF n > 1 THEN GET DIAGNOSTICS n = ROW_COUNT; ELSIF n < 0 THEN PERFORM price_of(n); END IF;
                          RETURN order_count(who);
                        EXCEPTION WHEN unique_violation OR SQLSTATE '22012' THEN RAISE;
                        END outer""")
                .function("close_next", "who bigint", "plpgsql", "BEGIN who := who + 1; RETURN close_orders(who); END")
                .function(
                        "close_all_from",
                        "who bigint",
                        "plpgsql",
                        "BEGIN RETURN close_orders(who) + close_all_from(who + 1); END")
                .function("dynamic", "who bigint", "plpgsql", "BEGIN EXECUTE 'SELECT ' || who; END")
                .function(
                        "declared",
                        "who bigint",
                        "plpgsql",
                        "BEGIN EXECUTE 'SELECT ' || who; END",
                        new Routine.Declared(TestSchema.CUSTOMERS, 0));
        trigger(shop, "same_key", true, "UPDATE customers SET tier = 1 WHERE customer_id = coalesce(NEW.k, OLD.k)");
        trigger(shop, "other_key", true, "UPDATE customers SET tier = 1 WHERE customer_id = NEW.v");
        trigger(shop, "rekeyed", true, "NEW.k := 5");
        trigger(shop, "per_statement", false, "NULL");
        policy(shop, "own_policy", "EXISTS (SELECT 1 FROM public.customers c WHERE c.customer_id = own_policy.k)");
        policy(shop, "wide_policy", "v IN (SELECT tier FROM public.customers)");
        return shop.build();
    }

    private static void trigger(TestSchema shop, String table, boolean forEachRow, String statement) {
        Trigger trigger = new Trigger(
                "t",
                TestSchema.name(table),
                Trigger.Timing.BEFORE,
                forEachRow,
                false,
                EnumSet.allOf(Operation.class),
                List.of(),
                List.of());
        shop.distributed(table, "k bigint, v bigint", TestSchema.CUSTOMERS)
                .function(table, "", "plpgsql", "BEGIN " + statement + "; RETURN NEW; END")
                .behavior(table, new Relation.Behavior(List.of(trigger), false, List.of(), List.of()));
    }

    private static void policy(TestSchema shop, String table, String using) {
        Policy policy = new Policy("p", EnumSet.allOf(Operation.class), using, null);
        shop.distributed(table, "k bigint, v bigint", TestSchema.CUSTOMERS)
                .behavior(table, new Relation.Behavior(List.of(), true, List.of(policy), List.of()));
    }
}
