package dev.drover.spring.outbox;

/** Events that are delivered in order. The name, up to its first slash, says which handler takes them. */
public record EventStream(Object key, String name) {
    String channel() {
        return name.split("/", 2)[0];
    }
}
