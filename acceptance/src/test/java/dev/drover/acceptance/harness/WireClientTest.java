package dev.drover.acceptance.harness;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class WireClientTest {
    @Test
    void speaksEachPartOfTheProtocolWithPlainPostgres() throws Exception {
        try (TestServer server = TestServer.lease();
                WireClient client = WireClient.connect(server.createDatabase("wire"))) {
            client.parse("s", "SELECT $1::varchar(3) AS v, $2::int AS n FROM generate_series(1, 2)")
                    .describeStatement("s")
                    .bind("p", "s", "it's", null)
                    .execute("p", 1)
                    .closePortal("p")
                    .sync();
            assertThat(client.transcript())
                    .containsExactly(
                            "ParseComplete",
                            "ParameterDescription [1043, 23]",
                            "RowDescription [v:1043(7), n:23]",
                            "BindComplete",
                            "DataRow ['it''', NULL]",
                            "PortalSuspended",
                            "CloseComplete",
                            "Ready I");

            client.query("CREATE TABLE t (n int); COPY t FROM STDIN").transcript();
            assertThat(client.copyData("1\n").copyDone().transcript())
                    .containsExactly("CommandComplete COPY 1", "Ready I");

            client.query("DO $$BEGIN RAISE NOTICE 'running'; PERFORM pg_sleep(50); END$$")
                    .readUntil("N");
            client.cancel();
            assertThat(client.transcript()).containsExactly("Error ERROR 57014", "Ready I");
            assertThat(client.message('?').transcript()).containsExactly("Error FATAL 08P01");
        }
    }
}
