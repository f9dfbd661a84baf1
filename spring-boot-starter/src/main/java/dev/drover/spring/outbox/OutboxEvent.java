package dev.drover.spring.outbox;

import java.time.Instant;
import java.util.UUID;
import tools.jackson.databind.json.JsonMapper;

/**
 * One delivery of an event.
 *
 * @param id the same at every delivery
 * @param key a Long, Integer, UUID or String, as the keyspace's type has it
 * @param sequence counts the key's events from 1, without gaps, in the order of their commits
 * @param attempt 1 at the first delivery
 */
public record OutboxEvent(
        UUID id, Object key, long sequence, String type, Payload payload, Instant createdAt, int attempt) {

    /** What was published, as JSON. */
    public record Payload(String json, JsonMapper mapper) {
        public <T> T as(Class<T> type) {
            return mapper.readValue(json, type);
        }

        @Override
        public String toString() {
            return json;
        }
    }
}
