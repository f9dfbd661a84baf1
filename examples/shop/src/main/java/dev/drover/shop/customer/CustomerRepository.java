package dev.drover.shop.customer;

import org.springframework.data.domain.ScrollPosition;
import org.springframework.data.domain.Window;
import org.springframework.data.jpa.repository.JpaRepository;

public interface CustomerRepository extends JpaRepository<Customer, Long> {
    Window<Customer> findFirst500ByOrderById(ScrollPosition position);
}
