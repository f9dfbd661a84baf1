package dev.drover.acceptance.clients;

import static dev.drover.acceptance.clients.Comparison.onItems;
import static org.assertj.core.api.Assertions.assertThat;

import org.flywaydb.core.Flyway;
import org.junit.jupiter.api.Test;

class JavaClientsTest extends OnClients {
    @Test
    void pgjdbc() throws Exception {
        assertThat(Comparison.run(cluster, "pgjdbc", onItems(Pgjdbc::use)))
                .contains("failed batch: 23505[]", "cancel: 57014 52");
    }

    @Test
    void r2dbc() throws Exception {
        Comparison.Client renamed = database -> {
            // The driver finds an enum by its name, in any schema.
            database.execute("ALTER TYPE mood RENAME TO r2dbc_mood");
            return R2dbc.use(database);
        };
        assertThat(Comparison.run(cluster, "r2dbc", onItems(renamed)))
                .contains("savepoint: [8, 20, [581.25]]", "copy: 10", "cancel: 57014");
    }

    @Test
    void hibernate() throws Exception {
        assertThat(Comparison.run(cluster, "hibernate", HibernateOrm::use))
                .contains("persist: 30", "change: 15", "duplicate: [UNIQUE, owners_email_key]", "cancel: 57014");
    }

    @Test
    void jooq() throws Exception {
        assertThat(Comparison.run(cluster, "jooq", onItems(Jooq::use)))
                .contains("loader: 3", "savepoint: [30, 23505, 15]", "cancel: 57014");
    }

    @Test
    void flyway() throws Exception {
        assertThat(Comparison.run(cluster, "flyway", Migrations::flyway))
                .contains("again: 5", "timeout: 57014", "valid: true");
    }

    @Test
    void flywayFindsSchemaPublicEmptyAndLeavesDroversCallsInIt() throws Exception {
        Flyway flyway = Migrations.flywayOn(cluster.router());
        assertThat(flyway.migrate().migrationsExecuted).isEqualTo(5);
        flyway.clean();
        assertThat(flyway.migrate().migrationsExecuted).isEqualTo(5);
    }

    @Test
    void liquibase() throws Exception {
        assertThat(Comparison.run(cluster, "liquibase", Migrations::liquibase))
                .contains("again: [[65, 2, 3]]", "timeout: 57014");
    }
}
