package dev.drover.router.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Base64;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.type.TypeReference;
import tools.jackson.databind.json.JsonMapper;

/** A session on one shard that evaluates SQL expressions to JSON: the router's own, or a client's transaction. */
@FunctionalInterface
public interface JsonSource {
    JsonMapper MAPPER = new JsonMapper();

    /** The text of an expression of type json. A failure is a {@code SqlError}. */
    String evaluate(String expression);

    /** An expression for any text. It travels as Base64, as a client's encoding may have no spelling for it. */
    static String text(@Nullable String value) {
        return value == null
                ? "NULL"
                : "pg_catalog.convert_from(pg_catalog.decode('"
                        + Base64.getEncoder().encodeToString(value.getBytes(UTF_8)) + "', 'base64'), 'UTF8')";
    }

    static String json(Object value) {
        return text(MAPPER.writeValueAsString(value)) + "::pg_catalog.json";
    }

    default <T> T read(String expression, Class<T> type) {
        return MAPPER.readValue(evaluate(expression), type);
    }

    default <T> T read(String expression, TypeReference<T> type) {
        return MAPPER.readValue(evaluate(expression), type);
    }
}
