package dev.drover.operations.move;

import dev.drover.operations.rows.Comparer;
import dev.drover.operations.rows.Comparer.Difference;
import dev.drover.operations.rows.Rows;
import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.AdminSession;
import java.security.SecureRandom;
import java.util.List;
import java.util.stream.Collectors;

/** Compares the copies with their originals, in two snapshots of the same moment of the stream, while writes go on. */
final class Verification {
    /** A cascade from a reference table reaches both shards by itself, and so can make them differ for a moment. */
    private static final int ATTEMPTS = 3;

    private static final String SNAPSHOT = "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT";
    private static final SecureRandom RANDOM = new SecureRandom();

    private final Run run;
    private final Stream stream;

    Verification(Stream stream) {
        this.stream = stream;
        run = stream.run();
    }

    /** The gate must be armed. */
    void run() {
        try (AdminSession originals = stream.from().anotherSession();
                AdminSession copies = stream.to().anotherSession()) {
            List<Rows> tables = stream.from().movingRows();
            for (int attempt = 1; ; attempt++) {
                takeSnapshots(originals, copies);
                List<Difference> differences = Comparer.compare(originals, copies, tables);
                originals.script("ROLLBACK");
                copies.script("ROLLBACK");
                if (differences.isEmpty()) {
                    return;
                } else if (attempt == ATTEMPTS) {
                    throw mismatch(differences);
                }
                tables = differences.stream().map(Difference::rows).toList();
            }
        }
    }

    private void takeSnapshots(AdminSession originals, AdminSession copies) {
        long stop = RANDOM.nextLong();
        AdminSession owner = stream.from().session();
        AdminSession follower = stream.to().session();
        follower.execute("SELECT pg_advisory_lock(?)", stop);
        Patience.until(run, "a moment with no transaction on the moving keys", millis -> {
            new Transit(run).awaitGateHolders(stream.from());
            // If this process freezes, PostgreSQL lets the writers go on.
            owner.script("BEGIN; SET LOCAL idle_in_transaction_session_timeout = '2s'");
            boolean held = Patience.gotLock(() ->
                    owner.execute("SELECT drover.hold_gate(?, ?)", run.move().id(), millis));
            if (held) {
                originals.script(SNAPSHOT);
                owner.execute("SELECT drover.send_marker(?, ?, ?)", stream.name(), "trial " + stop, stop);
            }
            owner.script(held ? "COMMIT" : "ROLLBACK");
            return held;
        });
        stream.awaitArrival(Stream.FOREVER, () -> follower.isTrue("""
                EXISTS (SELECT FROM drover.stream_subscription WHERE stream = ?
                        AND pg_backend_pid() = ANY (pg_blocking_pids(pid)))""", stream.name()));
        copies.script(SNAPSHOT);
        follower.execute("SELECT pg_advisory_unlock(?)", stop);
    }

    private SqlError mismatch(List<Difference> differences) {
        Difference first = differences.getFirst();
        return SqlError.of(
                        SqlState.DATA_CORRUPTED,
                        "the copy of table " + first.rows().table() + " on shard "
                                + stream.to().name() + " differs in slots " + slots(first))
                .with(
                        SqlError.DETAIL,
                        differences.stream()
                                .map(found -> "Table " + found.rows().table() + ", slots " + slots(found) + ": "
                                        + found.leftCount() + " rows on "
                                        + stream.from().name() + " and "
                                        + found.rightCount() + " on "
                                        + stream.to().name() + ", with other checksums.")
                                .collect(Collectors.joining("\n")))
                .with(
                        SqlError.HINT,
                        "The slots stay on shard " + stream.from().name() + ". Find what changed the copies, and start"
                                + " the move again.");
    }

    private String slots(Difference difference) {
        return run.ledger()
                .home()
                .value(
                        "SELECT drover.format_slots(range_agg(int4range(s::int, s::int + 1)))"
                                + " FROM json_array_elements_text(?::json) s",
                        difference.groups().toString());
    }
}
