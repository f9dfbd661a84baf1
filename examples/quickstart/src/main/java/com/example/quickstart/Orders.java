package com.example.quickstart;

import dev.drover.jdbc.TimeOrderedUuids;
import dev.drover.spring.ShardKey;
import dev.drover.spring.command.Commands;
import dev.drover.spring.outbox.Outbox;
import java.time.Instant;
import java.util.UUID;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

@Service
class Orders {
    record Receipt(UUID id, long cents, Instant placedAt) {}

    private final JdbcClient sql;
    private final Commands commands;
    private final Outbox outbox;

    Orders(JdbcClient sql, Commands commands, Outbox outbox) {
        this.sql = sql;
        this.commands = commands;
        this.outbox = outbox;
    }

    long signUp(String email) {
        return sql.sql("INSERT INTO customers (email) VALUES (?) RETURNING id")
                .param(email)
                .query(Long.class)
                .single();
    }

    @Transactional
    Receipt buy(@ShardKey long customerId, String requestId, long cents) {
        return commands.execute(customerId, requestId, cents, Receipt.class, () -> {
            Receipt receipt = new Receipt(TimeOrderedUuids.next(), cents, Instant.now());
            sql.sql("INSERT INTO orders VALUES (?, ?, ?)")
                    .params(receipt.id(), customerId, cents)
                    .update();
            outbox.publish(customerId, "OrderPlaced", receipt);
            return receipt;
        });
    }

    /** The scope keeps this to one customer. */
    long spentBy(@ShardKey long customerId) {
        return sql.sql("SELECT coalesce(sum(cents), 0) FROM orders")
                .query(Long.class)
                .single();
    }
}
