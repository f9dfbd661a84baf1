package dev.drover.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.spring.command.CommandConflictException;
import dev.drover.spring.command.Commands;
import dev.drover.spring.counter.Counters;
import dev.drover.spring.store.Sweeper;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.core.ParameterizedTypeReference;

class CommandsTest extends BankTestBase {
    @Autowired
    Commands commands;

    @Test
    void aRetryGetsTheFirstResultAndAnotherPayloadIsRejected() {
        long account = open();

        assertThat(withdrawOnce(account, "a")).isEqualTo(99);
        assertThat(withdrawOnce(account, "a")).isEqualTo(99);
        assertThatThrownBy(() -> withdrawOnce(account, "b")).isInstanceOf(CommandConflictException.class);
        assertThat(balanceOf(account)).isEqualTo(99);
        assertThat(withdrawOnce(open(), "b")).isEqualTo(99);
    }

    @Test
    void aConcurrentRetryWaitsForTheFirstAttempt() {
        long account = openOn("s1");

        CompletableFuture<Long> retry = transactions.execute(status -> {
            withdrawOnce(account, "a");
            CompletableFuture<Long> waiting = inBackground(() -> withdrawOnce(account, "a"));
            awaitLockWait();
            return waiting;
        });

        assertThat(retry.join()).isEqualTo(99);
        assertThat(balanceOf(account)).isEqualTo(99);
    }

    @Test
    void aFailureLeavesNothing() {
        long account = open();

        assertThatThrownBy(() -> commands.execute(account, "id", "a", Long.class, () -> withdraw(account) / zero()))
                .isInstanceOf(ArithmeticException.class);

        assertThat(withdrawOnce(account, "b")).isEqualTo(99);
    }

    @Test
    void theOrderOfMapsAndSetsIsNoPartOfAPayload() {
        long account = open();
        Map<String, Object> payload = new LinkedHashMap<>();
        payload.put("a", new LinkedHashSet<>(List.of(1, 2)));
        payload.put("b", "\0");
        Map<String, Object> reordered = new LinkedHashMap<>();
        reordered.put("b", "\0");
        reordered.put("a", new LinkedHashSet<>(List.of(2, 1)));

        withdrawOnce(account, payload);

        assertThat(withdrawOnce(account, reordered)).isEqualTo(99);
    }

    @Test
    void resultsKeepTheirTypesAndTheirText() {
        long account = open();
        List<Bank.Request> list = List.of(new Bank.Request(1));
        String text = "'?\\\0 é \uD83D\uDC11";
        for (int attempt = 0; attempt < 2; attempt++) {
            assertThat(commands.execute(
                            account, "list", null, new ParameterizedTypeReference<List<Bank.Request>>() {}, () -> list))
                    .isEqualTo(list);
            assertThat(commands.execute(account, "'; --", text, String.class, () -> text))
                    .isEqualTo(text);
            assertThat(commands.execute(account, "null", null, Void.class, () -> null))
                    .isNull();
        }
    }

    @Test
    void expiredResultsGoButNotThoseOfSagasThatMayStillRun(@Autowired Sweeper sweeper) {
        long account = open();
        for (String id : List.of("old", "new", Sweeper.SAGA_STEP + "old")) {
            commands.execute(account, id, null, Long.class, () -> 1L);
        }
        sql.sql(
                        "UPDATE drover_commands SET created_at = now() - interval '31 days' WHERE shard_key = ? AND id <> 'new'")
                .param(account)
                .update();
        sql.sql("""
                INSERT INTO drover_sagas (shard_key, name, id, run, data, digest, state, sequence, created_at)
                VALUES (?, 'stuck', '1', gen_random_uuid(), '1', '', 'pending', 1, now() - interval '40 days')""").param(account).update();

        sweeper.sweep();
        assertThat(idsOf(account)).containsExactlyInAnyOrder("new", Sweeper.SAGA_STEP + "old");

        sql.sql("UPDATE drover_sagas SET finished_at = created_at WHERE shard_key = ?")
                .param(account)
                .update();
        sweeper.sweep();
        assertThat(idsOf(account)).containsExactly("new");
        assertThat(sql.sql("SELECT id FROM drover_sagas WHERE name = 'stuck'")
                        .query(String.class)
                        .list())
                .isEmpty();
    }

    @Test
    void aCounterSumsConcurrentAdditionsFromSeveralShards(@Autowired Counters counters) {
        List<CompletableFuture<Integer>> writers = IntStream.rangeClosed(1, 16)
                .mapToObj(amount -> inBackground(() -> transactions.execute(status -> {
                    counters.add("hits", amount);
                    counters.add("hits", -1);
                    return amount;
                })))
                .toList();
        writers.forEach(CompletableFuture::join);

        assertThat(counters.sum("hits")).isEqualTo(120);
        assertThat(counters.sum("none")).isZero();
        assertThat(sql.sql("SELECT bucket FROM drover_counters").query(String.class).list().stream()
                        .map(bucket -> CLUSTER.shardOf("drover_counters", bucket))
                        .distinct())
                .hasSizeGreaterThan(1);
    }

    private List<String> idsOf(long account) {
        return sql.sql("SELECT id FROM drover_commands WHERE shard_key = ?")
                .param(account)
                .query(String.class)
                .list();
    }

    private long withdrawOnce(long account, Object payload) {
        return commands.execute(account, "id", payload, Long.class, () -> withdraw(account));
    }

    private static int zero() {
        return 0;
    }
}
