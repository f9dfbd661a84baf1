package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** A router's clients, by the process id and key with which they cancel. */
public final class Clients {
    /** Above any operating system's, so that nobody takes it for a backend on a shard. */
    private static final int FIRST_PROCESS_ID = 1 << 30;

    record Ticket(int processId, byte[] key, String role, Session session) {}

    private final SecureRandom random = new SecureRandom();
    private final Map<Integer, Ticket> tickets = new ConcurrentHashMap<>();
    private volatile int limit;
    private volatile boolean leaving;

    public Clients(int limit) {
        this.limit = limit;
    }

    public void limitTo(int clients) {
        limit = clients;
    }

    public int count() {
        return tickets.size();
    }

    /** From now on nobody may log in, and each client is let go when its transaction ends. */
    public void askToLeave() {
        leaving = true;
    }

    boolean areLeaving() {
        return leaving;
    }

    static SqlError stopping() {
        return SqlError.of(SqlState.ADMIN_SHUTDOWN, "terminating connection because the router is stopping");
    }

    void requireRoom() {
        if (leaving) {
            throw SqlError.of(SqlState.CANNOT_CONNECT_NOW, "the router is stopping");
        }
        if (tickets.size() >= limit) {
            throw SqlError.of(SqlState.TOO_MANY_CONNECTIONS, "sorry, too many clients already")
                    .with(SqlError.DETAIL, "This router takes " + limit + ".");
        }
    }

    Ticket add(Session session, String role, int keyBytes) {
        byte[] key = new byte[keyBytes];
        random.nextBytes(key);
        while (true) {
            Ticket ticket = new Ticket(random.nextInt(FIRST_PROCESS_ID, Integer.MAX_VALUE), key, role, session);
            if (tickets.putIfAbsent(ticket.processId, ticket) == null) {
                return ticket;
            }
        }
    }

    void remove(Ticket ticket) {
        tickets.remove(ticket.processId);
    }

    CompletableFuture<?> cancel(int processId, byte[] key) {
        Ticket ticket = tickets.get(processId);
        if (ticket == null || !MessageDigest.isEqual(ticket.key, key)) {
            return Session.DONE;
        }
        return cancel(ticket);
    }

    @Nullable
    Ticket find(int processId) {
        return tickets.get(processId);
    }

    static CompletableFuture<?> cancel(Ticket ticket) {
        SqlError canceled = SqlError.of(SqlState.QUERY_CANCELED, "canceling statement due to user request");
        return Session.DONE.thenComposeAsync(ignored -> ticket.session.interrupt(canceled), ticket.session.loop());
    }
}
