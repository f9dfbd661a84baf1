package dev.drover.server.cli;

import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The port of the console, the probes and the metrics. */
final class HttpPortOption {
    @Option(
            names = "--http-port",
            paramLabel = "PORT",
            converter = PortConverter.class,
            description = "The console's port; 0 for any free one. Default: 1000 above the router's.")
    @Nullable
    Integer port;

    Optional<Integer> port() {
        return Optional.ofNullable(port);
    }
}
