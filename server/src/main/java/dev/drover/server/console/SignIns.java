package dev.drover.server.console;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.Router;
import dev.drover.router.catalog.AdminSession;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.Base64;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;

/** Who is signed in. Each has a session with the router, so that no password is kept. */
final class SignIns implements AutoCloseable {
    private static final int MAX_SIGN_INS = 100;
    private static final int MAX_FOR_ROLE = 10;
    private static final int TOKEN_BYTES = 32;
    private static final int MAX_WAIT_SECONDS = 60;
    private static final Duration MAX_IDLE = Duration.ofMinutes(30);
    private static final Duration MAX_AGE = Duration.ofHours(12);

    private static final class SignIn {
        final String role;
        final AdminSession session;
        final ReentrantLock inUse = new ReentrantLock(true);
        final long madeNanos = System.nanoTime();
        volatile long usedNanos = madeNanos;

        SignIn(String role, AdminSession session) {
            this.role = role;
            this.session = session;
        }

        boolean hasLapsed() {
            long now = System.nanoTime();
            return now - usedNanos > MAX_IDLE.toNanos() || now - madeNanos > MAX_AGE.toNanos();
        }
    }

    private final Router router;
    private final SecureRandom random = new SecureRandom();
    private final Map<String, SignIn> byToken = new ConcurrentHashMap<>();

    SignIns(Router router) {
        this.router = router;
    }

    /** Returns the token that stands for the role from now on. */
    String add(String role, String password) {
        AdminSession session = router.openSession(role, password);
        try {
            session.script("SET statement_timeout = '30s'; SET application_name = 'drover console'");
            return admit(new SignIn(role, session));
        } catch (SqlError e) {
            session.abort();
            throw e;
        }
    }

    /** A role that has its share gives up its own idlest page, so it shuts neither itself nor others out. */
    private synchronized String admit(SignIn signIn) {
        endLapsed();
        byToken.entrySet().stream()
                .filter(other -> other.getValue().role.equals(signIn.role))
                .map(other -> Map.entry(other.getKey(), signIn.madeNanos - other.getValue().usedNanos))
                .sorted(Map.Entry.comparingByValue())
                .skip(MAX_FOR_ROLE - 1)
                .forEach(idlest -> end(idlest.getKey()));
        if (byToken.size() >= MAX_SIGN_INS
                && !signIn.role.equals(router.config().catalog().role())) {
            throw SqlError.of(SqlState.TOO_MANY_CONNECTIONS, MAX_SIGN_INS + " pages are signed in already")
                    .with(SqlError.HINT, "A page that was closed is signed out after 30 minutes.");
        }
        byte[] bytes = new byte[TOKEN_BYTES];
        random.nextBytes(bytes);
        String token = Base64.getUrlEncoder().withoutPadding().encodeToString(bytes);
        byToken.put(token, signIn);
        return token;
    }

    /** Empty if the token stands for nobody. One page's calls take turns. */
    <T> Optional<T> as(String token, Function<AdminSession, T> work) throws InterruptedException {
        endLapsed();
        SignIn signIn = byToken.get(token);
        if (signIn == null) {
            return Optional.empty();
        }
        signIn.usedNanos = System.nanoTime();
        if (!signIn.inUse.tryLock(MAX_WAIT_SECONDS, TimeUnit.SECONDS)) {
            throw SqlError.of(SqlState.QUERY_CANCELED, "this page's earlier calls are still running");
        }
        try {
            return Optional.of(work.apply(signIn.session));
        } finally {
            signIn.inUse.unlock();
            if (signIn.session.isBroken()) {
                end(token);
            }
        }
    }

    void end(String token) {
        SignIn ended = byToken.remove(token);
        if (ended != null) {
            ended.session.abort();
        }
    }

    private void endLapsed() {
        byToken.forEach((token, signIn) -> {
            if (signIn.hasLapsed()) {
                end(token);
            }
        });
    }

    @Override
    public void close() {
        byToken.keySet().forEach(this::end);
    }
}
