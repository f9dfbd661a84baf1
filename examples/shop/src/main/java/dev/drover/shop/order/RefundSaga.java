package dev.drover.shop.order;

import dev.drover.shop.order.Order.Status;
import dev.drover.spring.outbox.Outbox;
import dev.drover.spring.saga.Saga;
import dev.drover.spring.saga.SagaAbortedException;
import dev.drover.spring.saga.SagaStep;
import java.util.List;
import java.util.UUID;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** A refund holds no lock on one shard while it waits for another: each step commits by itself. */
@Configuration(proxyBeanMethods = false)
class RefundSaga {
    record Refund(UUID orderId, long productId, int quantity) {}

    private final OrderRepository orders;
    private final Stock stock;
    private final Outbox outbox;

    RefundSaga(OrderRepository orders, Stock stock, Outbox outbox) {
        this.orders = orders;
        this.stock = stock;
        this.outbox = outbox;
    }

    @Bean
    Saga<Refund> refund() {
        return new Saga<>(
                "refund",
                Refund.class,
                List.of(
                        SagaStep.of("hold", this::hold).compensatedBy(this::release),
                        SagaStep.of("restock", this::restock).onKey("stock", Refund::productId),
                        SagaStep.of("complete", this::complete)));
    }

    private void hold(Refund refund) {
        if (order(refund).view().status() != Status.PLACED) {
            throw new SagaAbortedException("The order has been refunded already.");
        }
        change(refund, Status.REFUNDING, "RefundRequested");
    }

    private void release(Refund refund) {
        change(refund, Status.PLACED, "RefundDeclined");
    }

    private void restock(Refund refund) {
        if (!stock.putBack(refund.productId(), refund.quantity())) {
            throw new SagaAbortedException("This product can't be returned.");
        }
    }

    private void complete(Refund refund) {
        change(refund, Status.REFUNDED, "OrderRefunded");
    }

    private void change(Refund refund, Status status, String event) {
        Order.View changed = order(refund).changeTo(status);
        outbox.publish(changed.customerId(), event, changed);
    }

    private Order order(Refund refund) {
        return orders.findById(refund.orderId()).orElseThrow();
    }
}
