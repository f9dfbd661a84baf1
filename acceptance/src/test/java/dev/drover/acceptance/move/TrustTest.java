package dev.drover.acceptance.move;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import dev.drover.operations.move.PausePoint;
import java.sql.Connection;
import java.sql.SQLException;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The admin's work runs no code that an ordinary role has chosen, until the admin trusts that role. */
class TrustTest extends OnMoves {
    private static final String GRANT = "GRANT EXECUTE ON FUNCTION drover.trusted TO tinker";

    private Endpoint tinker;

    @BeforeAll
    void createOwner() throws SQLException {
        moves.router().execute("CREATE ROLE tinker LOGIN PASSWORD 'tinker'", "GRANT CREATE ON SCHEMA public TO tinker");
        tinker = moves.router().as("tinker", "tinker");
        tinker.execute(
                """
                CREATE FUNCTION own(n bigint) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
                BEGIN ASSERT current_user = 'tinker' OR n < 1000; RETURN true; END $$""",
                "CREATE FUNCTION own_trigger() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END'",
                "CREATE OPERATOR !!! (FUNCTION = own, RIGHTARG = bigint)",
                "CREATE DOMAIN checked AS bigint CHECK (own(VALUE))",
                "CREATE TABLE bare (k bigint PRIMARY KEY, v bigint)",
                "SELECT create_distributed_table('bare', 'k', colocate_with => 'none')");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            true  | true  | ALTER TABLE bare ADD CHECK (own(v))
            true  | true  | ALTER TABLE bare ADD CHECK (!!! v)
            true  | true  | ALTER TABLE bare ADD CHECK (query_to_xml('SELECT own(1)', true, true, '') IS NOT NULL)
            true  | true  | ALTER TABLE bare ADD CHECK (table_to_xml('bare', true, true, '') IS NOT NULL)
            true  | true  | ALTER TABLE bare ADD CHECK (v::checked > 0)
            true  | true  | ALTER TABLE bare ADD c checked[]
            true  | true  | ALTER TABLE bare ADD c boolean GENERATED ALWAYS AS (own(v)) STORED
            true  | true  | CREATE INDEX ON bare (own(v))
            true  | true  | CREATE INDEX ON bare (v) WHERE own(v)
            true  | true  | CREATE STATISTICS s ON (own(v)) FROM bare
            false | true  | ALTER TABLE bare ADD c boolean DEFAULT own(1)
            false | true  | CREATE TRIGGER t BEFORE UPDATE ON bare FOR EACH ROW EXECUTE FUNCTION own_trigger()
            false | true  | CREATE RULE r AS ON UPDATE TO bare DO ALSO NOTHING
            false | false | ALTER TABLE bare ADD c timestamptz DEFAULT now() CHECK (c::date > '2000-01-01'), ADD d serial
            false | false | ALTER TABLE bare ADD c uuid DEFAULT gen_random_uuid() CHECK (length(concat(c::text, v)) > 0)
            """)
    void codeIsFoundWhereverItIs(boolean inMove, boolean inBackfill, String ddl) throws SQLException {
        try (Connection direct = moves.home().as("tinker", "tinker").connect()) {
            Sql.execute(direct, "BEGIN", ddl);
            String found = "SELECT EXISTS (SELECT FROM drover.untrusted_code('bare', %s))::text";
            assertThat(Sql.value(direct, found.formatted(false))).isEqualTo(String.valueOf(inMove));
            assertThat(Sql.value(direct, found.formatted(true))).isEqualTo(String.valueOf(inBackfill));
        }
    }

    @Test
    @Tag("versions")
    void codeThatComesDuringAMoveStopsItAndOnceItsOwnerIsTrustedTheTableMoves() throws Exception {
        tinker.execute(
                "CREATE TABLE gadgets (k bigint PRIMARY KEY, v bigint, serial_number bigserial UNIQUE)",
                "SELECT create_distributed_table('gadgets', 'k', colocate_with => 'none')",
                "INSERT INTO gadgets SELECT k, 1000 FROM generate_series(1, 30) k");
        assertThat(moves.home().column("SELECT drover.untrusted_code(relation, true) FROM drover.guarded_table"))
                .as("Drover's own triggers and tables of entries")
                .isEmpty();
        moves.router().execute("BEGIN", "SELECT drover.backfill('gadgets', 'v = 1')", "ROLLBACK");
        long overtaken;
        try (Mover.Pause pause = moves.mover.pauseAt(PausePoint.SNAPSHOT_TAKEN)) {
            overtaken = moves.start("gadgets", Moves.OF_S2, "s3");
            pause.await();
            tinker.execute("ALTER TABLE gadgets ADD CHECK (own(v))");
        }
        moves.await(overtaken, "failed");
        long refused = moves.start("gadgets", Moves.OF_S2, "s3");
        moves.await(refused, "failed");
        for (long move : new long[] {overtaken, refused}) {
            assertThat(moves.show(move, "error_code")).isEqualTo("0A000");
            assertThat(moves.show(move, "error_detail")).contains("function public.own(bigint)", GRANT);
        }
        assertThatThrownBy(() -> moves.router().execute("SELECT drover.backfill('gadgets', 'v = 1')"))
                .hasMessageContaining(GRANT);

        tinker.execute("UPDATE gadgets SET v = 1");
        moves.router().execute(GRANT);
        try {
            moves.await(moves.start("gadgets", Moves.OF_S2, "s3", NO_WINDOW), "done");
        } finally {
            moves.router().execute("REVOKE EXECUTE ON FUNCTION drover.trusted FROM tinker");
        }
        assertThat(tinker.value("SELECT sum(v) FROM gadgets")).isEqualTo("30");
    }
}
