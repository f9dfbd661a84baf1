package dev.drover.router.failover;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Shard;
import dev.drover.router.catalog.JsonSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Writes down what a router with the admin's login has found: promotions and the servers' states in the catalog, and on
 * each shard the epochs that it has lived through. Any number may do so at once.
 */
public final class Recorder {
    private static final Logger LOG = LoggerFactory.getLogger(Recorder.class);
    private static final long REPORT_NANOS = TimeUnit.SECONDS.toNanos(1);

    /** Runs a statement that is safe to repeat on a shard's primary, and returns its first column. */
    @FunctionalInterface
    public interface Statements {
        List<String> run(Shard shard, String sql, @Nullable Object... arguments);
    }

    private final Servers servers;
    private final Statements statements;
    private final Set<Object> busy = ConcurrentHashMap.newKeySet();
    private final Map<Site, Long> toldOfHome = new ConcurrentHashMap<>();
    private volatile long reportedNanos = System.nanoTime() - REPORT_NANOS;
    private volatile boolean reportedAny;

    public Recorder(Servers servers, Statements statements) {
        this.servers = servers;
        this.statements = statements;
    }

    /** Starts whatever is due, given the catalog's epoch. It doesn't block, since a commit may wait for a replica. */
    public void catchUp(long epoch) {
        if (!servers.isAdmin()) {
            return;
        }
        for (Site site : servers.sites()) {
            if (site.isServing() && (isUnrecorded(site) || isUnstamped(site, epoch))) {
                inBackground(site, () -> record(site, epoch));
            } else if (site.isBehind() && isUnrecorded(site)) {
                // A repair goes to the server that the catalog lists.
                inBackground(site, () -> recordPrimary(site));
            }
        }
        if (System.nanoTime() - reportedNanos >= REPORT_NANOS) {
            reportedNanos = System.nanoTime();
            List<ServerReport> notable = servers.reports().stream()
                    .filter(report -> report.state() != ServerState.SERVING)
                    .toList();
            if (reportedAny || !notable.isEmpty()) {
                inBackground(this, () -> report(notable));
            }
        }
    }

    /** A router that has a way of its own to the home shard can't tell which listed server that leads to. */
    private boolean isUnrecorded(Site site) {
        Listing.Place place = site.place();
        return place.timeline() > 0
                && !place.equals(site.listed().primary())
                && (site.listed().primary().timeline() == 0
                        || !servers.isReachedOtherwise(site.shard(), place.address()));
    }

    private boolean isUnstamped(Site site, long epoch) {
        return site != servers.home()
                && (site.listed().stamp() < epoch
                        || toldOfHome.getOrDefault(site, 0L)
                                < servers.home().listed().primary().generation());
    }

    private void recordPrimary(Site site) {
        statements.run(
                servers.home().shard(),
                "SELECT drover.record_primary(?, ?::jsonb)",
                site.shard().id(),
                site.place().json());
    }

    private void record(Site site, long epoch) {
        Site home = servers.home();
        if (isUnrecorded(site)) {
            recordPrimary(site);
        }
        Listing.Place homePlace = home.listed().primary();
        if (isUnstamped(site, epoch)
                && !statements
                        .run(
                                site.shard(),
                                "SELECT 1 WHERE drover.stamp(?, ?, ?::jsonb)",
                                epoch,
                                site.expected().stamp(),
                                homePlace.json())
                        .isEmpty()) {
            toldOfHome.put(site, homePlace.generation());
            statements.run(
                    home.shard(),
                    "SELECT drover.record_stamp(?, ?)",
                    site.shard().id(),
                    epoch);
        }
    }

    private void report(List<ServerReport> reports) {
        List<Map<String, @Nullable Object>> rows = new ArrayList<>();
        for (ServerReport report : reports) {
            Map<String, @Nullable Object> row = new HashMap<>();
            row.put("shard_id", report.shard().id());
            row.put("host", report.address().host());
            row.put("port", report.address().port());
            row.put("is_primary", report.primary());
            row.put("state", report.state().label());
            row.put("lag_bytes", report.lagBytes());
            row.put("lag_seconds", report.lagSeconds());
            row.put("problem", report.problem());
            rows.add(row);
        }
        statements.run(
                servers.home().shard(),
                "SELECT drover.report_servers(?::json)",
                JsonSource.MAPPER.writeValueAsString(rows));
        reportedAny = !reports.isEmpty();
    }

    private void inBackground(Object about, Runnable work) {
        if (busy.add(about)) {
            Thread.startVirtualThread(() -> {
                try {
                    work.run();
                } catch (SqlError e) {
                    LOG.debug("The state of the servers will be recorded later: {}", e.getMessage());
                } finally {
                    busy.remove(about);
                }
            });
        }
    }
}
