package dev.drover.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.drover.spring.Bank.Account;
import dev.drover.spring.Bank.Entry;
import dev.drover.spring.paging.CursorPage;
import dev.drover.spring.paging.Cursors;
import dev.drover.spring.paging.InvalidCursorException;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.flywaydb.core.Flyway;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.jdbc.DataSourceBuilder;
import org.springframework.dao.OptimisticLockingFailureException;
import org.springframework.data.domain.Limit;
import org.springframework.data.domain.Page;
import org.springframework.data.domain.PageRequest;
import org.springframework.data.domain.ScrollPosition;
import org.springframework.data.domain.Sort;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.jdbc.datasource.SimpleDriverDataSource;
import org.springframework.jdbc.support.GeneratedKeyHolder;
import org.springframework.jdbc.support.KeyHolder;

class PersistenceTest extends BankTestBase {
    @Autowired
    Bank.Entries entries;

    @Test
    void aBatchSpreadsOverShardsAndKeepsItsVersions() {
        List<Long> owners = CLUSTER.shards().stream().map(this::openOn).toList();
        List<Long> ids = book(owners, 70).stream().map(entry -> entry.id).toList();

        transactions.executeWithoutResult(
                status -> entries.findAllById(ids).forEach(entry -> entry.amount = BigDecimal.valueOf(-1)));

        assertThat(entries.findAllById(ids)).hasSize(70).allMatch(entry -> entry.version == 1);
        entries.deleteAllById(ids.subList(0, 30));
        entries.deleteAllByIdInBatch(ids.subList(30, 60));
        assertThat(entries.findAllById(ids)).hasSize(10);
    }

    @Test
    void locksWorkOnAnIdAlone() {
        Entry stale = book(List.of(openOn("s3")), 1).getFirst();
        transactions.executeWithoutResult(
                status -> entries.findLockedById(stale.id).orElseThrow().amount = BigDecimal.valueOf(-1));

        assertThatThrownBy(() -> entries.save(stale)).isInstanceOf(OptimisticLockingFailureException.class);
    }

    @Test
    void aRollbackUndoesEveryShard() {
        List<Long> owners = CLUSTER.shards().stream().map(this::openOn).toList();

        transactions.executeWithoutResult(status -> {
            owners.forEach(this::withdraw);
            status.setRollbackOnly();
        });

        assertThat(owners).allMatch(owner -> balanceOf(owner) == 100);
    }

    @Test
    void generatedKeysNameTheirRows() {
        List<Account> saved = accounts.saveAll(LongStream.range(0, 25)
                .mapToObj(balance -> new Account(null, balance))
                .toList());
        KeyHolder key = new GeneratedKeyHolder();
        sql.sql("INSERT INTO accounts (balance) VALUES (77)").update(key, "id");

        assertThat(accounts.findAllById(saved.stream().map(Account::id).toList()))
                .containsExactlyInAnyOrderElementsOf(saved);
        assertThat(balanceOf(key.getKeyAs(Long.class))).isEqualTo(77);
        accounts.save(new Account(saved.getFirst().id(), 5));
        assertThat(balanceOf(saved.getFirst().id())).isEqualTo(5);
        accounts.deleteAll(saved);
        assertThat(accounts.existsById(saved.getFirst().id())).isFalse();
    }

    @Test
    void cursorsAndOffsetsPageThroughAllShards() {
        List<Long> owners = CLUSTER.shards().stream().map(this::openOn).toList();
        List<Long> expected =
                book(owners, 23).stream().map(entry -> entry.id).toList().reversed();
        Sort order = Sort.by(Sort.Direction.DESC, "bookedAt", "amount", "id");
        List<Long> seen = new ArrayList<>();
        String cursor = null;
        do {
            ScrollPosition position = Cursors.position(cursor, Entry.class, order);
            CursorPage<Entry> page = CursorPage.of(entries.findByAccountIdIn(owners, position, order, Limit.of(5)));
            page.items().forEach(entry -> seen.add(entry.id));
            cursor = page.next();
        } while (cursor != null);
        Page<Entry> third = entries.findByAccountIdIn(owners, PageRequest.of(2, 5, order));

        assertThat(seen).isEqualTo(expected);
        assertThat(third.map(entry -> entry.id)).containsExactlyElementsOf(expected.subList(10, 15));
        assertThat(third.getTotalElements()).isEqualTo(23);
    }

    @Test
    void textThatIsNoCursorOfTheListIsRefused() {
        Stream<String> encoded = Stream.of(
                        "[]",
                        "{\"keys\":{}}",
                        "{\"keys\":{\"id\":1}}",
                        "{\"keys\":{\"id\":\"x\"},\"forward\":true}",
                        "{\"keys\":{\"id\":1,\"size\":1},\"forward\":true}",
                        "{\"keys\":{\"id\":null},\"forward\":true}")
                .map(json -> Base64.getUrlEncoder().encodeToString(json.getBytes(UTF_8)));
        Stream.concat(encoded, Stream.of("?", "abcd", "a".repeat(20_000)))
                .forEach(text -> assertThatThrownBy(() -> Cursors.position(text, Entry.class, Sort.by("id")))
                        .isInstanceOf(InvalidCursorException.class));
    }

    @Test
    void instancesThatStartTogetherMigrateOnce(@Autowired DataSource source) {
        Supplier<Integer> migrate = () -> Flyway.configure()
                .dataSource(source)
                .schemas("together")
                .locations("classpath:dev/drover/spring/together")
                .load()
                .migrate()
                .migrationsExecuted;
        sql.sql("DROP SCHEMA IF EXISTS together CASCADE; CREATE SCHEMA together")
                .update();

        List<CompletableFuture<Integer>> instances = List.of(inBackground(migrate), inBackground(migrate));

        assertThat(instances.stream().map(CompletableFuture::join)).containsExactlyInAnyOrder(0, 1);
        assertThat(sql.sql("SELECT count(*) FROM together.things")
                        .query(Long.class)
                        .single())
                .isEqualTo(50);
    }

    /** As Spring Boot does when Flyway is given a login of its own. */
    @Test
    void anotherDataSourceCanBeDerivedFromTheScopedOne(@Autowired DataSource source) {
        DataSource derived = DataSourceBuilder.derivedFrom(source)
                .type(SimpleDriverDataSource.class)
                .build();

        assertThat(JdbcClient.create(derived)
                        .sql("SELECT current_user")
                        .query(String.class)
                        .single())
                .isEqualTo(CLUSTER.user());
    }

    /** Pairs of entries share a time, which has microseconds. */
    private List<Entry> book(List<Long> owners, int count) {
        return entries.saveAll(IntStream.range(0, count)
                .mapToObj(n -> new Entry(owners.get(n % owners.size()), n, Instant.EPOCH.plusNanos(n / 2 * 1_000L)))
                .toList());
    }
}
