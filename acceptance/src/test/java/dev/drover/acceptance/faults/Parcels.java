package dev.drover.acceptance.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Clients;
import dev.drover.acceptance.harness.Clients.Door;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import java.io.IOException;
import java.io.StringReader;
import java.io.UncheckedIOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.postgresql.PGConnection;

/**
 * Single statements that write to every shard: a batch of parcels is loaded, stamped and at last deleted as a whole.
 * Stamping counts in a reference table, whose copies every parcel is joined to.
 */
final class Parcels {
    private static final int IN_A_BATCH = 12;
    private static final int BATCHES_KEPT = 5;
    private static final AtomicLong BATCHES = new AtomicLong();

    static void createTables(Endpoint router) throws SQLException {
        router.execute(
                "CREATE TABLE depot (depot int PRIMARY KEY, stamped bigint NOT NULL DEFAULT 0)",
                "SELECT create_reference_table('depot')",
                "INSERT INTO depot SELECT generate_series(0, 9)",
                """
                CREATE TABLE parcel (street text, batch bigint, depot int REFERENCES depot, stamps int DEFAULT 0,
                    PRIMARY KEY (street, batch))""",
                "SELECT create_distributed_table('parcel', 'street')");
    }

    static void start(List<Door> routers, Clients clients) {
        for (int i = 0; i < routers.size(); i++) {
            int depot = i;
            clients.repeat(routers.get(i), (router, random) -> {
                write(router, depot, random);
                scan(router);
            });
        }
    }

    private static void write(Connection router, int depot, Random random) throws SQLException {
        long batch = BATCHES.incrementAndGet();
        int first = random.nextInt(1000);
        if (random.nextBoolean()) {
            copy(
                    router,
                    IntStream.range(first, first + IN_A_BATCH)
                            .mapToObj(street -> street + "\t" + batch + "\t" + depot + "\n")
                            .collect(Collectors.joining()));
        } else {
            Sql.execute(
                    router,
                    "INSERT INTO parcel SELECT n::text, %s, %s FROM generate_series(%s, %s) n"
                            .formatted(batch, depot, first, first + IN_A_BATCH - 1));
        }
        Sql.execute(router, "BEGIN", "UPDATE depot SET stamped = stamped + 1 WHERE depot = " + depot);
        assertThat(Sql.column(
                        router, "UPDATE parcel SET stamps = stamps + 1 WHERE batch = " + batch + " RETURNING street"))
                .as("lost write: batch %d", batch)
                .hasSize(IN_A_BATCH);
        Sql.execute(
                router,
                "COMMIT",
                "DELETE FROM parcel WHERE depot = %s AND batch < %s".formatted(depot, batch - BATCHES_KEPT));
    }

    private static void copy(Connection router, String rows) throws SQLException {
        try {
            router.unwrap(PGConnection.class)
                    .getCopyAPI()
                    .copyIn("COPY parcel (street, batch, depot) FROM STDIN", new StringReader(rows));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void scan(Connection router) throws SQLException {
        assertThat(Sql.rows(router, """
                SELECT batch, count(*), count(DISTINCT stamps), count(DISTINCT stamped)
                FROM parcel JOIN depot USING (depot) GROUP BY batch"""))
                .as("torn read: batches")
                .allMatch(row -> row.subList(1, 4).equals(List.of(Integer.toString(IN_A_BATCH), "1", "1")));
    }
}
