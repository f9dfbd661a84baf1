package dev.drover.shop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.drover.junit.DroverTest;
import dev.drover.junit.TestCluster;
import dev.drover.spring.outbox.OutboxEvent;
import dev.drover.spring.outbox.OutboxHandler;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.awaitility.core.ThrowingRunnable;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.web.server.LocalServerPort;
import org.springframework.context.annotation.Import;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.web.client.RestClientResponseException;
import tools.jackson.databind.JsonNode;

@SpringBootTest(webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT, properties = "logging.level.root=warn")
@DroverTest
@Import(ShopTest.Deliveries.class)
class ShopTest {
    private static final int CROOK = 1;
    private static final int WHISTLE = 2;
    private static final int SADDLE = 3;
    private static final int CHEESE = 4;

    static class Deliveries implements OutboxHandler {
        final List<OutboxEvent> events = new CopyOnWriteArrayList<>();

        @Override
        public void handle(OutboxEvent event) {
            events.add(event);
        }

        Stream<OutboxEvent> of(long customer) {
            return events.stream().filter(event -> event.key().equals(customer));
        }
    }

    @Autowired
    JdbcClient sql;

    @Autowired
    Deliveries deliveries;

    private ShopClient shop;

    @BeforeEach
    void connect(@LocalServerPort int port) {
        shop = new ShopClient(port);
    }

    @Test
    void anEmailIsTakenOnEveryShard() {
        String email = UUID.randomUUID() + "@example.com";
        shop.signUp(email);

        for (int attempt = 0; attempt < 6; attempt++) {
            assertStatus(409, () -> shop.signUp(email.toUpperCase(Locale.ROOT)));
        }
        assertStatus(400, () -> shop.signUp("no email"));
    }

    @Test
    void aRetriedPurchaseTakesStockOnce(TestCluster cluster) {
        long customer = Stream.generate(shop::signUp)
                .filter(id -> !cluster.shardOf("customers", id).equals(cluster.shardOf("stock", CROOK)))
                .findFirst()
                .orElseThrow();
        int before = stockOf(CROOK);
        long sold = shop.get("/reports/units-sold").asLong();

        JsonNode order = shop.buy(customer, "first", CROOK, 2);

        assertThat(shop.buy(customer, "first", CROOK, 2)).isEqualTo(order);
        assertStatus(422, () -> shop.buy(customer, "first", CROOK, 3));
        assertThat(stockOf(CROOK)).isEqualTo(before - 2);
        assertThat(shop.get("/reports/units-sold").asLong()).isEqualTo(sold + 2);
        assertThat(order.get("cents").asInt()).isEqualTo(9000);
        assertThat(shop.get("/orders/" + order.get("id").asString())).isEqualTo(order);
    }

    @Test
    void badRequestsChangeNothing() {
        long customer = shop.signUp();

        assertStatus(409, () -> shop.buy(customer, "id", SADDLE, 6));
        assertStatus(404, () -> shop.buy(customer, "id", 99, 1));
        assertStatus(404, () -> shop.buy(-1, "id", SADDLE, 1));
        assertStatus(400, () -> shop.buy(customer, "id", SADDLE, -1));
        assertStatus(404, () -> shop.get("/orders/" + UUID.randomUUID()));
        assertStatus(400, () -> shop.get("/orders?cursor=nonsense"));
        assertThat(stockOf(SADDLE)).isEqualTo(5);
        assertThat(shop.list("/customers/" + customer + "/orders", 5)).isEmpty();
    }

    @Test
    void listsPageFromTheNewestOrder() {
        List<Long> customers = Stream.generate(shop::signUp).limit(4).toList();
        List<JsonNode> placed = IntStream.range(0, 12)
                .mapToObj(n -> shop.buy(customers.get(n % 4), "id" + n, WHISTLE, 1))
                .toList();

        assertThat(shop.list("/customers/" + customers.getFirst() + "/orders", 2))
                .containsExactly(placed.get(8), placed.get(4), placed.get(0));
        assertThat(shop.list("/orders", 7))
                .startsWith(placed.reversed().toArray(JsonNode[]::new))
                .doesNotHaveDuplicates()
                .hasSize(sql.sql("SELECT count(*) FROM orders")
                        .query(Integer.class)
                        .single());
    }

    @Test
    void aRefundRestocksOrIsCompensated() {
        long customer = shop.signUp();
        int crooks = stockOf(CROOK);

        assertThat(refund(shop.buy(customer, "crook", CROOK, 3), "DONE")).isEqualTo("REFUNDED");
        assertThat(refund(shop.buy(customer, "cheese", CHEESE, 1), "COMPENSATED"))
                .isEqualTo("PLACED");

        assertThat(stockOf(CROOK)).isEqualTo(crooks);
        eventually(() -> assertThat(deliveries.of(customer).map(OutboxEvent::type))
                .containsExactly(
                        "SignedUp",
                        "OrderPlaced",
                        "RefundRequested",
                        "OrderRefunded",
                        "OrderPlaced",
                        "RefundRequested",
                        "RefundDeclined"));
    }

    @Test
    void theProjectionCatchesUpAndCanBeRebuilt() {
        shop.buy(shop.signUp(), "id", CROOK, 1);
        JsonNode exact = shop.get("/reports/monthly");
        assertThat(exact.valueStream()
                        .mapToLong(month -> month.get("cents").asLong())
                        .sum())
                .isEqualTo(sql.sql("SELECT sum(cents) FROM orders WHERE status <> 'REFUNDED'")
                        .query(Long.class)
                        .single());
        eventually(() -> assertThat(shop.get("/reports/monthly/projected")).isEqualTo(exact));

        sql.sql("UPDATE projected_sales SET cents = 1, sequence = 1000000").update();
        shop.post("/reports/monthly/rebuild");

        eventually(() -> assertThat(shop.get("/reports/monthly/projected")).isEqualTo(exact));
    }

    @Test
    void healthNamesEachShard() {
        JsonNode shards = shop.get("/actuator/health").at("/components/drover/components");

        assertThat(shards.propertyNames()).containsExactly("s1", "s2", "s3");
        assertThat(shop.get("/actuator/health/drover/s2").get("status").asString())
                .isEqualTo("UP");
    }

    @Test
    void customersMoveWhileTheyBuy(TestCluster cluster) throws Exception {
        List<Long> customers = Stream.generate(shop::signUp)
                .filter(id -> cluster.shardOf("customers", id).equals("s2"))
                .limit(3)
                .toList();
        String slots = customers.stream()
                .map(id -> sql.sql("SELECT slot FROM drover.locate('customers', ?)")
                        .param(id)
                        .query(String.class)
                        .single())
                .collect(Collectors.joining(","));
        int before = stockOf(WHISTLE);
        AtomicBoolean moved = new AtomicBoolean();
        Map<Long, Future<List<JsonNode>>> buyers = new HashMap<>();
        try (ExecutorService threads = Executors.newCachedThreadPool()) {
            customers.forEach(customer -> buyers.put(customer, threads.submit(() -> buyUntil(moved, customer))));
            try {
                eventually(() -> assertThat(customers)
                        .allMatch(customer -> deliveries.of(customer).count() > 1));
                cluster.moveSlots("customers", slots, "s3");
            } finally {
                moved.set(true);
            }
        }

        int bought = 0;
        for (long customer : customers) {
            List<JsonNode> orders = buyers.get(customer).get();
            bought += orders.size();
            assertThat(cluster.shardOf("customers", customer)).isEqualTo("s3");
            assertThat(shop.buy(customer, "id0", WHISTLE, 1)).isEqualTo(orders.getFirst());
            assertThat(shop.list("/customers/" + customer + "/orders", 100).reversed())
                    .isEqualTo(orders);
            eventually(() -> assertThat(deliveries
                            .of(customer)
                            .skip(1)
                            .map(event -> event.payload().as(JsonNode.class)))
                    .isEqualTo(orders));
        }
        assertThat(stockOf(WHISTLE)).isEqualTo(before - bought);
    }

    /** Sends each request twice, and ends with one that began after the move. */
    private List<JsonNode> buyUntil(AtomicBoolean moved, long customer) {
        List<JsonNode> orders = new ArrayList<>();
        for (boolean last = false; !last; ) {
            last = moved.get();
            JsonNode order = shop.buy(customer, "id" + orders.size(), WHISTLE, 1);
            assertThat(shop.buy(customer, "id" + orders.size(), WHISTLE, 1)).isEqualTo(order);
            orders.add(order);
        }
        return orders;
    }

    /** Returns the order's status once the saga has ended as expected. */
    private String refund(JsonNode order, String end) {
        String path = "/orders/" + order.get("id").asString();
        shop.post(path + "/refund");
        shop.post(path + "/refund");
        eventually(() ->
                assertThat(shop.get(path + "/refund").get("state").asString()).isEqualTo(end));
        return shop.get(path).get("status").asString();
    }

    private int stockOf(int product) {
        return sql.sql("SELECT quantity FROM stock WHERE product_id = ?")
                .param(product)
                .query(Integer.class)
                .single();
    }

    private static void assertStatus(int status, ThrowingCallable request) {
        assertThatThrownBy(request)
                .isInstanceOfSatisfying(
                        RestClientResponseException.class,
                        answer -> assertThat(answer.getStatusCode().value()).isEqualTo(status));
    }

    private static void eventually(ThrowingRunnable assertion) {
        await().atMost(Duration.ofSeconds(60)).untilAsserted(assertion);
    }
}
