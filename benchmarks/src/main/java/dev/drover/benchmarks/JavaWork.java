package dev.drover.benchmarks;

import jakarta.persistence.EntityManagerFactory;
import jakarta.persistence.PersistenceConfiguration;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import javax.sql.DataSource;

/** What a Java application does, on whichever data source it has. Each read checks the row that it gets. */
final class JavaWork {
    static final int ROWS = 100_000;

    enum Kind {
        SELECT,
        FIND,
        SAVE
    }

    private final DataSource source;
    private final EntityManagerFactory entities;
    private final AtomicLong lastId = new AtomicLong(ROWS);

    JavaWork(DataSource source) {
        this.source = source;
        entities = new PersistenceConfiguration("benchmark")
                .managedClass(Wallet.class)
                .property("jakarta.persistence.nonJtaDataSource", source)
                .createEntityManagerFactory();
    }

    void once(Kind kind) throws SQLException {
        long id = ThreadLocalRandom.current().nextLong(ROWS) + 1;
        switch (kind) {
            case SELECT -> check(id, select(id));
            case FIND -> check(id, entities.callInTransaction(manager -> manager.find(Wallet.class, id)).balance);
            case SAVE -> {
                Wallet wallet = new Wallet();
                wallet.id = lastId.incrementAndGet();
                entities.runInTransaction(manager -> manager.persist(wallet));
            }
        }
    }

    private long select(long id) throws SQLException {
        try (Connection connection = source.getConnection();
                PreparedStatement query = connection.prepareStatement("SELECT balance FROM wallets WHERE id = ?")) {
            query.setLong(1, id);
            try (ResultSet rows = query.executeQuery()) {
                return rows.next() ? rows.getLong(1) : 0;
            }
        }
    }

    private static void check(long id, long balance) throws SQLException {
        if (balance != -id) {
            throw new SQLException("wallet " + id + " came back with the balance " + balance);
        }
    }
}
