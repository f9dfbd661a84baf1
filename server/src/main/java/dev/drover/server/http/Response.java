package dev.drover.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

/** A whole answer to a request. */
public record Response(int status, String contentType, byte[] body) {
    public static Response text(int status, String text) {
        return new Response(status, "text/plain; charset=utf-8", (text + "\n").getBytes(UTF_8));
    }

    public static Response json(int status, String json) {
        return new Response(status, "application/json", json.getBytes(UTF_8));
    }
}
