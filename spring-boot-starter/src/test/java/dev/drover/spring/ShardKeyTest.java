package dev.drover.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.zaxxer.hikari.HikariDataSource;
import dev.drover.jdbc.KeyScope;
import dev.drover.jdbc.Shards;
import dev.drover.spring.Bank.Entry;
import dev.drover.spring.autoconfigure.DroverAutoConfiguration;
import dev.drover.spring.scope.ShardKeyPostProcessor;
import io.micrometer.observation.ObservationRegistry;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.core.env.Environment;
import org.springframework.jdbc.core.simple.JdbcClient;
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
    void theKeyIsFoundWhereverItIsDeclared(@Autowired Shards shards) {
        assertThat(teller.later(4).join()).contains(shards.keyspace("accounts").scope(4));
        assertThat(teller.byProperty(new Bank.Request(5)))
                .contains(shards.keyspace("entry").scope(5));
        assertThat(teller.declaredOnTheInterface(6))
                .contains(shards.keyspace("accounts").scope(6));
    }

    @Test
    void thePoolBehindTheBeanFollowsScopesFromItsFirstConnection(@Autowired Shards shards) {
        long account = open();
        open();

        new ApplicationContextRunner()
                .withConfiguration(
                        AutoConfigurations.of(DataSourceAutoConfiguration.class, DroverAutoConfiguration.class))
                .withPropertyValues(
                        "spring.datasource.url=" + CLUSTER.proxyUrl(),
                        "spring.datasource.driver-class-name=org.postgresql.Driver",
                        "spring.datasource.username=" + CLUSTER.user(),
                        "spring.datasource.password=" + CLUSTER.password())
                .run(context -> {
                    JdbcClient raw =
                            JdbcClient.create(context.getBean(DataSource.class).unwrap(HikariDataSource.class));

                    assertThat(shards.forKey(
                                    account,
                                    () -> raw.sql("SELECT id FROM accounts")
                                            .query(Long.class)
                                            .list()))
                            .containsExactly(account);
                });
    }

    @Test
    void aSecondPoolFollowsScopesIfItLeadsToARouter(@Autowired Shards shards) {
        long account = open();
        open();
        String shard = CLUSTER.inProcessUrl().replace("drover:", "postgresql:");

        new ApplicationContextRunner()
                .withConfiguration(AutoConfigurations.of(DroverAutoConfiguration.class))
                .withBean("main", HikariDataSource.class, () -> pool(CLUSTER.proxyUrl()), bean -> bean.setPrimary(true))
                .withBean("reports", HikariDataSource.class, () -> pool(CLUSTER.proxyUrl()))
                .withBean("other", HikariDataSource.class, () -> pool(shard))
                .run(context -> shards.forKey(account, () -> {
                    JdbcClient reports = JdbcClient.create(context.getBean("reports", HikariDataSource.class));
                    JdbcClient other = JdbcClient.create(context.getBean("other", HikariDataSource.class));

                    assertThat(reports.sql("SELECT id FROM accounts")
                                    .query(Long.class)
                                    .list())
                            .containsExactly(account);
                    assertThat(other.sql("SELECT 1").query(Long.class).single()).isOne();
                }));
    }

    private static HikariDataSource pool(String url) {
        HikariDataSource pool = new HikariDataSource();
        pool.setJdbcUrl(url);
        pool.setUsername(CLUSTER.user());
        pool.setPassword(CLUSTER.password());
        pool.setMaximumPoolSize(1);
        return pool;
    }

    @Test
    void noPersistenceContextSpansARequestUnlessAskedFor(@Autowired Environment environment) {
        assertThat(environment.getProperty("spring.jpa.open-in-view")).isEqualTo("false");
    }

    @Test
    void virtualThreadsThatShareThePoolKeepTheirOwnScopes() throws Exception {
        List<Long> keys = Stream.generate(this::open).limit(20).toList();
        List<Callable<List<Long>>> reads = IntStream.range(0, 200)
                .mapToObj(n -> (Callable<List<Long>>) () -> teller.serve(
                        keys.get(n % keys.size()),
                        () -> sql.sql("SELECT id FROM accounts")
                                .query(Long.class)
                                .list()))
                .toList();

        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            List<Future<List<Long>>> seen = threads.invokeAll(reads);
            for (int n = 0; n < seen.size(); n++) {
                assertThat(seen.get(n).get()).containsExactly(keys.get(n % keys.size()));
            }
        }
    }

    @Test
    void aKeyThatCouldHaveNoEffectIsRefused(@Autowired Shards shards) {
        class Hidden {
            @SuppressWarnings("unused")
            final void serve(@ShardKey long account) {}
        }
        ShardKeyPostProcessor processor = new ShardKeyPostProcessor(() -> shards, () -> ObservationRegistry.NOOP);

        assertThatThrownBy(() -> teller.serve(null, accounts::count))
                .hasMessage("the @ShardKey of Teller.serve is null");
        assertThatThrownBy(() -> processor.postProcessAfterInitialization(new Hidden(), "hidden"))
                .hasMessageContaining("Hidden.serve is private, static or final");
    }
}
