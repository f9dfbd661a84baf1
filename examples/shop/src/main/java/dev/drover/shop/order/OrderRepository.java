package dev.drover.shop.order;

import java.util.UUID;
import org.springframework.data.domain.Limit;
import org.springframework.data.domain.ScrollPosition;
import org.springframework.data.domain.Sort;
import org.springframework.data.domain.Window;
import org.springframework.data.jpa.repository.JpaRepository;

interface OrderRepository extends JpaRepository<Order, UUID> {
    Window<Order> findBy(ScrollPosition position, Sort sort, Limit limit);

    Window<Order> findByCustomerId(long customerId, ScrollPosition position, Sort sort, Limit limit);
}
