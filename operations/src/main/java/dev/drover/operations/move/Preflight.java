package dev.drover.operations.move;

import dev.drover.operations.FirstMove;
import dev.drover.operations.SchemaSurvey;
import dev.drover.operations.ServerCheck;
import dev.drover.planner.SqlError;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.JsonSource;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.resource.SqlFile;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** What comes before a move changes anything. A dry run is these checks and no more. */
final class Preflight {
    private static final String FINDINGS = SqlFile.read(Preflight.class, "findings.sql");
    private static final String ROOM = SqlFile.read(Preflight.class, "room.sql");
    private static final int OUTLINE_ATTEMPTS = 5;

    private final Run run;
    private final Move move;
    private final DatabaseUrl catalog;
    private final AdminSession home;
    private final List<String> refusals = new ArrayList<>();

    private record Finding(boolean refused, String text) {}

    private record Estimate(long rows, long bytes, long extraBytes) {}

    Preflight(Run run, DatabaseUrl catalog) {
        this.run = run;
        this.catalog = catalog;
        move = run.move();
        home = run.ledger().home();
    }

    void plan() {
        examine();
        refusals.addAll(FirstMove.findings(catalog, move.keyspaceId(), move.cutOffClients()));
        recordRefusals();
    }

    /** Fails if the move can't be made, and waits for earlier moves to get out of its way. */
    void clear() {
        examine();
        if (!refusals.isEmpty()) {
            recordRefusals();
            throw SqlError.refusal(
                    "move these slots to shard " + move.target(),
                    String.join("\n", refusals),
                    "Mend that, and start the move again.");
        }
        run.await("an earlier move to clean up", () -> {
            Map<String, String> inTheWay = movesInTheWay();
            inTheWay.forEach(this::endWindowOf);
            return inTheWay.isEmpty();
        });
        FirstMove.prepare(catalog, move.keyspaceId(), move.cutOffClients(), run.ledger()::say);
        run.ledger().say(null);
    }

    /** Once the slots are in transit: while the home shard had all of them, DDL took no care for other shards. */
    void catchUpWithDdl() {
        if (home.isTrue(
                "NOT EXISTS (SELECT FROM drover.slot_range WHERE keyspace_id = ? AND shard_id <> ?)",
                move.keyspaceId(),
                Sessions.HOME)) {
            Patience.forLock(
                    run,
                    "DDL to end",
                    millis -> home.script("DO 'BEGIN LOCK drover.schema_lock IN EXCLUSIVE MODE NOWAIT; END'"));
            FirstMove.catchUp(catalog, move.keyspaceId(), run.ledger()::say);
        }
    }

    private void endWindowOf(String earlier, String reason) {
        home.execute(
                """
                UPDATE drover.move SET request = 'finish', warnings = warnings || ?::text
                WHERE id = ?::bigint AND outcome = 'moved' AND request IS NULL AND step <> 'cleaning up'
                RETURNING drover.wake_move(id)""", "The rollback window was ended to make way for move " + move.id() + ", " + reason + ".", earlier);
    }

    private void examine() {
        if (!home.isTrue(
                "?::int4multirange <@ drover.slots_of(?, ?)", move.slots(), move.keyspaceId(), move.sourceId())) {
            refusals.add("Shard " + move.source() + " no longer owns all of the slots.");
            return;
        }
        if (home.isTrue("? IN (TABLE drover.drained_shard)", move.targetId())) {
            refusals.add("Shard " + move.target() + " is drained, and takes no slots.");
        }
        overlapping("hold_cleanup AND outcome = 'moved'")
                .forEach(id -> refusals.add("Move " + id + " keeps copies of these slots on hold. Run SELECT"
                        + " drover.release_move(" + id + ")."));
        Map<Finding, List<String>> findings = new LinkedHashMap<>();
        for (Side side : run.sides()) {
            findings(side)
                    .forEach(found -> findings.computeIfAbsent(found, key -> new ArrayList<>())
                            .add(side.name()));
        }
        findings.forEach((found, shards) -> {
            String line = String.join(", ", shards) + ": " + found.text();
            if (found.refused()) {
                refusals.add(line);
            } else {
                run.ledger().note(line);
            }
        });
        compareTables();
        if (refusals.isEmpty()) {
            refusals.addAll(SchemaSurvey.obstacles(catalog, home, move.sourceId(), move.targetId()));
        }
        if (refusals.isEmpty()) {
            estimate();
        }
    }

    private List<Finding> findings(Side side) {
        List<Finding> findings = new ArrayList<>();
        ServerCheck.of(side.session())
                .forEach(lack -> findings.add(new Finding(true, lack.problem() + " " + lack.fix())));
        side.session()
                .column(FINDINGS, move.keyspaceId())
                .forEach(json -> findings.add(JsonSource.MAPPER.readValue(json, Finding.class)));
        if (streamingOn(side).isEmpty()) {
            side.session()
                    .column(ROOM)
                    .forEach(setting -> findings.add(new Finding(
                            true, setting + " leaves no room for a move. Raise it, and restart PostgreSQL.")));
        }
        return findings;
    }

    /** DDL commits on one shard a moment before the other. */
    private void compareTables() {
        for (int attempt = 1; ; attempt++) {
            Set<String> onlySource = outline(run.source());
            Set<String> onlyTarget = outline(run.target());
            Set<String> common = new TreeSet<>(onlySource);
            common.retainAll(onlyTarget);
            onlySource.removeAll(common);
            onlyTarget.removeAll(common);
            if (onlySource.isEmpty() && onlyTarget.isEmpty()) {
                return;
            } else if (attempt == OUTLINE_ATTEMPTS) {
                onlySource.forEach(table -> refusals.add("Only shard " + move.source() + " has table " + table + "."));
                onlyTarget.forEach(table -> refusals.add("Only shard " + move.target() + " has table " + table + "."));
                return;
            }
            run.sessions().sleep(Duration.ofMillis(100));
        }
    }

    private Set<String> outline(Side side) {
        return new TreeSet<>(side.session().column("SELECT drover.moving_outline(?)", move.keyspaceId()));
    }

    private void estimate() {
        Estimate size = JsonSource.MAPPER.readValue(
                run.source()
                        .session()
                        .value("SELECT drover.estimate_move(?, ?::int4multirange)", move.keyspaceId(), move.slots()),
                Estimate.class);
        run.ledger()
                .set("rows_total = ?, bytes_total = ?, extra_bytes = ?", size.rows(), size.bytes(), size.extraBytes());
    }

    /** Each with the reason. */
    private Map<String, String> movesInTheWay() {
        Map<String, String> moves = new LinkedHashMap<>();
        overlapping("begun").forEach(id -> moves.put(id, "which takes some of the same slots"));
        for (Side side : run.sides()) {
            List<String> tooLow = side.session().column(ROOM);
            if (moves.isEmpty() && !tooLow.isEmpty()) {
                String reason =
                        "as " + String.join(" and ", tooLow) + " on shard " + side.name() + " had no room for both";
                streamingOn(side).stream().limit(1).forEach(id -> moves.put(id, reason));
            }
        }
        return moves;
    }

    private List<String> overlapping(String condition) {
        return home.column(
                "SELECT id FROM drover.open_move WHERE id <> ? AND keyspace_id = ? AND slots && ?::int4multirange AND "
                        + condition + " ORDER BY id",
                move.id(),
                move.keyspaceId(),
                move.slots());
    }

    /** The other moves that use the shard's slots and workers: those that are ending, then the cheapest to redo. */
    private List<String> streamingOn(Side side) {
        return home.column(
                "SELECT id FROM drover.open_move WHERE id <> ? AND ? IN (source_id, target_id) AND begun"
                        + " AND source_tables IS NOT NULL"
                        + " ORDER BY request IS NULL AND step <> 'cleaning up', bytes_copied, id",
                move.id(),
                side.id());
    }

    private void recordRefusals() {
        run.ledger()
                .set(
                        "refusals = ARRAY(SELECT json_array_elements_text(?::json))",
                        JsonSource.MAPPER.writeValueAsString(refusals));
    }
}
