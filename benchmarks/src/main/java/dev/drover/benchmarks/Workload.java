package dev.drover.benchmarks;

import java.io.IOException;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;

/** What the command line can name. */
enum Workload {
    SELECT,
    SELECT_ONE,
    UPDATE,
    ORM,
    TPCB,
    AGGREGATE,
    TOP,
    COPY,
    TPCH,
    MOVE,
    JDBC,
    MEMORY,
    GROWTH,
    COSTS,
    KEYS,
    FLOOD,
    SHARDS,
    STARTUP;

    void run(Turns turns) throws IOException, SQLException, InterruptedException {
        switch (this) {
            case SELECT, SELECT_ONE -> {
                for (String mode : List.of("simple", "extended", "prepared")) {
                    Pgbench.compare(turns, "keyed select", "select-only", mode, this == SELECT ? 64 : 1);
                }
            }
            case UPDATE -> Pgbench.compare(turns, "keyed update", "update.sql", "simple", 16);
            case ORM -> Pgbench.compare(turns, "insert with a serial id and a foreign key", "orm.sql", "simple", 16);
            case TPCB -> Pgbench.compare(turns, "TPC-B", "tpcb-like", "simple", 8);
            case AGGREGATE -> Pgbench.compare(turns, "count and sum of 100 rows", "aggregate.sql", "simple", 16);
            case TOP -> Pgbench.compare(turns, "top 10 by an indexed column", "top.sql", "simple", 16);
            case COPY -> TimedStatements.copy(turns);
            case TPCH -> TimedStatements.tpch(turns);
            case JDBC -> JavaTrials.run(turns);
            case MOVE -> MoveTrials.run(turns);
            case COSTS -> CostTrials.run(turns);
            case KEYS -> PlacedKeyTrials.run(turns);
            case FLOOD -> FloodTrials.run(turns);
            case SHARDS -> ShardCountTrials.run(turns);
            case STARTUP -> StartupTrials.run(turns);
            case GROWTH -> GrowthTrials.run(turns);
            case MEMORY -> MemoryTrials.run(turns);
        }
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
