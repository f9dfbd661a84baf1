package dev.drover.junit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.jdbc.Shards;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.stream.IntStream;
import javax.sql.DataSource;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;

@DroverTest(shards = 2)
class DroverExtensionTest {
    @BeforeAll
    static void createTable(DataSource source) throws SQLException {
        try (Connection connection = source.getConnection();
                Statement sql = connection.createStatement()) {
            sql.execute("CREATE TABLE notes (id int PRIMARY KEY); SELECT create_distributed_table('notes', 'id')");
            sql.execute("INSERT INTO notes SELECT generate_series(1, 20)");
        }
    }

    @Test
    void rowsSpreadOverRealShards(TestCluster cluster, DataSource source) throws SQLException {
        assertThat(IntStream.rangeClosed(1, 20).mapToObj(id -> cluster.shardOf("notes", id)))
                .containsOnly("s1", "s2");
        assertThat(value(source, "SELECT count(*) FROM notes")).isEqualTo("20");
    }

    @Test
    void testsRunAsAnOrdinaryRole(DataSource source) throws SQLException {
        assertThat(value(source, "SHOW is_superuser")).isEqualTo("off");
    }

    @Test
    void bothUrlsFollowScopes(TestCluster cluster) throws SQLException {
        for (boolean inProcess : new boolean[] {false, true}) {
            DataSource source = cluster.dataSource(inProcess);
            String sum = Shards.on(source).forKey(7, () -> value(source, "SELECT sum(id) FROM notes"));
            assertThat(sum).isEqualTo("7");
        }
    }

    @Test
    void wrongArgumentsAreNamed(TestCluster cluster) {
        assertThatThrownBy(() -> new TestCluster(0)).hasMessageContaining("1 to 64 shards");
        assertThatThrownBy(() -> cluster.stop("s9")).hasMessageContaining("no shard s9");
        assertThatThrownBy(() -> cluster.move("notes", 1, "s9")).hasMessageContaining("s9");
    }

    @Nested
    class Inside {
        @Test
        void aNestedClassHasTheSameCluster(TestCluster cluster) {
            assertThat(cluster).isSameAs(TestCluster.shared("", 2));
        }
    }

    private static String value(DataSource source, String query) throws SQLException {
        try (Connection connection = source.getConnection();
                Statement sql = connection.createStatement();
                ResultSet row = sql.executeQuery(query)) {
            row.next();
            return row.getString(1);
        }
    }
}
