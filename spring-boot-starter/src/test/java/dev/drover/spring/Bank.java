package dev.drover.spring;

import dev.drover.jdbc.KeyScope;
import dev.drover.spring.outbox.OutboxEvent;
import dev.drover.spring.outbox.OutboxHandler;
import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;
import jakarta.persistence.LockModeType;
import jakarta.persistence.Version;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.annotation.Import;
import org.springframework.core.Ordered;
import org.springframework.data.domain.Limit;
import org.springframework.data.domain.Page;
import org.springframework.data.domain.Pageable;
import org.springframework.data.domain.ScrollPosition;
import org.springframework.data.domain.Sort;
import org.springframework.data.domain.Window;
import org.springframework.data.jdbc.repository.config.EnableJdbcRepositories;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.Lock;
import org.springframework.data.jpa.repository.Query;
import org.springframework.data.jpa.repository.config.EnableJpaRepositories;
import org.springframework.data.repository.ListCrudRepository;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Transactional;

/** The application under test. Its transactions outrank every other aspect. */
@SpringBootConfiguration
@EnableAutoConfiguration
@EnableAsync
@EnableTransactionManagement(order = Ordered.HIGHEST_PRECEDENCE)
@EnableJpaRepositories(considerNestedRepositories = true)
@EnableJdbcRepositories(considerNestedRepositories = true)
@Import({Bank.Teller.class, Bank.Inbox.class, Deposits.class})
class Bank {
    @org.springframework.data.relational.core.mapping.Table("accounts")
    record Account(@org.springframework.data.annotation.Id Long id, long balance) {}

    interface Accounts extends ListCrudRepository<Account, Long> {}

    @Entity(name = "Entry")
    static class Entry {
        @Id
        @GeneratedValue
        Long id;

        long accountId;
        BigDecimal amount;
        Instant bookedAt;

        @Version
        Integer version;

        Entry() {}

        Entry(long accountId, long amount, Instant bookedAt) {
            this.accountId = accountId;
            this.amount = BigDecimal.valueOf(amount * 100, 2);
            this.bookedAt = bookedAt;
        }
    }

    interface Entries extends JpaRepository<Entry, Long> {
        Window<Entry> findByAccountIdIn(Collection<Long> accounts, ScrollPosition position, Sort sort, Limit limit);

        Page<Entry> findByAccountIdIn(Collection<Long> accounts, Pageable page);

        @Lock(LockModeType.PESSIMISTIC_WRITE)
        Optional<Entry> findLockedById(long id);

        @Query("select count(e) from Entry e where :account > 0")
        long countVisible(@ShardKey long account);
    }

    record Request(long account) {}

    interface Desk {
        Optional<KeyScope> declaredOnTheInterface(@ShardKey long account);
    }

    static class Teller implements Desk {
        @Transactional
        public <T> T serve(@ShardKey Long account, Supplier<T> work) {
            return work.get();
        }

        @Async
        public CompletableFuture<Optional<KeyScope>> later(@ShardKey long account) {
            return CompletableFuture.completedFuture(KeyScope.current());
        }

        public Optional<KeyScope> byProperty(@ShardKey(property = "account", keyspace = "entry") Request request) {
            return KeyScope.current();
        }

        @Override
        public Optional<KeyScope> declaredOnTheInterface(long account) {
            return KeyScope.current();
        }
    }

    /** Keeps each key's acknowledged events, after running what a test has set for that key. */
    static class Inbox implements OutboxHandler {
        final Map<Object, OutboxHandler> before = new ConcurrentHashMap<>();
        private final Map<Object, List<OutboxEvent>> events = new ConcurrentHashMap<>();

        @Override
        public void handle(OutboxEvent event) throws Exception {
            before.getOrDefault(event.key(), any -> {}).handle(event);
            of(event.key()).add(event);
        }

        List<OutboxEvent> of(Object key) {
            return events.computeIfAbsent(key, first -> new CopyOnWriteArrayList<>());
        }
    }
}
