package com.example.quickstart;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.junit.DroverTest;
import dev.drover.junit.TestCluster;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.jdbc.test.autoconfigure.JdbcTest;
import org.springframework.context.annotation.Import;
import org.springframework.test.context.TestPropertySource;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.Transactional;

@JdbcTest
@Import(Orders.class)
@DroverTest(shards = 2, inProcess = true)
@TestPropertySource(properties = "drover.outbox.relay=false")
@Transactional(propagation = Propagation.NOT_SUPPORTED)
class OrdersTest {
    @Test
    void aRetryAfterAMoveGetsTheFirstReceipt(TestCluster cluster, @Autowired Orders orders) {
        long customer = orders.signUp("shepherd@example.com");
        orders.buy(orders.signUp("herder@example.com"), "first", 50);
        Orders.Receipt first = orders.buy(customer, "first", 900);

        cluster.move(
                "customers", customer, cluster.shardOf("customers", customer).equals("s1") ? "s2" : "s1");

        assertThat(orders.buy(customer, "first", 900)).isEqualTo(first);
        assertThat(orders.spentBy(customer)).isEqualTo(900);
    }
}
