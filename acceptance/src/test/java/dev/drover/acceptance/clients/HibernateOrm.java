package dev.drover.acceptance.clients;

import dev.drover.acceptance.harness.Endpoint;
import jakarta.persistence.CascadeType;
import jakarta.persistence.Column;
import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import jakarta.persistence.LockModeType;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.OneToMany;
import jakarta.persistence.PersistenceException;
import jakarta.persistence.Table;
import jakarta.persistence.Version;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.hibernate.JDBCException;
import org.hibernate.Session;
import org.hibernate.SessionFactory;
import org.hibernate.annotations.JdbcTypeCode;
import org.hibernate.cfg.Configuration;
import org.hibernate.type.SqlTypes;

/** Hibernate with no key scope, on a schema that it makes, validates and updates itself. */
final class HibernateOrm {
    enum Mood {
        SAD,
        GLAD
    }

    @Entity(name = "Owner")
    @Table(name = "owners")
    static class Owner {
        @Id
        @GeneratedValue(strategy = GenerationType.IDENTITY)
        Long id;

        long tenant;

        @Column(unique = true)
        String email;

        @JdbcTypeCode(SqlTypes.NAMED_ENUM)
        Mood feeling;

        @OneToMany(mappedBy = "owner", cascade = CascadeType.ALL)
        List<Item> items = new ArrayList<>();
    }

    @Entity(name = "Item")
    @Table(name = "items")
    static class Item {
        @Id
        @GeneratedValue
        Long id;

        long tenant;

        @Version
        int version;

        @ManyToOne
        Owner owner;

        int price;
        String[] tags;
    }

    private HibernateOrm() {}

    static List<String> use(Endpoint database) throws SQLException {
        try (SessionFactory sessions = open(database, "create-only")) {
            database.execute(
                    "SELECT create_distributed_table('owners', 'tenant', colocate_with => 'none')",
                    "SELECT create_distributed_table('items', 'tenant', colocate_with => 'owners')");
            return new Steps()
                    .add("persist", () -> sessions.fromTransaction(HibernateOrm::persist))
                    .add("change", () -> sessions.fromTransaction(HibernateOrm::change))
                    .add("queries", () -> sessions.fromTransaction(HibernateOrm::queries))
                    .add("timeout", () -> sessions.fromSession(HibernateOrm::timeout))
                    .add("schema", () -> {
                        open(database, "update").close();
                        sessions.getSchemaManager().validateMappedObjects();
                        return database.column(
                                "SELECT indexname FROM pg_indexes WHERE schemaname = current_schema ORDER BY 1");
                    })
                    .lines();
        }
    }

    private static SessionFactory open(Endpoint database, String schemaAction) {
        return new Configuration()
                .addAnnotatedClasses(Owner.class, Item.class)
                .setJdbcUrl(database.jdbcUrl())
                .setCredentials(database.user(), database.password())
                .setProperty("hibernate.hbm2ddl.auto", schemaAction)
                .setProperty("hibernate.hbm2ddl.halt_on_error", true)
                .setProperty("hibernate.jdbc.batch_size", 8)
                .setProperty("hibernate.default_batch_fetch_size", 4)
                .buildSessionFactory();
    }

    private static Object persist(Session session) {
        for (int tenant = 0; tenant < 10; tenant++) {
            Owner owner = new Owner();
            owner.tenant = tenant;
            owner.email = tenant + "@example.com";
            owner.feeling = Mood.values()[tenant % 2];
            for (int n = 0; n < 3; n++) {
                Item item = new Item();
                item.tenant = tenant;
                item.owner = owner;
                item.price = tenant * 10 + n;
                item.tags = new String[] {"t" + n};
                owner.items.add(item);
            }
            session.persist(owner);
        }
        return session.createSelectionQuery("from Item", Item.class).getResultCount();
    }

    private static Object change(Session session) {
        session.createSelectionQuery("from Item where array_contains(tags, 't1')", Item.class)
                .setLockMode(LockModeType.PESSIMISTIC_WRITE)
                .list()
                .forEach(item -> item.price += 1000);
        session.remove(session.createSelectionQuery("from Owner where email = :email", Owner.class)
                .setParameter("email", "3@example.com")
                .getSingleResult());
        return session.createMutationQuery("update Item i set price = price + 100 where i.owner.feeling = :feeling")
                .setParameter("feeling", Mood.SAD)
                .executeUpdate();
    }

    private static Object timeout(Session session) {
        try {
            return session.createNativeQuery("SELECT count(*) FROM items WHERE pg_sleep(price) IS NULL", Long.class)
                    .setTimeout(1)
                    .getSingleResult();
        } catch (PersistenceException e) {
            return ((JDBCException) e.getCause()).getSQLState();
        }
    }

    private static Object queries(Session session) {
        List<Object> seen = new ArrayList<>();
        try (Stream<Item> page = session.createSelectionQuery("from Item order by price", Item.class)
                .setFirstResult(5)
                .setMaxResults(9)
                .setFetchSize(4)
                .getResultStream()) {
            page.forEach(item -> seen.add(List.of(item.price, item.owner.email, item.owner.items.size())));
        }
        session.createSelectionQuery(
                        "select o.feeling, sum(i.price), max(i.version) from Owner o join o.items i group by 1 order by 2",
                        Object[].class)
                .list()
                .forEach(row -> seen.add(Arrays.toString(row)));
        return seen;
    }
}
