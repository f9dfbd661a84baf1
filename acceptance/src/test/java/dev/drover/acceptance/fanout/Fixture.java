package dev.drover.acceptance.fanout;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestCluster;
import dev.drover.router.resource.SqlFile;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.TestInstance;

/** The tables of these tests, and the comparison with plain PostgreSQL. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class Fixture {
    static final int SHARDS = 3;

    @AutoClose
    TestCluster cluster;

    @BeforeAll
    void start() throws Exception {
        cluster = TestCluster.start(SHARDS);
        cluster.onBoth(SqlFile.read(Fixture.class, "schema.sql").strip().split(";\n"));
    }

    /** Runs the statements on one connection to each, and expects the same rows and counts, and no error. */
    void assertSame(String... statements) throws SQLException {
        Map<String, String> simple = Map.of("preferQueryMode", "simple");
        try (Connection drover = cluster.router().connect(simple);
                Connection plain = cluster.oracle().connect(simple)) {
            for (String sql : statements) {
                assertThat(answer(drover, sql)).as(sql).isEqualTo(answer(plain, sql));
            }
        }
    }

    private static List<Object> answer(Connection connection, String sql) throws SQLException {
        if (sql.startsWith("SELECT") || sql.startsWith("FETCH")) {
            return new ArrayList<>(Sql.rows(connection, sql));
        }
        try (Statement statement = connection.createStatement()) {
            statement.execute(sql);
            return List.of(statement.getUpdateCount());
        }
    }

    static SQLException failure(Connection connection, String sql) {
        SQLException failure = catchThrowableOfType(SQLException.class, () -> Sql.execute(connection, sql));
        assertThat((Throwable) failure).as("the error of %s", sql).isNotNull();
        return failure;
    }
}
