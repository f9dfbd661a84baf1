package dev.drover.acceptance.differential;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestServer;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The comparison itself, with plain PostgreSQL on both sides. */
class CaseRunTest {
    private static final String REFUSAL = "DO $$BEGIN RAISE feature_not_supported USING HINT = 'Do less.'; END$$;";

    private static TestServer server;
    private static Endpoint database;

    @BeforeAll
    static void start() throws Exception {
        server = TestServer.lease();
        database = server.createDatabase("both");
    }

    @AfterAll
    static void stop() throws Exception {
        server.close();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            VALUES (1), (1), (2)               | VALUES (1), (2), (2)            | other rows
            SELECT NULL::text                  | SELECT 'NULL'::text             | other rows
            VALUES (1), (2) ORDER BY 1         | VALUES (2), (1)                 | other order
            COPY (VALUES (1), (2) ORDER BY 1) TO STDOUT | COPY (VALUES (2), (1)) TO STDOUT | other order
            SELECT 1 AS a                      | SELECT 1 AS b                   | other messages
            SELECT 'a'::varchar(2)             | SELECT 'a'::varchar(3)          | other messages
            RESET ALL                          | DISCARD PLANS                   | other messages
            SELECT 1 / 0                       | SELECT 1                        | other outcome
            BEGIN                              | SELECT 1                        | other transaction status
            SELECT 1 / 0                       | SELECT 1 / 0                    | the case is wrong
            """)
    void noticesEachKindOfDifference(String sql, String plain, String fault) throws Exception {
        for (Protocol protocol : Protocol.values()) {
            assertThat(faults("c\n-- plain: " + plain + "\n" + sql + ";", protocol))
                    .singleElement()
                    .asString()
                    .contains(fault);
        }
    }

    @Test
    void ignoresAnOrderThatTheStatementLeavesOpen() throws Exception {
        assertThat(faults("""
                        c\r
                        -- plain: VALUES (2), (1)\r
                        SELECT * FROM (VALUES (1), (2) ORDER BY 1) v WHERE 'ORDER BY' <> '';\r
                        """, Protocol.SIMPLE)).isEmpty();
    }

    @Test
    void acceptsARefusalOnlyWhereTheCaseAllowsIt() throws Exception {
        String steps = "\nBEGIN;\n-- plain: SELECT 1\n" + REFUSAL + "\nCOMMIT;";
        assertThat(faults("c-may-refuse" + steps, Protocol.SIMPLE)).isEmpty();
        assertThat(faults("c" + steps, Protocol.SIMPLE)).isNotEmpty();
    }

    private static List<String> faults(String text, Protocol protocol) throws Exception {
        return CaseRun.faults(Case.parse("-- case: " + text).getFirst(), protocol, false, database, database);
    }
}
