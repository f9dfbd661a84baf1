package dev.drover.shop.order;

import jakarta.persistence.Column;
import jakarta.persistence.Entity;
import jakarta.persistence.EnumType;
import jakarta.persistence.Enumerated;
import jakarta.persistence.Id;
import jakarta.persistence.Table;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.UUID;
import org.hibernate.annotations.UuidGenerator;

@Entity
@Table(name = "orders")
@SuppressWarnings("NullAway.Init") // JPA sets the fields.
class Order {
    enum Status {
        PLACED,
        REFUNDING,
        REFUNDED
    }

    record View(UUID id, long customerId, long productId, int quantity, long cents, Status status, Instant placedAt) {}

    @Id
    @UuidGenerator(style = UuidGenerator.Style.VERSION_7)
    private UUID id;

    @Column(updatable = false)
    private long customerId;

    private long productId;
    private int quantity;
    private long cents;

    @Enumerated(EnumType.STRING)
    private Status status;

    private Instant placedAt;

    protected Order() {}

    Order(long customerId, long productId, int quantity, long cents) {
        this.customerId = customerId;
        this.productId = productId;
        this.quantity = quantity;
        this.cents = cents;
        this.status = Status.PLACED;
        this.placedAt = Instant.now().truncatedTo(ChronoUnit.MICROS);
    }

    View changeTo(Status next) {
        status = next;
        return view();
    }

    View view() {
        return new View(id, customerId, productId, quantity, cents, status, placedAt);
    }
}
