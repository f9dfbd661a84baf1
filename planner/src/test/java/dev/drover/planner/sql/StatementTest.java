package dev.drover.planner.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.drover.planner.SqlError;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StatementTest {
    /** A record's fields in order, without their names or spans. */
    private static String describe(Object record) {
        return record.toString().replaceAll("\\w+=Span\\[.*?](, )?", "").replaceAll("\\w+=", "");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE | Begin[false, Modes[READ_COMMITTED, false, null]]
            END AND CHAIN | Commit[true]
            ABORT WORK | Rollback[false]
            ROLLBACK TO savepoint | RollbackTo[savepoint]
            RELEASE SAVEPOINT "S" | Release[S]
            PREPARE TRANSACTION 'g' | PrepareTransaction[g]
            ROLLBACK PREPARED 'g' | FinishPrepared[false, g]
            SET LOCAL Drover."Key" = -42 | Set[true, [Setting[drover.key, [-42]]], false]
            SET search_path TO A, "B", 'c' | Set[false, [Setting[search_path, [a, B, c]]], false]
            SET local.a TO DEFAULT | Set[false, [Setting[local.a, []]], false]
            SET a FROM CURRENT | Set[false, [Setting[a, []]], true]
            SET TIME ZONE LOCAL | Set[false, [Setting[timezone, []]], false]
            SET ROLE NONE | Set[false, [Setting[role, [none]]], false]
            SET SESSION SESSION AUTHORIZATION 'u' | Set[false, [Setting[session_authorization, [u]]], false]
            SET NAMES 'latin1' | Set[false, [Setting[client_encoding, [latin1]]], false]
            SET SCHEMA 's' | Set[false, [Setting[search_path, [s]]], false]
            SET XML OPTION DOCUMENT | Set[false, [Setting[xmloption, [document]]], false]
            SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY | Set[false, [Setting[default_transaction_read_only, [on]]], false]
            SET TRANSACTION DEFERRABLE | SetTransaction[Modes[null, null, true]]
            SET TRANSACTION SNAPSHOT 'x' | SetSnapshot[x]
            RESET ALL | Reset[null]
            SHOW TRANSACTION ISOLATION LEVEL | Show[transaction_isolation]
            DISCARD TEMPORARY | Discard[TEMP]
            DEALLOCATE prepare | Deallocate[prepare]
            FETCH next | Fetch[false, FORWARD, 1, next]
            FETCH LAST c | Fetch[false, ABSOLUTE, -1, c]
            MOVE -3 IN c | Fetch[true, FORWARD, -3, c]
            UNLISTEN * | Unlisten[null]
            DO LANGUAGE plperl 'a''b' | Do[plperl, a'b]
            CREATE UNIQUE INDEX CONCURRENTLY ON t (a) | Ddl[create, index, false, true, true]
            CREATE OR REPLACE TEMP RECURSIVE VIEW v (a) AS SELECT 1 | Ddl[create, view, true, false, false]
            CREATE TABLE IF NOT EXISTS pg_temp.t (a int GENERATED ALWAYS AS (1)) | Ddl[create, table, true, false, false]
            CREATE CONSTRAINT TRIGGER g AFTER INSERT ON t | Ddl[create, trigger, false, false, false]
            CREATE USER mapping PASSWORD 'p' | Ddl[create, role, false, false, false]
            CREATE USER MAPPING FOR u SERVER s | Ddl[create, user mapping, false, false, false]
            CREATE SUBSCRIPTION s CONNECTION '' PUBLICATION p WITH (connect = false) | Ddl[create, subscription, false, false, false]
            ALTER TABLE t DETACH PARTITION p CONCURRENTLY | Ddl[alter, table, false, true, true]
            ALTER DATABASE d SET TABLESPACE s | Ddl[alter, database, false, false, true]
            ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO r | Ddl[alter, default privileges, false, false, false]
            ALTER SYSTEM RESET ALL | Ddl[alter, system, false, false, true]
            DROP MATERIALIZED VIEW v | Ddl[drop, materialized view, false, false, false]
            DROP DATABASE d | Ddl[drop, database, false, false, true]
            REINDEX (CONCURRENTLY) TABLE t | Ddl[reindex, table, false, true, true]
            GRANT a TO b | Ddl[grant, role, false, false, false]
            GRANT SELECT ON type TO b | Ddl[grant, table, false, false, false]
            REVOKE ALL ON ALL SEQUENCES IN SCHEMA s FROM b | Ddl[revoke, sequence, false, false, false]
            COMMENT ON COLUMN t.a IS 'x' | Ddl[comment, column, false, false, false]
            VACUUM (ANALYZE) t | Ddl[vacuum, , false, false, true]
            ANALYSE | Ddl[analyze, , false, false, false]
            CLUSTER VERBOSE | Ddl[cluster, , false, false, true]
            """)
    void readsCommandsAndKindsOfDdl(String sql, String expected) {
        assertThat(describe(Corpus.parse(sql))).isEqualTo(expected);
    }

    @Test
    void givesOldCopyOptionsTheirNewNames() {
        Utility.Copy old = (Utility.Copy) Corpus.parse("COPY t FROM STDIN CSV HEADER NULL AS 'n' FORCE NOT NULL a, b");
        Utility.Copy modern =
                (Utility.Copy) Corpus.parse("COPY t FROM STDIN (FORMAT csv, HEADER, NULL 'n', FORCE_NOT_NULL (a, b))");
        assertThat(describe(old.options()))
                .isEqualTo(describe(modern.options()))
                .isEqualTo(
                        "[Option[format, [csv]], Option[header, []], Option[null, [n]], Option[force_not_null, [a, b]]]");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            t.A[1]::text COLLATE "C" | a
            (f(1)).b | b
            1 + 1 | ?column?
            true | ?column?
            1::bigint | int8
            N'a' | bpchar
            interval '1' day | interval
            CASE WHEN a THEN b END | case
            CASE WHEN a THEN b ELSE c END | c
            CASE WHEN a THEN b END::text | text
            (SELECT max(a) UNION SELECT 1)::text | max
            (SELECT 1)::text | ?column?
            (VALUES (1)) | column1
            EXISTS (SELECT) | exists
            ARRAY[1]::int[] | array
            (1, 2) | row
            trim(a) | btrim
            a AT TIME ZONE b | timezone
            current_user | current_user
            json_arrayagg(a) | json_arrayagg
            """)
    void namesOutputColumnsAsPostgresDoes(String expression, String name) {
        assertThat(Corpus.parse("SELECT " + expression)
                        .findAll(Part.Target.class)
                        .getFirst()
                        .name())
                .isEqualTo(name);
    }

    @Test
    void aSyntaxErrorNamesItsTokenAndPosition() {
        SqlError error = catchThrowableOfType(SqlError.class, () -> Corpus.parse("SELECT '😀' FROM WHERE"));
        assertThat(error.code()).isEqualTo("42601");
        assertThat(error).hasMessage("syntax error at or near \"WHERE\"");
        assertThat(error.fields()).containsEntry(SqlError.POSITION, "17");
    }
}
