package dev.drover.server.http;

import static java.net.HttpURLConnection.HTTP_ENTITY_TOO_LARGE;
import static java.net.HttpURLConnection.HTTP_FORBIDDEN;
import static java.net.HttpURLConnection.HTTP_INTERNAL_ERROR;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.Headers;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import dev.drover.router.login.ServerTls;
import java.io.IOException;
import java.net.BindException;
import java.net.Inet6Address;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** An HTTP server with bounded requests, which answers no page of another site. */
public final class HttpPort implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(HttpPort.class);
    private static final int MAX_BODY_BYTES = 1 << 20;
    private static final int ABOVE_ROUTER = 1_000;
    private static final int LAST_PORT = 65_535;
    private static final Pattern LOOPBACK_NAME =
            Pattern.compile("(localhost|127(\\.\\d{1,3}){3}|\\[::1])(:\\d+)?", Pattern.CASE_INSENSITIVE);
    private static final Map<String, String> HEADERS = Map.of(
            "Content-Security-Policy",
                    "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
            "X-Content-Type-Options", "nosniff",
            "Referrer-Policy", "same-origin",
            "Cross-Origin-Resource-Policy", "same-origin",
            "Cache-Control", "no-store");

    static {
        // The JDK's server takes its limits from these alone.
        System.setProperty("jdk.httpserver.maxConnections", "256");
        System.setProperty("sun.net.httpserver.maxReqTime", "30");
        System.setProperty("sun.net.httpserver.maxRspTime", "120");
        System.setProperty("sun.net.httpserver.nodelay", "true");
    }

    private final Map<String, Function<Request, Response>> handlers = new ConcurrentHashMap<>();
    private volatile HttpConfig config;
    private volatile HttpServer server;

    private HttpPort(HttpConfig config, HttpServer server) {
        this.config = config;
        this.server = server;
        start();
    }

    private void start() {
        server.setExecutor(Executors.newVirtualThreadPerTaskExecutor());
        Map.copyOf(handlers).forEach(this::serve);
        server.start();
    }

    /** Takes on another certificate, for which the JDK's server has to be made anew. The address stays. */
    public synchronized void reconfigure(HttpConfig wanted) {
        boolean usesTls = server instanceof HttpsServer || wanted.tls() != null;
        config = new HttpConfig(config.host(), config.port(), wanted.tls(), wanted.trustsNetwork());
        if (usesTls && !config.host().isLoopbackAddress()) {
            int port = server.getAddress().getPort();
            server.stop(0);
            try {
                server = bind(config, port);
                start();
            } catch (IOException e) {
                LOG.error("Could not listen for HTTP on port {} again", port, e);
            }
        }
    }

    public static HttpPort open(HttpConfig config, int routerPort) throws IOException {
        int port = config.port().orElse(routerPort + ABOVE_ROUTER > LAST_PORT ? 0 : routerPort + ABOVE_ROUTER);
        try {
            return new HttpPort(config, bind(config, port));
        } catch (BindException e) {
            if (config.port().isEmpty()) {
                return new HttpPort(config, bind(config, 0));
            }
            throw new IOException(
                    "could not listen for HTTP on " + config.host().getHostAddress() + " port " + port + ": "
                            + e.getMessage() + ". Stop what listens there, or choose another --http-port.",
                    e);
        }
    }

    private static HttpServer bind(HttpConfig config, int port) throws IOException {
        InetSocketAddress address = new InetSocketAddress(config.host(), port);
        ServerTls tls = config.tls();
        if (tls == null || config.host().isLoopbackAddress()) {
            return HttpServer.create(address, 0);
        }
        HttpsServer server = HttpsServer.create(address, 0);
        server.setHttpsConfigurator(new HttpsConfigurator(tls.jdkContext()));
        return server;
    }

    public String url() {
        String host = config.host().getHostAddress();
        return (server instanceof HttpsServer ? "https://" : "http://")
                + (config.host() instanceof Inet6Address ? "[" + host + "]" : host) + ":"
                + server.getAddress().getPort() + "/";
    }

    /** The handler gets the paths that start with this one, unless a longer one claims them. */
    public void serve(String path, Function<Request, Response> handler) {
        handlers.put(path, handler);
        server.createContext(path, exchange -> {
            try (exchange) {
                send(exchange, answer(exchange, handler));
            }
        });
    }

    private Response answer(HttpExchange exchange, Function<Request, Response> handler) throws IOException {
        Headers headers = exchange.getRequestHeaders();
        String host = Objects.requireNonNullElse(headers.getFirst("Host"), "");
        // Another site can point a name of its own at loopback, and the browser would take this port for that site's.
        if (config.host().isLoopbackAddress() && !LOOPBACK_NAME.matcher(host).matches()) {
            return Response.text(HTTP_FORBIDDEN, "This port answers to localhost and 127.0.0.1 only.");
        }
        String origin = headers.getFirst("Origin");
        if (origin != null && !origin.equals("http://" + host) && !origin.equals("https://" + host)) {
            return Response.text(HTTP_FORBIDDEN, "Requests from other sites are refused.");
        }
        byte[] body = exchange.getRequestBody().readNBytes(MAX_BODY_BYTES + 1);
        if (body.length > MAX_BODY_BYTES) {
            return Response.text(HTTP_ENTITY_TOO_LARGE, "A request may hold 1 MB at most.");
        }
        boolean isPrivate = server instanceof HttpsServer
                || config.trustsNetwork()
                || exchange.getRemoteAddress().getAddress().isLoopbackAddress();
        String path = exchange.getRequestURI().getPath();
        try {
            return handler.apply(
                    new Request(exchange.getRequestMethod(), path, headers, new String(body, UTF_8), isPrivate));
        } catch (RuntimeException e) {
            LOG.error("An HTTP request failed", e);
            return Response.text(HTTP_INTERNAL_ERROR, "Drover failed to answer. Its log says why.");
        }
    }

    private static void send(HttpExchange exchange, Response response) throws IOException {
        HEADERS.forEach(exchange.getResponseHeaders()::set);
        exchange.getResponseHeaders().set("Content-Type", response.contentType());
        if (exchange.getRequestMethod().equals("HEAD")) {
            exchange.sendResponseHeaders(response.status(), -1);
        } else {
            exchange.sendResponseHeaders(response.status(), response.body().length);
            exchange.getResponseBody().write(response.body());
        }
    }

    @Override
    public void close() {
        server.stop(0);
    }
}
