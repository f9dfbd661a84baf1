package dev.drover.acceptance.jdbc;

import static dev.drover.acceptance.jdbc.Application.column;
import static dev.drover.acceptance.jdbc.Application.execute;
import static dev.drover.acceptance.jdbc.Application.fails;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;

/** What a router with an ordinary login does for the cluster, and what that login can't do to others. */
class OrdinaryRoutersTest extends WithoutProxy {
    private static final String PREPARED = "SELECT owner FROM pg_prepared_xacts ORDER BY 1";

    /** Leaves a commit as a router would that died after preparing on the second shard. Returns the commit's id. */
    private String abandon(Application role, String work, boolean decided) throws SQLException {
        String secret = "'" + UUID.randomUUID() + "'::bytea";
        String rest = "substr(sha256('" + role.role() + "'), 1, 8) || int4send(1)";
        String id = Objects.requireNonNull(
                role.onShard(0).value("SELECT encode(substr(sha256(" + secret + "), 1, 16) || " + rest + ", 'hex')"));
        if (decided) {
            role.onShard(0).execute("SELECT drover.decide_commit(" + secret + ", " + rest + ")");
        }
        role.onShard(1).execute("BEGIN", work, "PREPARE TRANSACTION 'drover:" + id + ":0:1:1'");
        return id;
    }

    @Test
    void itRecoversItsOwnRolesCommitsAndNoOthers() throws Exception {
        String foreign = abandon(other, "SELECT", false);
        abandon(bank, "UPDATE accounts SET note = 'decided' WHERE id = " + away, true);
        abandon(
                bank,
                "UPDATE accounts SET note = 'undecided' WHERE id = " + bank.keyOn("accounts", "s2", away + 1),
                false);

        Await.until(() -> cluster.shard(1).column(PREPARED), List.of("other"));
        assertThat(column(source, "SELECT note FROM accounts WHERE note IS NOT NULL"))
                .containsExactly("decided");
        fails("42501", () -> bank.onShard(0).execute("SELECT drover.force_decision('" + foreign + "')"));
        fails("42501", () -> bank.onShard(0).execute("SELECT drover.force_decision(' " + foreign + "')"));

        cluster.shard(0).execute("UPDATE drover.commit_decision SET decided_at = now() - interval '1 hour'");
        assertThat(other.onShard(0).value("SELECT drover.prune_decisions(0, '{}', 100)"))
                .isEqualTo("0");
        try (var itsOwn = other.dataSource()) {
            execute(itsOwn, "SELECT");
            Await.until(() -> cluster.shard(1).column(PREPARED), List.of());
        }
    }

    @Test
    void aRoleSpeaksOnlyForItself() throws Exception {
        Endpoint home = other.onShard(0);
        String router = value("SELECT id FROM drover.routers WHERE role = 'bank'");
        assertThat(home.value("SELECT drover.acknowledge('" + router + "', 0, 0, '{}')"))
                .isNull();
        home.execute("SELECT drover.leave_cluster('" + router + "')");
        assertThat(home.column("SELECT id FROM drover.routers")).contains(router);
        assertThat(home.value("SELECT drover.order_expulsion()")).isNull();
        assertThat(
                        home.value(
                                "SELECT drover.order_keyspace_removal(keyspace_id) FROM drover.tables WHERE key_column = 'account'"))
                .isNull();

        try (Connection victim = bank.onShard(0).connect();
                Connection connection = home.connect()) {
            int pid = victim.unwrap(PGConnection.class).getBackendPID();
            fails("42501", () -> home.execute("SELECT drover.register_backend(gen_random_uuid(), 0, " + pid + ")"));
            fails("08006", () -> home.execute("SELECT drover.register_backend(gen_random_uuid(), 0, 0)"));
            Sql.execute(victim, "BEGIN", "SELECT");
            home.execute("SELECT drover.report_waiters(gen_random_uuid(), '{1}', '{1}', '{" + pid + "}')");
            assertThat(home.column("SELECT pid FROM drover.waiting_backend")).isEmpty();

            Sql.execute(connection, "BEGIN");
            String xid = Sql.value(connection, "SELECT pg_current_xact_id()");
            String epoch = home.value("SELECT drover.announce('" + xid + "', ARRAY['accounts'::regclass::oid])");
            assertThat(home.value("SELECT drover.describe_cluster()->'announcements'->>'" + epoch + "'"))
                    .isEqualTo("[]");
        }
        home.execute("SELECT drover.add_statements('{bank}', '{forged}', '{1}', '{0}', '{1}', '{1}', '{1}')");
        assertThat(column(source, "SELECT query FROM drover.statements")).doesNotContain("forged");
        assertThat(home.column("SELECT query FROM drover.statements WHERE role = 'bank'"))
                .isEmpty();

        for (String call :
                List.of("bar_routers('00')", "end_backends('00')", "obey_keyspace_order('00')", "try_to_end(1)")) {
            fails("42501", () -> other.onShard(1).execute("SELECT drover." + call));
        }
        fails("0A000", () -> home.execute("SELECT drover.vouch('1', 'bank', 'x')"));
        fails("25000", () -> home.execute("BEGIN ISOLATION LEVEL REPEATABLE READ", "SELECT drover.order_expulsion()"));
        fails("42501", () -> home.execute("BEGIN", "LOCK drover.commit_barrier IN SHARE MODE"));
        for (String lock : List.of("hold_barrier()", "publish()")) {
            fails("0A000", () -> home.execute("BEGIN", "SELECT drover." + lock, "PREPARE TRANSACTION 'kept'"));
        }
    }

    @Test
    void aParcelCanBeNeitherReadNorChangedNorUsedAgain() throws Exception {
        try (Connection home = bank.onShard(0).connect();
                Connection copy = bank.onShard(1).connect()) {
            Sql.execute(copy, "BEGIN");
            String receivers = "'{\"1\": " + Sql.value(copy, "SELECT pg_current_xact_id()") + "}'";
            Sql.execute(home, "BEGIN", "INSERT INTO currencies VALUES ('legible')");
            String parcel =
                    "'" + Sql.value(home, "SELECT drover.take_reference_changes(" + receivers + ")") + "'::bytea";
            assertThat(Sql.value(copy, "SELECT position('legible' IN " + parcel + ")"))
                    .isEqualTo("0");

            String stage = "SELECT drover.stage_reference_changes(";
            Sql.execute(copy, stage + parcel + ")");
            fails(
                    "42501",
                    () -> Sql.execute(copy, stage + "set_byte(" + parcel + ", 60, get_byte(" + parcel + ", 60) # 1))"));
            fails("42501", () -> bank.onShard(1).execute(stage + parcel + ")"));
        }
    }

    @Test
    void sealsAreWhatTheJdkComputes() throws Exception {
        HexFormat hex = HexFormat.of();
        Mac hmac = Mac.getInstance("HmacSHA256");
        byte[] key = hex.parseHex(cluster.shard(0).value("SELECT encode(secret, 'hex') FROM drover.seal_key"));
        hmac.init(new SecretKeySpec(key, hmac.getAlgorithm()));
        for (int length : List.of(0, 1, 63, 64, 65, 5_000)) {
            byte[] message = new byte[length];
            new Random(length).nextBytes(message);
            hmac.update((byte) 1);
            hmac.update(MessageDigest.getInstance("SHA-256").digest("parcel".getBytes(UTF_8)));
            byte[] tag = hmac.doFinal(message);
            hmac.update((byte) 2);
            String sealed = hex.formatHex(tag) + hex.formatHex(maskedByMgf1(hmac.doFinal(tag), message));

            String plain = hex.formatHex(message);
            assertThat(cluster.shard(0).value("SELECT encode(drover.seal('parcel', '\\x" + plain + "'), 'hex')"))
                    .isEqualTo(sealed);
            assertThat(cluster.shard(1).value("SELECT encode(drover.unseal('parcel', '\\x" + sealed + "'), 'hex')"))
                    .isEqualTo(plain);
            fails("42501", () -> cluster.shard(1).execute("SELECT drover.unseal('receipt', '\\x" + sealed + "')"));
        }
    }

    private static byte[] maskedByMgf1(byte[] seed, byte[] message) throws NoSuchAlgorithmException {
        MessageDigest sha = MessageDigest.getInstance("SHA-512");
        byte[] masked = message.clone();
        for (int start = 0; start < masked.length; start += 64) {
            sha.update(seed);
            byte[] block = sha.digest(ByteBuffer.allocate(4).putInt(start / 64).array());
            for (int i = start; i < Math.min(start + 64, masked.length); i++) {
                masked[i] ^= block[i - start];
            }
        }
        return masked;
    }

    @Test
    void aRoutersClientCannotKeepAChangeFromOtherShards() throws Exception {
        String take = "drover.take_reference_changes('{\"1\": 0}')";
        String code = "DO $$ BEGIN INSERT INTO currencies VALUES ('withheld'); PERFORM " + take + "; END $$";

        fails("42501", () -> execute(source, "SELECT " + take));
        fails("42501", () -> execute(source, "SELECT * FROM drover.take_entries()"));
        fails("0A000", () -> execute(source, code));
        fails("42501", () -> bank.onShard(0).execute(code));
        assertThat(cluster.shard(0).column("TABLE currencies")).doesNotContain("withheld");
    }

    @Test
    void itsDdlGetsPastARouterThatHasFallenSilent() throws Exception {
        String secret = "'" + UUID.randomUUID() + "'";
        try (Connection silent = other.onShard(1).connect()) {
            other.onShard(0).execute("SELECT drover.join_cluster(" + secret + ", 0, 0)");
            Sql.execute(silent, "SELECT drover.register_backend(" + secret + ", 0, pg_backend_pid())");

            execute(source, "ALTER TABLE accounts ADD opened date");

            assertThatThrownBy(() -> Sql.execute(silent, "SELECT pg_sleep(60)")).isInstanceOf(SQLException.class);
            assertThat(column(source, "SELECT role FROM drover.router")).containsExactly("bank");
        }
    }

    @Test
    void aRouterThatAnswersButNeverCatchesUpLosesItsLease() throws Exception {
        String secret = "'" + UUID.randomUUID() + "'";
        String itsRow = " WHERE id = drover.router_id(" + secret + ")";
        String acknowledge = "SELECT drover.acknowledge(" + secret + ", pg_backend_pid(), 0, '{}')";
        try (Connection behind = other.onShard(0).connect()) {
            Sql.execute(behind, "SELECT drover.join_cluster(" + secret + ", 0, pg_backend_pid())", acknowledge);
            cluster.shard(0).execute("UPDATE drover.router SET due_since = now() - interval '1 minute'" + itsRow);
            Await.until(
                    () -> {
                        Sql.execute(behind, acknowledge);
                        return Sql.value(behind, "SELECT lapsed FROM drover.router_lease" + itsRow);
                    },
                    "t");
            Sql.execute(behind, "SELECT drover.leave_cluster(" + secret + ")");
        }
    }

    @Test
    void aRouterThatWasTakenForDeadJoinsAgain() throws Exception {
        String term = "SELECT term FROM drover.router WHERE role = 'bank'";
        int before = Integer.parseInt(value(term));
        String order =
                "'" + cluster.shard(0).value("SELECT drover.seal_json('expulsion', json_agg(r)) FROM drover.router r")
                        + "'";
        assertThat(other.onShard(0).column("SELECT drover.finish_expulsion(" + order + ", '{}')"))
                .isEmpty();
        fails(
                "55000",
                () -> other.onShard(1)
                        .execute(
                                "BEGIN",
                                "SELECT drover.bar_routers(" + order + ")",
                                "SELECT drover.end_backends(" + order + ")"));

        other.onShard(1)
                .execute("SELECT drover.bar_routers(" + order + ")", "SELECT drover.end_backends(" + order + ")");
        cluster.shard(0).execute("SELECT drover.finish_expulsion(" + order + ", '{}')");

        Await.until(() -> cluster.shard(0).column(term + " AND epoch > 0"), List.of(Integer.toString(before + 1)));
        Await.until(() -> Application.succeeds(source, add(away, 0)), true);
        assertThat(transferAndSum()).isEqualTo("4000");
    }

    @Test
    void aSessionThatKeepsOneOfDroversLocksIsEnded() throws Exception {
        try (Connection barrier = other.onShard(1).connect();
                Connection epoch = other.onShard(0).connect();
                ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            Sql.execute(barrier, "BEGIN", "SELECT drover.hold_barrier()");
            Sql.execute(epoch, "BEGIN", "SELECT drover.publish()");

            Future<String> published = threads.submit(() -> bank.onShard(0).value("SELECT drover.publish()"));
            assertThat(transferAndSum()).isEqualTo("4000");
            assertThat(published.get()).isNotNull();
            assertThat(List.of(barrier.isValid(0), epoch.isValid(0))).containsOnly(false);
        }
    }
}
