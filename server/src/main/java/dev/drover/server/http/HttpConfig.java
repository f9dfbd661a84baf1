package dev.drover.server.http;

import dev.drover.router.login.ServerTls;
import java.net.InetAddress;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Where the HTTP port is.
 *
 * @param port if empty, 1,000 above the router's, or any free one if that is taken
 * @param tls used off loopback
 * @param trustsNetwork whether a password may come from another machine without TLS
 */
public record HttpConfig(
        InetAddress host, Optional<Integer> port, @Nullable ServerTls tls, boolean trustsNetwork) {
    public static HttpConfig onLoopback(Optional<Integer> port) {
        return new HttpConfig(InetAddress.getLoopbackAddress(), port, null, false);
    }
}
