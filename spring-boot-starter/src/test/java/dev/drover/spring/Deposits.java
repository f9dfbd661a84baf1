package dev.drover.spring;

import dev.drover.spring.saga.Saga;
import dev.drover.spring.saga.SagaStep;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.jdbc.core.simple.JdbcClient;

/** A saga over three keys in two keyspaces: it takes from an account, pays a fee to another, and fills a vault. */
@Configuration(proxyBeanMethods = false)
class Deposits {
    record Deposit(long account, long feeAccount, String vault) {}

    /** What a test runs inside the last step, by vault. */
    final Map<String, Runnable> inLastStep = new ConcurrentHashMap<>();

    @Bean
    Saga<Deposit> deposit(JdbcClient sql) {
        // The steps name no key, so only their scopes keep them to one row.
        Function<Integer, Consumer<Deposit>> add =
                amount -> deposit -> sql.sql("UPDATE accounts SET balance = balance + ?")
                        .param(amount)
                        .update();
        Consumer<Deposit> fill = deposit -> {
            sql.sql("INSERT INTO vaults AS v VALUES (?, 9) ON CONFLICT (name) DO UPDATE SET balance = v.balance + 9")
                    .param(deposit.vault())
                    .update();
            inLastStep.getOrDefault(deposit.vault(), () -> {}).run();
        };
        return new Saga<>(
                "deposit",
                Deposit.class,
                List.of(
                        SagaStep.of("take", add.apply(-10)).compensatedBy(add.apply(10)),
                        SagaStep.of("fee", add.apply(1))
                                .compensatedBy(add.apply(-1))
                                .onKey(Deposit::feeAccount),
                        SagaStep.of("fill", fill).onKey("vaults", Deposit::vault)));
    }
}
