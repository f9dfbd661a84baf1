package dev.drover.server.monitor;

import static java.net.HttpURLConnection.HTTP_OK;
import static java.net.HttpURLConnection.HTTP_UNAVAILABLE;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.drover.router.Router;
import dev.drover.router.backend.PoolUse;
import dev.drover.server.http.HttpPort;
import dev.drover.server.http.Response;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Serves /healthz, /readyz and /metrics. */
public final class Monitor {
    private static final int LOOP_LIMIT_SECONDS = 5;

    private final Router router;
    private final Readings readings;
    private @Nullable Meters meters;
    private volatile boolean stopping;
    private volatile boolean settingsValid = true;

    public Monitor(Router router, HttpPort port) {
        this.router = router;
        readings = new Readings(router.catalog());
        port.serve("/healthz", request -> ifAlive(pools -> Response.text(HTTP_OK, "alive")));
        port.serve("/readyz", request -> ifAlive(pools -> readiness()));
        port.serve("/metrics", request -> ifAlive(this::metrics));
    }

    public void stopping() {
        stopping = true;
    }

    public void settingsWereValid(boolean valid) {
        settingsValid = valid;
    }

    private Response ifAlive(Function<List<PoolUse>, Response> answer) {
        List<PoolUse> pools;
        try {
            pools = router.poolUse()
                    .orTimeout(LOOP_LIMIT_SECONDS, TimeUnit.SECONDS)
                    .join();
        } catch (CompletionException e) {
            return Response.text(HTTP_UNAVAILABLE, "an event loop has not answered for " + LOOP_LIMIT_SECONDS + " s");
        }
        return answer.apply(pools);
    }

    /** A shard that is down is down for every router, and taking them all out would fail the other shards' keys too. */
    private Response readiness() {
        if (stopping) {
            return Response.text(HTTP_UNAVAILABLE, "stopping");
        }
        return readings.anyShardAnswers()
                ? Response.text(HTTP_OK, "ready")
                : Response.text(HTTP_UNAVAILABLE, "no shard answers");
    }

    private Response metrics(List<PoolUse> pools) {
        List<Sample> samples = new ArrayList<>(readings.all());
        samples.addAll(RouterFigures.of(router, pools));
        samples.add(Sample.of(Figure.SETTINGS_VALID, settingsValid ? 1 : 0));
        return new Response(
                HTTP_OK,
                "text/plain; version=0.0.4; charset=utf-8",
                meters().scrape(samples).getBytes(UTF_8));
    }

    private synchronized Meters meters() {
        if (meters == null) {
            meters = new Meters(router);
        }
        return meters;
    }
}
