package dev.drover.shop;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.springframework.web.client.RestClient;
import tools.jackson.databind.JsonNode;

/** The shop's HTTP interface. An answer that isn't a success is thrown. */
final class ShopClient {
    private final RestClient http;

    ShopClient(int port) {
        http = RestClient.create("http://127.0.0.1:" + port);
    }

    JsonNode get(String path) {
        return http.get().uri(path).retrieve().body(JsonNode.class);
    }

    JsonNode post(String path) {
        return http.post().uri(path).retrieve().body(JsonNode.class);
    }

    long signUp() {
        return signUp(UUID.randomUUID() + "@example.com");
    }

    long signUp(String email) {
        return http.post()
                .uri("/customers")
                .body(Map.of("email", email, "name", "A customer"))
                .retrieve()
                .body(JsonNode.class)
                .get("id")
                .asLong();
    }

    JsonNode buy(long customer, String requestId, int product, int quantity) {
        return http.post()
                .uri("/customers/{id}/orders", customer)
                .header("Idempotency-Key", requestId)
                .body(Map.of("productId", product, "quantity", quantity))
                .retrieve()
                .body(JsonNode.class);
    }

    /** Every item of a list, fetched page by page. */
    List<JsonNode> list(String path, int pageSize) {
        List<JsonNode> items = new ArrayList<>();
        String cursor = "";
        while (cursor != null) {
            JsonNode page = get(path + "?limit=" + pageSize + "&cursor=" + cursor);
            page.get("items").forEach(items::add);
            cursor = page.get("next").isNull() ? null : page.get("next").asString();
        }
        return items;
    }
}
