package dev.drover.acceptance.clients;

import static dev.drover.acceptance.clients.Steps.stateOf;

import dev.drover.acceptance.harness.Endpoint;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import liquibase.Liquibase;
import liquibase.database.jvm.JdbcConnection;
import liquibase.exception.LiquibaseException;
import liquibase.resource.ClassLoaderResourceAccessor;
import liquibase.snapshot.DatabaseSnapshot;
import liquibase.snapshot.SnapshotControl;
import liquibase.snapshot.SnapshotGeneratorFactory;
import liquibase.structure.core.ForeignKey;
import liquibase.structure.core.Index;
import liquibase.structure.core.Table;
import liquibase.structure.core.UniqueConstraint;
import org.flywaydb.core.Flyway;

/** Flyway and Liquibase: each migrates, drops everything, and migrates again. */
final class Migrations {
    private static final String FOLDER = "dev/drover/acceptance/clients/";

    static {
        System.setProperty("liquibase.analytics.enabled", "false");
    }

    private Migrations() {}

    static Flyway flywayOn(Endpoint database) {
        return Flyway.configure()
                .dataSource(database.jdbcUrl(), database.user(), database.password())
                .locations(FOLDER + "flyway")
                .javaMigrations(new V4__Backfill())
                .batch(true)
                .cleanDisabled(false)
                // CREATE INDEX CONCURRENTLY would wait for the transaction that holds Flyway's lock.
                .configuration(Map.of("flyway.postgresql.transactional.lock", "false"))
                .load();
    }

    static List<String> flyway(Endpoint database) {
        Flyway flyway = flywayOn(database);
        return new Steps()
                .add("migrate", () -> flyway.migrate().migrationsExecuted)
                .add("clean", () -> flyway.clean().schemasCleaned)
                .add("again", () -> flyway.migrate().migrationsExecuted)
                .add(
                        "timeout",
                        () -> stateOf(Flyway.configure()
                                .configuration(flyway.getConfiguration())
                                .locations(FOLDER + "flyway", FOLDER + "slow")
                                .load()::migrate))
                .add("valid", () -> flyway.validateWithResult().validationSuccessful)
                .add("rows", () -> database.rows("SELECT * FROM owned, counted ORDER BY 1, 2"))
                .lines();
    }

    /** One at a time, since Liquibase keeps its state in static fields. */
    static synchronized List<String> liquibase(Endpoint database) throws SQLException, LiquibaseException {
        try (Liquibase liquibase = new Liquibase(
                FOLDER + "changelog.yaml", new ClassLoaderResourceAccessor(), new JdbcConnection(database.connect()))) {
            return new Steps()
                    .add("update", () -> {
                        liquibase.update();
                        return objects(liquibase);
                    })
                    .add("rollback", () -> {
                        liquibase.rollback(1, "");
                        return objects(liquibase);
                    })
                    .add("again", () -> {
                        liquibase.dropAll();
                        liquibase.update();
                        return database.rows("SELECT sum(price), count(feeling), max(cardinality(tags)) FROM items");
                    })
                    .add(
                            "timeout",
                            () -> stateOf(() -> new Liquibase(
                                            FOLDER + "slow/changelog.yaml",
                                            liquibase.getResourceAccessor(),
                                            liquibase.getDatabase())
                                    .update()))
                    .add("rows", () -> database.rows("SELECT tenant, feeling, tags, raw FROM items ORDER BY 1, 2, 4"))
                    .add("users", () -> database.rows("SELECT shop, email, nick FROM users ORDER BY 1"))
                    .lines();
        }
    }

    private static List<String> objects(Liquibase liquibase) throws LiquibaseException {
        DatabaseSnapshot snapshot = SnapshotGeneratorFactory.getInstance()
                .createSnapshot(
                        liquibase.getDatabase().getDefaultSchema(),
                        liquibase.getDatabase(),
                        new SnapshotControl(liquibase.getDatabase()));
        return Stream.of(Table.class, Index.class, ForeignKey.class, UniqueConstraint.class)
                .flatMap(kind -> snapshot.get(kind).stream())
                .map(Object::toString)
                .sorted()
                .toList();
    }
}
