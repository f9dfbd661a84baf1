package dev.drover.shop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.drover.junit.DroverTest;
import dev.drover.junit.TestCluster;
import dev.drover.spring.outbox.OutboxEvent;
import dev.drover.spring.outbox.OutboxHandler;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.simple.JdbcClient;
import tools.jackson.databind.JsonNode;

/** Two instances, one over each URL, sell and refund while all three keyspaces move about. */
@Tag("soak")
@DroverTest(name = "moving")
class MovingShopTest {
    private static final int BUYERS = 4;
    private static final int WHISTLE = 2;
    private static final long SEED = Long.getLong("drover.seed", 1);

    private final List<OutboxEvent> delivered = new CopyOnWriteArrayList<>();
    private final Map<List<Object>, JsonNode> orders = new ConcurrentHashMap<>();
    private final Set<String> refunded = ConcurrentHashMap.newKeySet();
    private final AtomicBoolean finished = new AtomicBoolean();

    @Test
    void nothingIsLostDoubledOrReordered(TestCluster cluster) throws Exception {
        try (ConfigurableApplicationContext proxied = start(cluster, cluster.proxyUrl());
                ConfigurableApplicationContext embedded = start(cluster, cluster.inProcessUrl());
                ExecutorService threads = Executors.newCachedThreadPool()) {
            List<ShopClient> shops = List.of(clientOf(proxied), clientOf(embedded));
            ShopClient shop = shops.getFirst();
            List<Long> customers = Stream.generate(shop::signUp).limit(20).toList();
            List<Future<Integer>> buyers = IntStream.range(0, BUYERS)
                    .mapToObj(buyer -> threads.submit(() -> buy(shops, customers, new Random(SEED + buyer))))
                    .toList();
            try {
                cluster.moveSlots("customers", "1000-3000", "s3");
                cluster.moveSlots("stock", "0-4095", "s2");
                cluster.moveSlots("drover_counters", "0-2000", "s2");
                cluster.moveSlots("customers", "2000-4095", "s1");
            } finally {
                finished.set(true);
            }
            for (Future<Integer> buyer : buyers) {
                assertThat(buyer.get()).isPositive();
            }

            orders.forEach((request, order) -> assertThat(
                            shop.buy((Long) request.getFirst(), (String) request.getLast(), WHISTLE, 1))
                    .isEqualTo(order));
            JdbcClient sql = JdbcClient.create(cluster.dataSource(false));
            await().atMost(Duration.ofMinutes(3))
                    .until(() -> count(sql, "SELECT count(*) FROM drover_outbox WHERE delivered_at IS NULL") == 0);
            assertThat(count(sql, "SELECT count(*) FROM orders")).isEqualTo(orders.size());
            assertThat(count(sql, "SELECT count(*) FROM orders WHERE status = 'REFUNDED'"))
                    .isEqualTo(refunded.size());
            assertThat(count(sql, "SELECT 100000 - quantity FROM stock WHERE product_id = " + WHISTLE))
                    .isEqualTo(orders.size() - refunded.size());
            assertThat(shop.get("/reports/units-sold").asInt()).isEqualTo(orders.size());
            assertThat(shop.get("/reports/monthly/projected")).isEqualTo(shop.get("/reports/monthly"));
            assertThat(delivered).hasSize(customers.size() + orders.size() + 2 * refunded.size());
            for (long customer : customers) {
                assertThat(delivered.stream()
                                .filter(event -> event.key().equals(customer))
                                .map(OutboxEvent::sequence))
                        .isSorted()
                        .doesNotHaveDuplicates();
            }
        }
    }

    private int buy(List<ShopClient> shops, List<Long> customers, Random random) {
        int bought = 0;
        for (; !finished.get(); bought++) {
            ShopClient shop = shops.get(random.nextInt(shops.size()));
            long customer = customers.get(random.nextInt(customers.size()));
            String request = "id" + random.nextLong();
            JsonNode order = shop.buy(customer, request, WHISTLE, 1);
            orders.put(List.of(customer, request), order);
            if (random.nextInt(5) == 0) {
                refunded.add(order.get("id").asString());
                shop.post("/orders/" + order.get("id").asString() + "/refund");
            }
        }
        return bought;
    }

    private ConfigurableApplicationContext start(TestCluster cluster, String url) {
        OutboxHandler recorder = delivered::add;
        return new SpringApplicationBuilder(ShopApplication.class)
                .initializers(context -> context.getBeanFactory().registerSingleton("recorder", recorder))
                .run(
                        "--server.port=0",
                        "--logging.level.root=warn",
                        "--spring.datasource.url=" + url,
                        "--spring.datasource.username=" + cluster.user(),
                        "--spring.datasource.password=" + cluster.password());
    }

    private static ShopClient clientOf(ConfigurableApplicationContext shop) {
        return new ShopClient(shop.getEnvironment().getRequiredProperty("local.server.port", Integer.class));
    }

    private static int count(JdbcClient sql, String query) {
        return sql.sql(query).query(Integer.class).single();
    }
}
