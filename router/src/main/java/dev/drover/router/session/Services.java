package dev.drover.router.session;

import dev.drover.planner.Planner;
import dev.drover.router.catalog.Catalog;
import dev.drover.router.commit.Recovery;
import dev.drover.router.load.KeyLimits;
import dev.drover.router.observe.Observers;
import dev.drover.router.query.StatementStatistics;
import dev.drover.router.write.ReferenceCarrier;

/** What all of a router's event loops share. Each part is safe for any thread. */
public record Services(
        Catalog catalog,
        Planner planner,
        Recovery recovery,
        ReferenceCarrier references,
        StatementStatistics statistics,
        KeyLimits limits,
        Clients clients,
        Observers observers) {}
