package dev.drover.server.cli;

import dev.drover.planner.SqlError;
import dev.drover.router.Router;
import dev.drover.router.RouterConfig;
import dev.drover.server.config.ProcessSettings;
import dev.drover.server.config.ServeSettings;
import dev.drover.server.log.LogFormat;
import dev.drover.server.log.Logs;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What signals do to a serve process: it takes on its settings file anew, or lets its clients go before it stops. */
final class Steering implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Steering.class);

    private final Serving.Listening parts;
    private final InetAddress listensAt;
    private final @Nullable Path file;
    private final ServeSettings atStart;
    private volatile ProcessSettings process;

    Steering(Serving.Listening parts, InetAddress listensAt, @Nullable Path file, ServeSettings atStart) {
        this.parts = parts;
        this.listensAt = listensAt;
        this.file = file;
        this.atStart = atStart;
        process = atStart.process();
        parts.statements().logFrom(process.logMinDuration());
    }

    /** Whatever reads a log of JSON would choke on a plain line. */
    void announceConsole() {
        if (process.logFormat() == LogFormat.JSON) {
            LOG.atInfo().addKeyValue("url", parts.http().url()).log("The console, the probes and the metrics are up");
        } else {
            System.err.println("console: " + parts.http().url());
        }
    }

    /** A file with a mistake changes nothing. */
    synchronized void reload() {
        if (file == null) {
            LOG.warn("There is nothing to reload, as serve was started without --config");
            return;
        }
        try {
            ServeSettings settings = ServeSettings.read(file);
            apply(settings);
            parts.monitor().settingsWereValid(true);
            List<String> later = settings.needRestartAfter(atStart);
            if (!later.isEmpty()) {
                LOG.warn("These settings change only at a restart: {}", String.join(", ", later));
            }
            LOG.info("Reloaded {}", file);
        } catch (SqlError e) {
            refuse(e.getMessage() + ". " + e.fields().getOrDefault(SqlError.HINT, ""));
        } catch (IOException e) {
            refuse("could not read " + e.getMessage());
        }
    }

    private void apply(ServeSettings settings) {
        Router router = parts.router();
        RouterConfig checked = settings.routerConfig(router.config().catalog(), listensAt);
        router.reconfigure(checked);
        parts.http().reconfigure(settings.httpConfig(listensAt, Optional.empty()));
        process = settings.process();
        Logs.configure(process.logFormat(), process.logLevel());
        parts.statements().logFrom(process.logMinDuration());
    }

    private void refuse(String problem) {
        parts.monitor().settingsWereValid(false);
        LOG.error("The settings stay as they were: {}", problem);
    }

    @Override
    public void close() {
        Router router = parts.router();
        parts.monitor().stopping();
        LOG.atInfo().addKeyValue("clients", router.clientCount()).log("Stopping");
        try {
            Thread.sleep(process.shutdownDelay());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        router.drain(process.shutdownTimeout());
        if (router.clientCount() > 0) {
            LOG.atWarn()
                    .addKeyValue("clients", router.clientCount())
                    .log("shutdown_timeout has passed, so the open transactions are rolled back");
        }
    }
}
