package dev.drover.shop.order;

import dev.drover.shop.customer.CustomerRepository;
import dev.drover.spring.ShardKey;
import dev.drover.spring.command.Commands;
import dev.drover.spring.counter.Counters;
import dev.drover.spring.outbox.Outbox;
import jakarta.validation.constraints.Positive;
import org.springframework.http.HttpStatus;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.server.ResponseStatusException;

@Service
class Purchases {
    record Request(long productId, @Positive int quantity) {}

    private final CustomerRepository customers;
    private final OrderRepository orders;
    private final Stock stock;
    private final Commands commands;
    private final Counters counters;
    private final Outbox outbox;

    Purchases(
            CustomerRepository customers,
            OrderRepository orders,
            Stock stock,
            Commands commands,
            Counters counters,
            Outbox outbox) {
        this.customers = customers;
        this.orders = orders;
        this.stock = stock;
        this.commands = commands;
        this.counters = counters;
        this.outbox = outbox;
    }

    /** One atomic transaction over up to three shards. A retry gets the first order, and takes no more stock. */
    @Transactional
    Order.View buy(@ShardKey long customerId, String requestId, Request request) {
        return commands.execute(customerId, requestId, request, Order.View.class, () -> place(customerId, request));
    }

    private Order.View place(long customerId, Request request) {
        if (!customers.existsById(customerId)) {
            throw new ResponseStatusException(HttpStatus.NOT_FOUND, "There is no such customer.");
        }
        long price = stock.priceOf(request.productId())
                .orElseThrow(() -> new ResponseStatusException(HttpStatus.NOT_FOUND, "There is no such product."));
        if (!stock.take(request.productId(), request.quantity())) {
            throw new ResponseStatusException(HttpStatus.CONFLICT, "There isn't enough in stock.");
        }
        Order order = new Order(customerId, request.productId(), request.quantity(), price * request.quantity());
        Order.View placed = orders.save(order).view();
        counters.add("units sold", request.quantity());
        outbox.publish(customerId, "OrderPlaced", placed);
        return placed;
    }
}
