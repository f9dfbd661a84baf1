package dev.drover.spring.paging;

import java.sql.Timestamp;
import java.time.Instant;
import java.util.Base64;
import java.util.Date;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.springframework.data.core.PropertyPath;
import org.springframework.data.core.PropertyReferenceException;
import org.springframework.data.domain.KeysetScrollPosition;
import org.springframework.data.domain.ScrollPosition;
import org.springframework.data.domain.Sort;
import org.springframework.util.Assert;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.cfg.JsonNodeFeature;
import tools.jackson.databind.json.JsonMapper;

/** Turns keyset positions into URL-safe text and back. The text is not secret: it holds the last row's sort values. */
public final class Cursors {
    private static final int MAX_CHARS = 16_384;
    private static final JsonMapper JSON = JsonMapper.builder()
            .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
            .disable(JsonNodeFeature.STRIP_TRAILING_BIGDECIMAL_ZEROES)
            .build();

    private Cursors() {}

    public static String of(KeysetScrollPosition position) {
        Map<String, @Nullable Object> keys = new TreeMap<>(position.getKeys());
        // Jackson would cut a Timestamp to milliseconds, and the next page would repeat or skip rows.
        keys.replaceAll((name, value) -> value instanceof Timestamp time ? time.toInstant() : value);
        byte[] json = JSON.writeValueAsBytes(Map.of("keys", keys, "forward", position.scrollsForward()));
        return Base64.getUrlEncoder().withoutPadding().encodeToString(json);
    }

    /**
     * The position that a cursor stands for, or the start if it is null or empty. Values get the types of the entity's
     * properties, so a client can't choose a class.
     *
     * @param sort the list's order, with the entity's id as its last property
     * @throws InvalidCursorException if the text is no cursor of such a list
     */
    public static KeysetScrollPosition position(@Nullable String cursor, Class<?> entity, Sort sort) {
        if (cursor == null || cursor.isEmpty()) {
            return ScrollPosition.keyset();
        }
        try {
            Assert.isTrue(cursor.length() <= MAX_CHARS, "too long");
            JsonNode parsed = JSON.readTree(Base64.getUrlDecoder().decode(cursor));
            Map<String, Object> keys = new LinkedHashMap<>();
            for (Map.Entry<String, JsonNode> key : parsed.required("keys").properties()) {
                keys.put(
                        key.getKey(),
                        read(
                                key.getValue(),
                                PropertyPath.from(key.getKey(), entity).getLeafType()));
            }
            Assert.isTrue(sort.stream().allMatch(order -> keys.containsKey(order.getProperty())), "another order");
            return parsed.required("forward").booleanValue()
                    ? ScrollPosition.forward(keys)
                    : ScrollPosition.backward(keys);
        } catch (IllegalArgumentException | JacksonException | PropertyReferenceException e) {
            throw new InvalidCursorException(e);
        }
    }

    private static Object read(JsonNode value, Class<?> type) {
        Assert.isTrue(value.isValueNode() && !value.isNull(), "no plain value");
        return (type == Timestamp.class || type == Date.class) && value.isString()
                ? Timestamp.from(JSON.treeToValue(value, Instant.class))
                : JSON.treeToValue(value, type);
    }
}
