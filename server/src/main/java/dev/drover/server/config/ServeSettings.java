package dev.drover.server.config;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.RouterConfig;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.HostList;
import dev.drover.router.login.ServerTls;
import dev.drover.server.http.HttpConfig;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What a settings file says, checked. Whatever it leaves out keeps its default. */
public record ServeSettings(
        Optional<DatabaseUrl> catalog,
        Optional<String> host,
        Optional<Integer> port,
        Optional<String> httpHost,
        Optional<Integer> httpPort,
        Optional<ServerTls> tls,
        Optional<Boolean> requireTls,
        Optional<Integer> threads,
        Optional<Integer> poolSize,
        Optional<Duration> poolWait,
        Optional<Integer> maxClients,
        Optional<Integer> maxMessageBytes,
        ProcessSettings process) {

    private static final List<String> NAMES = List.of(
            "catalog",
            "host",
            "port",
            "http_host",
            "http_port",
            "tls_certificate",
            "tls_key",
            "require_tls",
            "threads",
            "pool_size",
            "pool_wait",
            "max_clients",
            "max_message_size");

    public static ServeSettings read(@Nullable Path path) throws IOException {
        SettingsFile file = path == null
                ? SettingsFile.EMPTY
                : SettingsFile.read(
                        path,
                        Stream.concat(NAMES.stream(), ProcessSettings.NAMES.stream())
                                .toList());
        return new ServeSettings(
                file.get("catalog", url -> HostList.parse(url, System.getenv())),
                file.get("host", host -> host),
                file.get("port", Values::port),
                file.get("http_host", host -> host),
                file.get("http_port", Values::port),
                tls(file),
                file.get("require_tls", Values::onOrOff),
                file.get("threads", text -> Values.integer(text, 1, 256)),
                file.get("pool_size", text -> Values.integer(text, 1, 10_000)),
                file.get("pool_wait", Values::duration),
                file.get("max_clients", text -> Values.integer(text, 1, 1_000_000)),
                file.get("max_message_size", Values::bytes),
                ProcessSettings.read(file));
    }

    /** The names of the settings that differ from the earlier ones, and that a running router can't change. */
    public List<String> needRestartAfter(ServeSettings earlier) {
        Map<String, Function<ServeSettings, Object>> fixed = Map.of(
                "catalog", ServeSettings::catalog,
                "host", ServeSettings::host,
                "port", ServeSettings::port,
                "http_host", ServeSettings::httpHost,
                "http_port", ServeSettings::httpPort,
                "threads", ServeSettings::threads);
        return fixed.entrySet().stream()
                .filter(setting -> !setting.getValue()
                        .apply(this)
                        .equals(setting.getValue().apply(earlier)))
                .map(Map.Entry::getKey)
                .sorted()
                .toList();
    }

    /** For a router that listens at the address. Off loopback it requires TLS, unless that is switched off. */
    public RouterConfig routerConfig(DatabaseUrl home, InetAddress listensAt) {
        boolean required = requireTls.orElse(!listensAt.isLoopbackAddress());
        if (required && tls.isEmpty()) {
            throw SqlError.of(
                            SqlState.INVALID_PARAMETER_VALUE,
                            "clients at " + listensAt.getHostAddress() + " must use TLS, and there is no certificate")
                    .with(
                            SqlError.HINT,
                            "Set tls_certificate and tls_key in the --config file, or require_tls = off if the network"
                                    + " can be trusted.");
        }
        RouterConfig defaults = RouterConfig.of(home);
        return defaults.withTls(tls.orElse(null), required)
                .withThreads(threads.orElse(defaults.threads()))
                .withPool(poolSize.orElse(defaults.poolSize()), poolWait.orElse(defaults.poolWait()))
                .withClientLimits(
                        maxClients.orElse(defaults.maxClients()), maxMessageBytes.orElse(defaults.maxMessageBytes()));
    }

    public HttpConfig httpConfig(InetAddress listensAt, Optional<Integer> portOption) {
        return new HttpConfig(listensAt, portOption.or(() -> httpPort), tls.orElse(null), !requireTls.orElse(true));
    }

    private static Optional<ServerTls> tls(SettingsFile file) {
        Optional<Path> key = file.get("tls_key", file::file);
        Optional<ServerTls> tls = file.get(
                "tls_certificate",
                certificate -> ServerTls.fromPem(
                        file.file(certificate),
                        key.orElseThrow(() -> new IllegalArgumentException("Set tls_key too."))));
        return file.get(
                "tls_key", unused -> tls.orElseThrow(() -> new IllegalArgumentException("Set tls_certificate too.")));
    }
}
