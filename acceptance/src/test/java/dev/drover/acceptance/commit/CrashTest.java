package dev.drover.acceptance.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.drover.acceptance.commands.Drover;
import dev.drover.acceptance.commit.Tripwire.Pause;
import dev.drover.acceptance.harness.Await;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.Sql;
import dev.drover.acceptance.harness.TestServer;
import dev.drover.router.catalog.Installer;
import dev.drover.router.login.DatabaseUrl;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The bank on two router processes and three shards, any of which gets kill -9. Recovery times are printed. */
class CrashTest {
    private static final String MARK = " /* the one to stop */";
    private static final List<TestServer> SERVERS = new ArrayList<>();
    private static final List<Endpoint> SHARDS = new ArrayList<>();
    private static final List<Tripwire> WIRES = new ArrayList<>();
    private static final AtomicReferenceArray<Drover> ROUTERS = new AtomicReferenceArray<>(2);

    private enum Victim {
        ROUTER,
        OTHER_ROUTER,
        DECIDER,
        PREPARED_SHARD,
        THIRD_SHARD;

        boolean isRouter() {
            return this == ROUTER || this == OTHER_ROUTER;
        }

        int index() {
            return switch (this) {
                case ROUTER, DECIDER -> 0;
                case OTHER_ROUTER, PREPARED_SHARD -> 1;
                case THIRD_SHARD -> 2;
            };
        }
    }

    @BeforeAll
    static void start() throws Exception {
        for (int i = 0; i < 3; i++) {
            SERVERS.add(TestServer.lease());
            SHARDS.add(SERVERS.get(i).createDatabase("bank"));
            WIRES.add(new Tripwire(SERVERS.get(i).port()));
            if (i == 0) {
                Installer.install(url(0), "s1");
            } else {
                Installer.addShard(url(0), "s" + (i + 1), url(i).address());
            }
        }
        ROUTERS.set(0, Drover.serve(wired(0)));
        ROUTERS.set(1, Drover.serve(wired(0)));
        Bank.createTables(router(0));
    }

    @AfterAll
    static void stop() throws Exception {
        ROUTERS.get(0).close();
        ROUTERS.get(1).close();
        for (int i = 0; i < SERVERS.size(); i++) {
            WIRES.get(i).close();
            SERVERS.get(i).close();
        }
    }

    private static Endpoint wired(int shard) {
        Endpoint direct = SHARDS.get(shard);
        return new Endpoint(WIRES.get(shard).port(), direct.database(), direct.user(), direct.password());
    }

    private static DatabaseUrl url(int shard) {
        return DatabaseUrl.parse(wired(shard).url());
    }

    private static Endpoint router(int index) {
        return ROUTERS.get(index).endpoint(TestServer.PASSWORD);
    }

    private static int quietAccountOn(int shard) throws SQLException {
        return Integer.parseInt(
                SHARDS.get(shard).value("SELECT min(id) FROM account WHERE id > " + Bank.BUSY_ACCOUNTS));
    }

    @Test
    void theOtherRouterFinishesWhatAKilledOneDecidedAndAKilledShardCatchesUp() throws Exception {
        try (Bank bank = new Bank(CrashTest::router)) {
            crashAt(bank, Step.BEFORE_FINISH, Victim.ROUTER);
            crashAt(bank, Step.BEFORE_DECISION, Victim.DECIDER);
            crashAtRandom(bank, Victim.PREPARED_SHARD, 20);
            bank.closeTheBooks(SHARDS, router(0));
        }
    }

    @Tag("soak")
    @ParameterizedTest
    @EnumSource
    void aKillAtAnyStepLosesNothing(Step step) throws Exception {
        try (Bank bank = new Bank(CrashTest::router)) {
            for (Victim victim : List.of(Victim.ROUTER, Victim.DECIDER, Victim.PREPARED_SHARD)) {
                crashAt(bank, step, victim);
            }
            bank.closeTheBooks(SHARDS, router(0));
        }
    }

    @Tag("soak")
    @Test
    void killsAtRandomLoseNothing() throws Exception {
        long seed = Long.getLong("drover.seed", System.currentTimeMillis());
        System.out.println("crash: -Ddrover.seed=" + seed);
        Random random = new Random(seed);
        try (Bank bank = new Bank(CrashTest::router)) {
            for (int i = 0; i < 15; i++) {
                crashAtRandom(bank, Victim.values()[random.nextInt(Victim.values().length)], random.nextInt(1, 100));
            }
            bank.closeTheBooks(SHARDS, router(0));
            System.out.println("crash: " + bank);
        }
    }

    private static void crashAt(Bank bank, Step step, Victim victim) throws Exception {
        bank.awaitMoreBusiness(20);
        int id = Bank.nextId();
        Pause pause = WIRES.get(step.shardId).pauseAt(MARK, step.text, step.holdsAnswer);
        Future<?> transfer = bank.startTransfer(0, id, quietAccountOn(0), quietAccountOn(1), MARK);
        pause.await();
        kill(victim);
        pause.cut();
        recover(victim, step.toString());
        transfer.get();
        bank.awaitMoreBusiness(20);
        assertThat(router(1).column("SELECT id FROM transfer WHERE id = " + id)).hasSize(step.commits ? 1 : 0);
    }

    private static void crashAtRandom(Bank bank, Victim victim, int afterTransfers) throws Exception {
        bank.awaitMoreBusiness(afterTransfers);
        kill(victim);
        recover(victim, "random");
        bank.awaitMoreBusiness(20);
    }

    private static void kill(Victim victim) throws IOException {
        if (victim.isRouter()) {
            ROUTERS.get(victim.index()).process().destroyForcibly().onExit().join();
        } else {
            SERVERS.get(victim.index()).kill();
        }
    }

    /** A killed router stays down until the other has settled what it left. */
    private static void recover(Victim victim, String moment) throws Exception {
        if (!victim.isRouter()) {
            SERVERS.get(victim.index()).start();
        }
        long sinceNanos = System.nanoTime();
        List<String> left;
        try (Connection second = SHARDS.get(1).connect();
                Connection third = SHARDS.get(2).connect()) {
            left = prepared(second, third);
            Await.until(
                    () -> prepared(second, third).stream()
                            .filter(left::contains)
                            .toList(),
                    List.of());
        }
        System.out.printf(
                "crash: %s at %s: %d prepared, settled in %d ms%n",
                victim, moment, left.size(), millisSince(sinceNanos));
        if (victim.isRouter()) {
            ROUTERS.set(victim.index(), Drover.serve(wired(0)));
        }
    }

    private static List<String> prepared(Connection... shards) throws SQLException {
        List<String> names = new ArrayList<>();
        for (Connection shard : shards) {
            names.addAll(Sql.column(shard, "SELECT gid FROM pg_prepared_xacts"));
        }
        return names;
    }

    private static long millisSince(long nanos) {
        return Duration.ofNanos(System.nanoTime() - nanos).toMillis();
    }

    @Test
    void statusListsACommitInDoubt() throws Exception {
        Step step = Step.BEFORE_DECISION;
        Pause pause = WIRES.get(step.shardId).pauseAt(MARK, step.text, step.holdsAnswer);
        String[] transfer = {"BEGIN", Bank.add(quietAccountOn(0), 0) + MARK, Bank.add(quietAccountOn(1), 0), "COMMIT"};
        try (ExecutorService client = Executors.newVirtualThreadPerTaskExecutor()) {
            Future<?> committed = client.submit(() -> {
                router(0).execute(transfer);
                return transfer;
            });
            try {
                pause.await();
                Await.until(() -> router(1).column("SELECT shard FROM drover.in_doubt"), List.of("s2"));
                assertThat(Drover.command("status")
                                .env("DROVER_URL", router(1).url())
                                .run()
                                .orFail()
                                .out())
                        .containsPattern("s2 +drover:.* s1 +its router is still committing it");
            } finally {
                pause.resume();
            }
            committed.get();
        }
    }

    @Test
    void aDeadlockAcrossRoutersFailsTheYoungerTransaction() throws Exception {
        int first = quietAccountOn(0);
        int second = quietAccountOn(1);
        try (ExecutorService client = Executors.newVirtualThreadPerTaskExecutor();
                Connection older = router(0).connect();
                Connection younger = router(1).connect()) {
            Sql.execute(older, "BEGIN", Bank.add(first, 0), "SELECT pg_sleep(0.002)");
            Sql.execute(younger, "BEGIN", Bank.add(second, 7));
            Future<?> survivor = client.submit(() -> {
                Sql.execute(older, Bank.add(second, 0), "COMMIT");
                return older;
            });
            long sinceNanos = System.nanoTime();
            SQLException error =
                    catchThrowableOfType(SQLException.class, () -> Sql.execute(younger, Bank.add(first, 7)));
            System.out.printf("crash: deadlock found in %d ms%n", millisSince(sinceNanos));
            assertThat(error.getSQLState()).isEqualTo("40P01");
            // As in PostgreSQL, the victim's locks go with the error, before its client rolls back.
            survivor.get();
        }
        assertThat(router(0).value("SELECT sum(balance) = 100 * count(*) FROM account"))
                .isEqualTo("t");
    }
}
