package dev.drover.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.operations.LocalShards;
import dev.drover.operations.ServerCheck;
import dev.drover.router.RouterConfig;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.server.config.ServeSettings;
import dev.drover.server.http.HttpConfig;
import dev.drover.server.log.Logs;
import java.io.IOException;
import java.net.InetAddress;
import java.net.URLEncoder;
import java.net.UnknownHostException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "serve",
        description = "Run a router. The login in --catalog is its own on every shard.",
        footer = {
            "%nExamples:",
            "  drover serve --catalog postgresql://admin@db1/shop",
            "  drover serve --config /etc/drover/drover.conf"
        })
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class ServeCommand implements Callable<Integer> {
    private static final int ANSWER_LIMIT_MILLIS = 60_000;

    @Mixin
    CatalogOption catalog;

    @Option(names = "--host", paramLabel = "HOST", description = "The address to listen on. Default: 127.0.0.1.")
    @Nullable
    String host;

    @Option(
            names = "--port",
            paramLabel = "PORT",
            converter = PortConverter.class,
            description = "The port to listen on; 0 for any free one. Default: 6432.")
    @Nullable
    Integer port;

    @Mixin
    HttpPortOption http;

    @Option(names = "--config", paramLabel = "FILE", description = "A settings file. Options win over it.")
    @Nullable
    Path config;

    @Override
    public Integer call() throws IOException, InterruptedException {
        ServeSettings settings = ServeSettings.read(config);
        Logs.configure(settings.process().logFormat(), settings.process().logLevel());
        DatabaseUrl home = catalog.login(settings.catalog());
        InetAddress address = resolve(host != null ? host : settings.host().orElse("127.0.0.1"));
        int listenPort = port != null ? port : settings.port().orElse(Serving.DEFAULT_PORT);
        RouterConfig routerConfig = settings.routerConfig(home, address);
        HttpConfig httpConfig = settings.httpConfig(resolve(settings.httpHost().orElse("127.0.0.1")), http.port());
        Serving.requireFree(address, listenPort);
        try (AdminSession database = AdminSession.open(home, ANSWER_LIMIT_MILLIS)) {
            ServerCheck.require(home.toString(), ServerCheck.of(database));
        }
        try (Lifetime lifetime = new Lifetime()) {
            Serving.Listening listening = new Serving(lifetime, routerConfig, List.of(), LocalShards.NONE)
                    .listen(address.getHostAddress(), listenPort, httpConfig);
            Steering steering = lifetime.add(new Steering(listening, address, config, settings));
            Hangup.handle(steering::reload);
            steering.announceConsole();
            System.out.println(Serving.readyLine(
                    listening.address(), URLEncoder.encode(home.role(), UTF_8).replace("+", "%20")));
            lifetime.awaitSignal();
        }
        return ExitCode.OK;
    }

    private static InetAddress resolve(String host) throws IOException {
        try {
            return InetAddress.getByName(host);
        } catch (UnknownHostException e) {
            throw new IOException("could not listen on \"" + host + "\": there is no such host", e);
        }
    }
}
