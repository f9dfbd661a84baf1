package dev.drover.shop.report;

import dev.drover.shop.customer.CustomerRepository;
import dev.drover.spring.outbox.Outbox;
import dev.drover.spring.outbox.OutboxEvent;
import dev.drover.spring.outbox.OutboxHandler;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.data.domain.ScrollPosition;
import org.springframework.data.support.WindowIterator;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Component;
import org.springframework.transaction.support.TransactionOperations;

/** After each of a customer's events, copies that customer's totals to the home shard. A repeat changes nothing. */
@Component
class SalesProjection implements OutboxHandler {
    private static final Logger LOG = LoggerFactory.getLogger(SalesProjection.class);
    private static final String COPY = """
            INSERT INTO projected_sales AS p
            SELECT customer_id, month, orders, cents, :sequence FROM sales WHERE customer_id = :customer
            ON CONFLICT (customer_id, month) DO UPDATE
            SET orders = excluded.orders, cents = excluded.cents, sequence = excluded.sequence
            WHERE p.sequence <= excluded.sequence""";

    private final JdbcClient sql;
    private final CustomerRepository customers;
    private final Outbox outbox;
    private final TransactionOperations transactions;

    SalesProjection(JdbcClient sql, CustomerRepository customers, Outbox outbox, TransactionOperations transactions) {
        this.sql = sql;
        this.customers = customers;
        this.outbox = outbox;
        this.transactions = transactions;
    }

    @Override
    public void handle(OutboxEvent event) {
        LOG.info("Customer {}, event {}: {}", event.key(), event.sequence(), event.type());
        sql.sql(COPY)
                .param("customer", event.key())
                .param("sequence", event.sequence())
                .update();
    }

    /** Empties the projection, and has the outbox fill it again. Purchases can go on meanwhile. */
    void rebuild() {
        sql.sql("DELETE FROM projected_sales").update();
        WindowIterator.of(customers::findFirst500ByOrderById)
                .startingAt(ScrollPosition.keyset())
                .forEachRemaining(customer -> transactions.executeWithoutResult(
                        status -> outbox.publish(customer.getId(), "TotalsRequested", null)));
    }
}
