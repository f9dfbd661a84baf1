package com.example.quickstart;

import dev.drover.spring.outbox.OutboxHandler;
import java.util.UUID;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;

/** Signs a customer up, sends one purchase twice, and waits for its event. */
@SpringBootApplication
public class Quickstart {
    private final BlockingQueue<Orders.Receipt> announced = new LinkedBlockingQueue<>(100);

    @Bean
    OutboxHandler announcer() {
        return event -> announced.put(event.payload().as(Orders.Receipt.class));
    }

    public static void main(String[] arguments) throws InterruptedException {
        try (ConfigurableApplicationContext context = SpringApplication.run(Quickstart.class, arguments)) {
            Orders orders = context.getBean(Orders.class);
            long customer = orders.signUp(UUID.randomUUID() + "@example.com");
            orders.buy(customer, "first", 900);
            orders.buy(customer, "first", 900);
            Orders.Receipt receipt = context.getBean(Quickstart.class).announced.take();
            System.out.println("Spent " + orders.spentBy(customer) + ", announced " + receipt.cents());
        }
    }
}
