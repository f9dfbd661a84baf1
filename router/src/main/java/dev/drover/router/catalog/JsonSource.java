package dev.drover.router.catalog;

import tools.jackson.core.type.TypeReference;
import tools.jackson.databind.json.JsonMapper;

/** A session on one shard that evaluates SQL expressions to JSON: the router's own, or a client's transaction. */
@FunctionalInterface
public interface JsonSource {
    JsonMapper MAPPER = new JsonMapper();

    /** The text of an expression of type json. A failure is a {@code SqlError}. */
    String evaluate(String expression);

    default <T> T read(String expression, Class<T> type) {
        return MAPPER.readValue(evaluate(expression), type);
    }

    default <T> T read(String expression, TypeReference<T> type) {
        return MAPPER.readValue(evaluate(expression), type);
    }
}
