package dev.drover.acceptance.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;

/** What the tests of global indexes share. */
abstract class WithGlobalIndexes extends OnThreeShards {
    static final String USERS = "id bigserial PRIMARY KEY, tenant int NOT NULL, email text UNIQUE, n int";

    interface Work {
        void run() throws Exception;
    }

    int tenantOn(String table, int shard) throws SQLException {
        return Integer.parseInt(
                Objects.requireNonNull(router.value("SELECT min(n) FROM generate_series(1, 99) n, drover.locate('"
                        + table + "', n) WHERE shard = 's" + (shard + 1) + "'")));
    }

    String entriesOf(String index) throws SQLException {
        return Objects.requireNonNull(
                router.value("SELECT entries FROM drover.global_indexes WHERE index_name::text = '" + index + "'"));
    }

    void assertIndexesMatch(String table, int count) throws SQLException {
        List<String> indexes = router.column(
                "SELECT index_name FROM drover.global_indexes WHERE state = 'ready' AND table_name::text = '" + table
                        + "'");
        assertThat(indexes).hasSize(count);
        for (String index : indexes) {
            assertThat(differences(index)).as(index).isEmpty();
        }
    }

    List<String> differences(String index) throws SQLException {
        return router.column(Objects.requireNonNull(router.value("SELECT drover.index_check_query('" + index + "')")));
    }

    static String codeOf(Connection connection, String sql) {
        try {
            Sql.execute(connection, sql);
            return "";
        } catch (SQLException e) {
            return e.getSQLState().matches("23505|40...|55P03|0A000") ? e.getSQLState() : e + " in " + sql;
        }
    }
}
