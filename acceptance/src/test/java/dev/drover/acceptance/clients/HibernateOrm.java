package dev.drover.acceptance.clients;

import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.drover.acceptance.harness.Endpoint;
import jakarta.persistence.CascadeType;
import jakarta.persistence.Column;
import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import jakarta.persistence.Lob;
import jakarta.persistence.LockModeType;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.OneToMany;
import jakarta.persistence.Table;
import jakarta.persistence.Version;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import org.hibernate.Session;
import org.hibernate.SessionFactory;
import org.hibernate.StatelessSession;
import org.hibernate.annotations.JdbcTypeCode;
import org.hibernate.cfg.Configuration;
import org.hibernate.exception.ConstraintViolationException;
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
        byte[] raw;
        UUID token;

        @Lob
        String manual;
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
                    .add("binary values", () -> sessions.fromTransaction(HibernateOrm::binaryValues))
                    .add("copy", () -> sessions.fromTransaction(HibernateOrm::copy))
                    .add("changed tenant", () -> changedTenant(sessions))
                    .add("upsert", () -> sessions.fromStatelessTransaction(HibernateOrm::upsert))
                    .add("duplicate", () -> duplicate(sessions))
                    .add("savepoint", () -> sessions.fromTransaction(HibernateOrm::savepoint))
                    .add("cancel", () -> cancel(database, sessions))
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
                .setProperty("hibernate.connection.prepareThreshold", 1)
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
                item.raw = new byte[] {0, (byte) item.price};
                item.token = new UUID(n, tenant);
                item.manual = n == 0 ? "manual " + tenant : null;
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
        session.remove(owner(session, "3@example.com"));
        return session.createMutationQuery("update Item i set price = price + 100 where i.owner.feeling = :feeling")
                .setParameter("feeling", Mood.SAD)
                .executeUpdate();
    }

    private static Object cancel(Endpoint database, SessionFactory sessions) throws Exception {
        try (Session session = sessions.openSession()) {
            return Cancels.stateOf(
                    database,
                    session.createNativeQuery(Cancels.SLOW, Long.class)::getSingleResult,
                    session::cancelQuery);
        }
    }

    private static Object binaryValues(Session session) {
        List<Object> seen = new ArrayList<>();
        for (int tenant = 0; tenant < 10; tenant++) {
            session.createSelectionQuery("from Item where token = :token or raw = :raw order by price", Item.class)
                    .setParameter("token", new UUID(0, tenant))
                    .setParameter("raw", new byte[] {0, (byte) (91 - tenant * 10)})
                    .list()
                    .forEach(item -> seen.add(Arrays.deepToString(
                            new Object[] {item.raw, item.token, item.tags, item.manual, item.owner.feeling})));
        }
        return seen;
    }

    private static Object copy(Session session) {
        return session.doReturningWork(connection -> Pgjdbc.copyIn(
                connection, "owners (tenant, email, feeling)", "1,ann,SAD\n2,bob,SAD\n3,eve,GLAD\n42,joe,SAD\n"));
    }

    private static Object changedTenant(SessionFactory sessions) {
        Owner detached = sessions.fromSession(session -> owner(session, "ann"));
        for (int tenant = 2; tenant < 7; tenant++) {
            detached.tenant = tenant;
            sessions.inTransaction(session -> session.merge(detached));
        }
        sessions.inTransaction(session -> {
            Owner heir = owner(session, "9@example.com");
            for (Item item : session.createSelectionQuery("from Item where tenant < 5 and price < 1000", Item.class)
                    .list()) {
                item.owner = heir;
                item.tenant = heir.tenant;
            }
        });
        return sessions.fromTransaction(session -> List.of(owner(session, "ann").tenant, queries(session)));
    }

    /** The first two are a MERGE on the id, and the last is ON CONFLICT. */
    private static Object upsert(StatelessSession session) {
        List<Owner> owners = session.createSelectionQuery(
                        "from Owner where length(email) = 3 order by email", Owner.class)
                .list();
        owners.forEach(owner -> owner.tenant++);
        session.upsertMultiple(owners);
        Item item = new Item();
        item.id = 9999L;
        item.owner = owners.getFirst();
        item.tenant = item.owner.tenant;
        item.tags = new String[] {"é"};
        session.upsert(item);
        session.createMutationQuery(
                        "insert into Owner (tenant, email, feeling) values (1, 'joe', :feeling), (2, 'kim', :feeling)"
                                + " on conflict (email) do update set feeling = excluded.feeling")
                .setParameter("feeling", Mood.GLAD)
                .executeUpdate();
        return session.createSelectionQuery(
                        "select o.tenant, email, feeling, size(items) from Owner o order by email", List.class)
                .list();
    }

    private static Object duplicate(SessionFactory sessions) {
        ConstraintViolationException failure = catchThrowableOfType(
                ConstraintViolationException.class,
                () -> sessions.inTransaction(session -> owner(session, "kim").email = "joe"));
        return List.of(failure.getKind(), failure.getConstraintName());
    }

    private static Object savepoint(Session session) {
        int raised = session.createMutationQuery("update versioned Item set price = price + 1")
                .executeUpdate();
        Savepoint before = session.doReturningWork(Connection::setSavepoint);
        int deleted = session.createMutationQuery("delete Item i where i.owner.feeling = GLAD")
                .executeUpdate();
        session.doWork(connection -> connection.rollback(before));
        return List.of(raised, deleted, queries(session));
    }

    private static Owner owner(Session session, String email) {
        return session.createSelectionQuery("from Owner where email = :email", Owner.class)
                .setParameter("email", email)
                .getSingleResult();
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
