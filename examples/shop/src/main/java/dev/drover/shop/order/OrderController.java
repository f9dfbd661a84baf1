package dev.drover.shop.order;

import dev.drover.shop.order.RefundSaga.Refund;
import dev.drover.spring.paging.CursorPage;
import dev.drover.spring.paging.Cursors;
import dev.drover.spring.saga.Saga;
import dev.drover.spring.saga.SagaStatus;
import dev.drover.spring.saga.Sagas;
import jakarta.validation.Valid;
import jakarta.validation.constraints.Max;
import jakarta.validation.constraints.Min;
import jakarta.validation.constraints.NotBlank;
import jakarta.validation.constraints.Size;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import org.springframework.data.domain.Limit;
import org.springframework.data.domain.ScrollPosition;
import org.springframework.data.domain.Sort;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

@RestController
class OrderController {
    private static final Sort NEWEST_FIRST = Sort.by(Sort.Direction.DESC, "placedAt", "id");

    private final OrderRepository orders;
    private final Purchases purchases;
    private final Sagas sagas;
    private final Saga<Refund> refund;

    OrderController(OrderRepository orders, Purchases purchases, Sagas sagas, Saga<Refund> refund) {
        this.orders = orders;
        this.purchases = purchases;
        this.sagas = sagas;
        this.refund = refund;
    }

    @PostMapping("/customers/{customerId}/orders")
    @ResponseStatus(HttpStatus.CREATED)
    Order.View buy(
            @PathVariable long customerId,
            @RequestHeader("Idempotency-Key") @NotBlank @Size(max = 200) String requestId,
            @Valid @RequestBody Purchases.Request request) {
        return purchases.buy(customerId, requestId, request);
    }

    /** The query names the key, so it goes to one shard without a scope. */
    @GetMapping("/customers/{customerId}/orders")
    CursorPage<Order.View> history(
            @PathVariable long customerId,
            @RequestParam @Nullable String cursor,
            @RequestParam(defaultValue = "20") @Min(1) @Max(1000) int limit) {
        return CursorPage.of(orders.findByCustomerId(customerId, after(cursor), NEWEST_FIRST, Limit.of(limit))
                .map(Order::view));
    }

    /** Each shard gives at most one page, however deep the cursor is. */
    @GetMapping("/orders")
    CursorPage<Order.View> all(
            @RequestParam @Nullable String cursor, @RequestParam(defaultValue = "20") @Min(1) @Max(1000) int limit) {
        return CursorPage.of(
                orders.findBy(after(cursor), NEWEST_FIRST, Limit.of(limit)).map(Order::view));
    }

    /** The primary key's global index leads to the shard. */
    @GetMapping("/orders/{id}")
    Order.View find(@PathVariable UUID id) {
        return orders.findById(id)
                .map(Order::view)
                .orElseThrow(() -> new ResponseStatusException(HttpStatus.NOT_FOUND, "There is no such order."));
    }

    @PostMapping("/orders/{id}/refund")
    @ResponseStatus(HttpStatus.ACCEPTED)
    SagaStatus requestRefund(@PathVariable UUID id) {
        Order.View order = find(id);
        return sagas.start(
                refund, order.customerId(), id.toString(), new Refund(id, order.productId(), order.quantity()));
    }

    @GetMapping("/orders/{id}/refund")
    SagaStatus refundStatus(@PathVariable UUID id) {
        return sagas.status(refund, find(id).customerId(), id.toString())
                .orElseThrow(() -> new ResponseStatusException(HttpStatus.NOT_FOUND, "No refund was requested."));
    }

    private static ScrollPosition after(@Nullable String cursor) {
        return Cursors.position(cursor, Order.class, NEWEST_FIRST);
    }
}
