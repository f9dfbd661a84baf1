package dev.drover.shop.order;

import java.util.Optional;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Component;

/** Stock is in another keyspace, which a customer's scope leaves alone: these statements go where their product is. */
@Component
class Stock {
    private final JdbcClient sql;

    Stock(JdbcClient sql) {
        this.sql = sql;
    }

    Optional<Long> priceOf(long productId) {
        return sql.sql("SELECT cents FROM products WHERE id = ?")
                .param(productId)
                .query(Long.class)
                .optional();
    }

    boolean take(long productId, int quantity) {
        return change(
                "UPDATE stock SET quantity = quantity - :n WHERE product_id = :id AND quantity >= :n",
                productId,
                quantity);
    }

    boolean putBack(long productId, int quantity) {
        return change(
                "UPDATE stock SET quantity = quantity + :n WHERE product_id = :id AND takes_returns",
                productId,
                quantity);
    }

    private boolean change(String update, long productId, int quantity) {
        return sql.sql(update).param("id", productId).param("n", quantity).update() == 1;
    }
}
