package dev.drover.server.http;

import com.sun.net.httpserver.Headers;

/**
 * A request, read whole.
 *
 * @param isPrivate whether nobody on the way could have read it
 */
public record Request(String method, String path, Headers headers, String body, boolean isPrivate) {}
