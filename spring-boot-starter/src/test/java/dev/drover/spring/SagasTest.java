package dev.drover.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.spring.Deposits.Deposit;
import dev.drover.spring.command.CommandConflictException;
import dev.drover.spring.outbox.Outbox;
import dev.drover.spring.saga.Saga;
import dev.drover.spring.saga.SagaAbortedException;
import dev.drover.spring.saga.SagaStatus;
import dev.drover.spring.saga.SagaStatus.State;
import dev.drover.spring.saga.SagaStep;
import dev.drover.spring.saga.Sagas;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;

class SagasTest extends BankTestBase {
    @Autowired
    Sagas sagas;

    @Autowired
    Saga<Deposit> saga;

    @Autowired
    Deposits deposits;

    private Deposit deposit;

    @BeforeEach
    void openAccounts() {
        deposit = new Deposit(openOn("s2"), openOn("s3"), UUID.randomUUID().toString());
    }

    @Test
    void eachStepRunsOnceHoweverOftenTheSagaIsStarted() {
        assertThat(start()).isEqualTo(new SagaStatus(State.PENDING, "take", null));
        start();

        awaitStatus(new SagaStatus(State.DONE, null, null));
        assertThat(start().state()).isEqualTo(State.DONE);
        assertThat(balances()).containsExactly(90L, 101L, 9L);
        assertThatThrownBy(() -> sagas.start(saga, deposit.account(), "id", new Deposit(1, 2, "other")))
                .isInstanceOf(CommandConflictException.class);
    }

    @Test
    void anAbortUndoesItsStepAndCompensatesTheEarlierOnes() {
        deposits.inLastStep.put(deposit.vault(), () -> {
            throw new SagaAbortedException("the vault is full");
        });

        start();

        awaitStatus(new SagaStatus(State.COMPENSATED, null, "the vault is full"));
        assertThat(balances()).containsExactly(100L, 100L, 0L);
    }

    @Test
    void aFailingStepIsRetriedAndHoldsUpNoEvent(@Autowired Outbox outbox, @Autowired Bank.Inbox inbox) {
        deposits.inLastStep.put(deposit.vault(), () -> {
            throw new IllegalStateException("not now");
        });
        start();
        awaitStatus(new SagaStatus(State.PENDING, "fill", null));

        transactions.execute(status -> outbox.publish(deposit.account(), "Paid", 1));
        eventually(() -> assertThat(inbox.of(deposit.account())).hasSize(1));

        deposits.inLastStep.remove(deposit.vault());
        awaitStatus(new SagaStatus(State.DONE, null, null));
        assertThat(balances()).containsExactly(90L, 101L, 9L);
    }

    @Test
    void stepsThatCommittedBeforeACrashAreNotRepeated() {
        start();
        awaitStatus(new SagaStatus(State.DONE, null, null));

        // Leaves the rows as if each step had committed and the saga had never heard of it.
        transactions.executeWithoutResult(status -> Stream.of(
                        "DELETE FROM drover_outbox WHERE shard_key = ? AND sequence > 1",
                        "UPDATE drover_outbox SET delivered_at = NULL, due_at = now() WHERE shard_key = ?",
                        "UPDATE drover_sagas SET state = 'pending', step = 'take', sequence = 1 WHERE shard_key = ?")
                .forEach(
                        statement -> sql.sql(statement).param(deposit.account()).update()));

        awaitStatus(new SagaStatus(State.DONE, null, null));
        assertThat(balances()).containsExactly(90L, 101L, 9L);
    }

    @Test
    void aSagaThatNoRelayKnowsIsRefused() {
        Saga<String> unknown = new Saga<>("unknown", String.class, List.of(SagaStep.of("only", text -> {})));

        assertThatThrownBy(() -> sagas.start(unknown, deposit.account(), "id", ""))
                .hasMessageContaining("must be a bean");
    }

    private SagaStatus start() {
        return sagas.start(saga, deposit.account(), "id", deposit);
    }

    private void awaitStatus(SagaStatus status) {
        eventually(() -> assertThat(sagas.status(saga, deposit.account(), "id")).contains(status));
    }

    private List<Long> balances() {
        long vault = sql.sql("SELECT balance FROM vaults WHERE name = ?")
                .param(deposit.vault())
                .query(Long.class)
                .optional()
                .orElse(0L);
        return List.of(balanceOf(deposit.account()), balanceOf(deposit.feeAccount()), vault);
    }
}
