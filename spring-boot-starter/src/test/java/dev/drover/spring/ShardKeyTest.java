package dev.drover.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.jdbc.KeyScope;
import dev.drover.jdbc.Shards;
import dev.drover.spring.Bank.Entry;
import dev.drover.spring.scope.ShardKeyPostProcessor;
import io.micrometer.observation.ObservationRegistry;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.transaction.ConfigurableTransactionManager;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;

class ShardKeyTest extends BankTestBase {
    @Autowired
    Bank.Teller teller;

    @Autowired
    Bank.Entries entries;

    @Test
    void theScopeIsOutsideATransactionOfTheHighestPrecedence(@Autowired PlatformTransactionManager manager) {
        long account = open();
        Thread tester = Thread.currentThread();
        List<Optional<String>> seen = new ArrayList<>();
        TransactionExecutionListener listener = new TransactionExecutionListener() {
            @Override
            public void beforeBegin(TransactionExecution transaction) {
                note();
            }

            @Override
            public void afterCommit(TransactionExecution transaction, Throwable failure) {
                note();
            }

            private void note() {
                if (Thread.currentThread() == tester) {
                    seen.add(KeyScope.current().map(KeyScope::key));
                }
            }
        };
        ConfigurableTransactionManager listened = (ConfigurableTransactionManager) manager;
        listened.setTransactionExecutionListeners(List.of(listener));
        try {
            assertThat(teller.serve(account, accounts::count)).isOne();
        } finally {
            listened.setTransactionExecutionListeners(List.of());
        }
        assertThat(seen).containsExactly(Optional.of("" + account), Optional.of("" + account));
    }

    @Test
    void anIdAloneFindsOnlyTheKeysRows() {
        long mine = openOn("s2");
        long other = openOn("s2");
        long entry = entries.save(new Entry(other, 1, Instant.EPOCH)).id;

        assertThat(teller.serve(mine, () -> entries.findById(entry))).isEmpty();
        assertThat(teller.serve(other, () -> entries.findById(entry))).isPresent();
        assertThat(entries.countVisible(other)).isOne();
        assertThatThrownBy(() -> teller.serve(mine, () -> entries.save(new Entry(other, 1, Instant.EPOCH))))
                .hasMessageContaining("scope");
    }

    @Test
    void theScopeEndsAfterAFailureAndRefusesAnotherKey() {
        long first = open();
        long second = open();

        assertThatThrownBy(() -> teller.serve(first, () -> teller.serve(second, accounts::count)))
                .hasMessageContaining("inside the scope of key " + first);
        assertThat(accounts.findAllById(List.of(first, second))).hasSize(2);
        assertThat(teller.serve(first, () -> teller.serve(first, accounts::count)))
                .isOne();
    }

    @Test
    void theKeyIsFoundWhereverItIsDeclared() {
        assertThat(teller.later(4).join()).contains(new KeyScope("accounts", "4"));
        assertThat(teller.byProperty(new Bank.Request(5))).contains(new KeyScope("entry", "5"));
        assertThat(teller.declaredOnTheInterface(6)).contains(new KeyScope("accounts", "6"));
    }

    @Test
    void aKeyThatCouldHaveNoEffectIsRefused() {
        class Hidden {
            @SuppressWarnings("unused")
            final void serve(@ShardKey long account) {}
        }
        ShardKeyPostProcessor processor = new ShardKeyPostProcessor(Shards::new, () -> ObservationRegistry.NOOP);

        assertThatThrownBy(() -> teller.serve(null, accounts::count))
                .hasMessage("the @ShardKey of Teller.serve is null");
        assertThatThrownBy(() -> processor.postProcessAfterInitialization(new Hidden(), "hidden"))
                .hasMessageContaining("Hidden.serve is private, static or final");
    }
}
