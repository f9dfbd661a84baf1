package dev.drover.server.dev;

import dev.drover.planner.SqlError;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import java.time.Duration;
import java.util.random.RandomGenerator;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * About 50 statements a second on the shop, a third of them the whale's. Its writes store the values that rows already
 * have, so the data stays as someone who explores it left it.
 */
public final class DemoTraffic implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(DemoTraffic.class);
    private static final Duration PAUSE = Duration.ofMillis(20);
    private static final Duration PAUSE_AFTER_FAILURE = Duration.ofSeconds(2);
    private static final int ANSWER_LIMIT_MILLIS = 30_000;
    private static final int WHALE = 1;
    private static final int CUSTOMERS = 190;
    private static final int PRODUCTS = 50;
    private static final String HISTORY = """
            SELECT order_id, status, sum(quantity * unit_price) FROM orders JOIN order_items USING (customer_id, order_id)
            WHERE customer_id = ? GROUP BY customer_id, order_id ORDER BY created_at DESC LIMIT 20""";
    private static final String SAVE_ORDER = """
            UPDATE orders SET status = status
            WHERE customer_id = ? AND order_id = (SELECT max(order_id) FROM orders WHERE customer_id = ?)""";

    private final Thread thread;

    public DemoTraffic(DatabaseUrl router) {
        thread = Thread.ofVirtual().name("demo-traffic").start(() -> run(router));
    }

    private static void run(DatabaseUrl router) {
        RandomGenerator random = RandomGenerator.of("SplittableRandom");
        try {
            while (true) {
                try (AdminSession session = AdminSession.open(router, ANSWER_LIMIT_MILLIS)) {
                    session.script("RESET search_path; SET application_name = 'demo traffic'");
                    while (true) {
                        visit(session, random);
                        Thread.sleep(PAUSE);
                    }
                } catch (SqlError e) {
                    LOG.debug("The demo's traffic starts again: {}", e.getMessage());
                    Thread.sleep(PAUSE_AFTER_FAILURE);
                }
            }
        } catch (InterruptedException closed) {
            Thread.currentThread().interrupt();
        }
    }

    private static void visit(AdminSession session, RandomGenerator random) {
        long customer = random.nextInt(4) == 0 ? WHALE : (long) Math.pow(CUSTOMERS, random.nextDouble());
        int kind = random.nextInt(100);
        if (kind < 50) {
            session.execute(HISTORY, customer);
        } else if (kind < 80) {
            session.execute("SELECT * FROM customers WHERE customer_id = ?", customer);
        } else if (kind < 94) {
            session.execute(SAVE_ORDER, customer, customer);
        } else if (kind < 99) {
            session.script("BEGIN");
            session.execute(SAVE_ORDER, customer, customer);
            session.execute("UPDATE stock SET on_hand = on_hand WHERE product_id = ?", 1 + random.nextInt(PRODUCTS));
            session.script("COMMIT");
        } else {
            session.execute("SELECT date_trunc('month', created_at), sum(total) FROM orders GROUP BY 1 ORDER BY 1");
        }
    }

    @Override
    public void close() {
        thread.interrupt();
    }
}
