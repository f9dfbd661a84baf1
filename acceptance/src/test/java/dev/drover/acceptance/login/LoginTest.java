package dev.drover.acceptance.login;

import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.drover.acceptance.harness.Command;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestServer;
import dev.drover.router.login.ScramVerifier;
import dev.drover.router.login.ShardAddress;
import dev.drover.router.login.ShardLogin;
import dev.drover.router.login.ShardSecret;
import dev.drover.router.login.SslMode;
import dev.drover.router.login.Transport;
import io.netty.channel.EventLoopGroup;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Random;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LoginTest {
    private static final String PASSWORD = "correct horse";
    private static final String WHO = "SELECT current_user || ' ' || ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
    private static final Map<String, ScramVerifier> VERIFIERS = new HashMap<>();

    private static TestServer server;
    private static Endpoint superuser;
    private static Certificate routers;
    private static Certificate shards;
    private static LoginRelay relay;
    private static Endpoint alice;

    @BeforeAll
    static void start(@TempDir Path folder) throws Exception {
        routers = Certificate.create(folder, "router");
        shards = Certificate.create(folder, "shard");
        server = TestServer.lease();
        server.createDatabase("app");
        superuser = server.superuser("app");
        Path data = server.log().resolveSibling("data");
        for (Path file : List.of(shards.file(), shards.key())) {
            Path copy = Files.copy(file, data.resolve(file.getFileName()), REPLACE_EXISTING);
            Files.setOwner(copy, Files.getOwner(data));
        }
        Path hba = Files.writeString(data.resolve("login_hba.conf"), """
                host all carol 127.0.0.1/32 password
                host all all 127.0.0.1/32 scram-sha-256
                """);
        server.restartWith(Map.of(
                "hba_file", hba.toString(), "ssl", "on", "ssl_cert_file", "shard.crt", "ssl_key_file", "shard.key"));
        addRole("alice", PASSWORD);
        relay = relayTo(shard(SslMode.PREFER, null), false);
        alice = relay.as("alice", PASSWORD);
    }

    @AfterAll
    static void stop() throws Exception {
        relay.close();
        server.close();
    }

    private static void addRole(String role, String password) throws SQLException {
        VERIFIERS.put(role, ScramVerifier.of(password));
        superuser.execute("CREATE ROLE " + role + " LOGIN PASSWORD '"
                + VERIFIERS.get(role).format() + "'");
    }

    private static ShardAddress shard(SslMode mode, @Nullable Certificate root) {
        return new ShardAddress("127.0.0.1", server.port(), "app", mode, root == null ? null : root.file() + "");
    }

    private static LoginRelay relayTo(ShardAddress shard, boolean tlsRequired) {
        return new LoginRelay(shard, VERIFIERS, LoginRelay.policy(routers.tls(), tlsRequired, Duration.ofMinutes(1)));
    }

    private static SQLException refusal(Endpoint endpoint, Map<String, String> properties) {
        return catchThrowableOfType(
                SQLException.class, () -> endpoint.connect(properties).close());
    }

    private static Command.Result psql(String connectionOptions) throws Exception {
        return alice.psql("-d", connectionOptions, "-Atc", WHO).run();
    }

    @ParameterizedTest
    @ValueSource(strings = {"sslmode=disable", "sslmode=require channel_binding=disable", "channel_binding=require"})
    void psqlReachesTheShardAsItsOwnRole(String options) throws Exception {
        assertThat(psql(options).orFail().out()).isEqualTo("alice true\n");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"sslmode=require sslnegotiation=direct", "min_protocol_version=3.2 max_protocol_version=3.2"})
    void psqlUsesWhatPostgres18Offers(String options) throws Exception {
        assumeTrue(TestServer.BINARIES.major() >= 18);
        assertThat(psql(options).orFail().out()).isEqualTo("alice true\n");
    }

    @ParameterizedTest
    @ValueSource(strings = {"postgres", "direct"})
    void jdbcVerifiesTheRouterAndBindsToIt(String negotiation) throws Exception {
        try (Connection connection = alice.connect(Map.of(
                "sslmode",
                "verify-full",
                "sslrootcert",
                routers.file().toString(),
                "channelBinding",
                "require",
                "sslNegotiation",
                negotiation))) {
            assertThat(Sql.value(connection, WHO)).isEqualTo("alice true");
        }
    }

    @Test
    void anUnknownRoleLooksLikeAWrongPassword() {
        SQLException wrong = refusal(relay.as("alice", "wrong"), Map.of());
        SQLException unknown = refusal(relay.as("nobody", PASSWORD), Map.of());
        assertThat(List.of(wrong.getSQLState(), unknown.getSQLState())).containsOnly("28P01");
        assertThat(unknown.getMessage().replace("nobody", "alice")).isEqualTo(wrong.getMessage());
    }

    @Test
    void theDatabaseIsNamedOnlyToThoseWhoLogIn() {
        assertThat(refusal(new Endpoint(relay.port(), "other", "alice", PASSWORD), Map.of())
                        .getSQLState())
                .isEqualTo("3D000");
        assertThat(refusal(new Endpoint(relay.port(), "other", "alice", "wrong"), Map.of())
                        .getSQLState())
                .isEqualTo("28P01");
    }

    @Test
    void requiredTlsRefusesPlaintext() throws Exception {
        try (LoginRelay strict = relayTo(shard(SslMode.DISABLE, null), true)) {
            Endpoint endpoint = strict.as("alice", PASSWORD);
            assertThat(refusal(endpoint, Map.of("sslmode", "disable")).getSQLState())
                    .isEqualTo("28000");
            assertThat(endpoint.value(WHO)).isEqualTo("alice false");
        }
    }

    @Test
    void optionsBecomeSettings() throws Exception {
        Command.Result shown = alice.psql("-Atc", "SHOW search_path", "-c", "SHOW work_mem", "-c", "SHOW lock_timeout")
                .env("PGOPTIONS", "-c search_path=a,\\ b  --work-mem=7MB -clock_timeout=3s")
                .run();
        assertThat(shown.orFail().out()).isEqualTo("a, b\n7MB\n3s\n");
    }

    @ParameterizedTest
    @ValueSource(strings = {"-c user=postgres", "--DATABASE=postgres", "-c replication=true", "-c options=-O"})
    void optionsCannotChangeWhoLogsInWhere(String options) {
        assertThat(refusal(alice, Map.of("options", options)).getSQLState()).isEqualTo("42704");
    }

    @Test
    void replicationIsRefused() throws Exception {
        assertThat(psql("replication=database").err()).contains("Drover can't serve replication connections");
    }

    @ParameterizedTest
    @ValueSource(strings = {"I\u00ADX", "\u2168 \u00A0pass", "pä55wörd,=", "bell\u0007", "\u06271", "😀 smile"})
    void passwordsArePreparedAsPostgresPreparesThem(String password) throws Exception {
        superuser.execute("DROP ROLE IF EXISTS odd", "CREATE ROLE odd PASSWORD '" + password + "'");
        String stored = superuser.value("SELECT rolpassword FROM pg_authid WHERE rolname = 'odd'");
        ScramVerifier verifier = ScramVerifier.parse(stored).orElseThrow();
        assertThat(verifier.format()).isEqualTo(stored);
        assertThat(verifier.unlock(password)).isPresent();
        assertThat(verifier.unlock(password + "x")).isEmpty();
    }

    @Test
    void aPasswordSetOnTheShardAloneIsExplained() throws Exception {
        addRole("bob", PASSWORD);
        superuser.execute("ALTER ROLE bob PASSWORD '" + PASSWORD + "'");
        assertThat((Exception) refusal(relay.as("bob", PASSWORD), Map.of()))
                .hasMessageContainingAll("verifier for role \"bob\" is not Drover's", "drover user add");
    }

    @Test
    void aShardThatAsksForAnotherMethodIsExplained() throws Exception {
        addRole("carol", PASSWORD);
        assertThat((Exception) refusal(relay.as("carol", PASSWORD), Map.of()))
                .hasMessageContainingAll("other than SCRAM-SHA-256", "pg_hba.conf");
    }

    @Test
    void aShardIsCheckedAsSslmodeSays() throws Exception {
        ShardAddress byName =
                new ShardAddress("localhost", server.port(), "app", SslMode.VERIFY_CA, shards.file() + "");
        for (ShardAddress good : List.of(
                shard(SslMode.REQUIRE, null), shard(SslMode.VERIFY_FULL, shards), shard(SslMode.ALLOW, null), byName)) {
            assertThat(logIn(good).parameters()).containsEntry("session_authorization", "alice");
            good.open("alice", PASSWORD).close();
        }
        for (ShardAddress bad : List.of(
                shard(SslMode.VERIFY_CA, routers),
                shard(SslMode.REQUIRE, routers),
                new ShardAddress("localhost", server.port(), "app", SslMode.VERIFY_FULL, shards.file() + ""))) {
            assertThatThrownBy(() -> logIn(bad)).hasMessageContaining("could not connect to");
            assertThatThrownBy(() -> bad.open("alice", PASSWORD)).isInstanceOf(SQLException.class);
        }
    }

    @Test
    void aShardWithoutTlsServesOnlyModesThatAllowIt() throws Exception {
        try (LoginRelay plain = new LoginRelay(
                shard(SslMode.DISABLE, null), VERIFIERS, LoginRelay.policy(null, false, Duration.ofMinutes(1)))) {
            assertThat(logIn(new ShardAddress("127.0.0.1", plain.port(), "app")).processId())
                    .isPositive();
            assertThatThrownBy(() -> logIn(new ShardAddress("127.0.0.1", plain.port(), "app", SslMode.REQUIRE, null)))
                    .hasMessageContaining("doesn't support TLS");
        }
    }

    @Test
    void allowFallsBackToTlsWhenPlaintextIsRefused() throws Exception {
        try (LoginRelay strict = relayTo(shard(SslMode.DISABLE, null), true)) {
            assertThat(logIn(new ShardAddress("127.0.0.1", strict.port(), "app", SslMode.ALLOW, null))
                            .processId())
                    .isPositive();
        }
    }

    private static ShardLogin.Connected logIn(ShardAddress address) {
        EventLoopGroup loops = Transport.newLoops(1);
        try {
            return ShardLogin.connect(loops.next(), address, "alice", new ShardSecret.Password(PASSWORD), Map.of())
                    .join();
        } finally {
            loops.shutdownGracefully();
        }
    }

    private static Connection inMemory(String password) throws SQLException {
        return relay.memory.open("app", "alice", password, new Properties());
    }

    @Test
    void aCancelReachesTheShardOverTcpAndInMemory() throws Exception {
        for (Connection connection : List.of(alice.connect(), inMemory(PASSWORD))) {
            try (connection;
                    Statement statement = connection.createStatement()) {
                statement.setQueryTimeout(1);
                assertThat(catchThrowableOfType(SQLException.class, () -> statement.execute("SELECT pg_sleep(100)"))
                                .getSQLState())
                        .isEqualTo("57014");
                assertThat(connection.isValid(10)).isTrue();
            }
        }
    }

    @Test
    void inMemoryClientsNeedThePasswordToo() {
        assertThat(catchThrowableOfType(SQLException.class, () -> inMemory("wrong"))
                        .getSQLState())
                .isEqualTo("28P01");
    }

    @Test
    void valuesOfAnySizePassThroughMemoryUnchanged() throws Exception {
        Random random = new Random(1);
        try (Connection connection = inMemory(PASSWORD);
                PreparedStatement echo = connection.prepareStatement("SELECT ?::bytea")) {
            for (int bits = 0; bits <= 22; bits++) {
                byte[] value = new byte[random.nextInt(1 << bits, 2 << bits)];
                random.nextBytes(value);
                echo.setBytes(1, value);
                try (ResultSet result = echo.executeQuery()) {
                    assertThat(result.next()).isTrue();
                    assertThat(result.getBytes(1)).isEqualTo(value);
                }
            }
        }
    }

    @Test
    void anInMemoryClientHearsThatItsRouterHasStopped() throws Exception {
        Connection connection;
        try (LoginRelay brief = relayTo(shard(SslMode.DISABLE, null), false)) {
            connection = brief.memory.open("app", "alice", PASSWORD, new Properties());
        }
        assertThat(catchThrowableOfType(SQLException.class, () -> Sql.value(connection, "SELECT 1"))
                        .getSQLState())
                .startsWith("08");
    }
}
