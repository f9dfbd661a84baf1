package dev.drover.router.backend;

import dev.drover.planner.SqlError;
import dev.drover.router.wire.FromServer;
import io.netty.buffer.ByteBuf;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A pool's connection, with what the pool knows of its session state. */
public final class Lease {
    private final Pool pool;
    private final Backend backend;
    private @Nullable Settings applied = Settings.NONE;
    private long appliedInEpoch;
    private boolean dirty;
    private boolean hasSequenceValues;
    long idleSinceNanos;
    boolean kept;
    boolean hasServed;
    /** The client whose nextval calls this connection's currval would reveal. */
    @Nullable
    Object sequenceUser;

    long sequencesUsedAtNanos;

    private final Reply discarding = new Reply() {
        @Override
        public void accept(byte type, ByteBuf frame) {}

        @Override
        public void fail(SqlError error) {
            // The values are still there, and aren't the client's.
            sequenceUser = null;
        }
    };

    Lease(Pool pool, Backend backend) {
        this.pool = pool;
        this.backend = backend;
    }

    public Backend backend() {
        return backend;
    }

    /** PostgreSQL keeps a role that was set by its OID, which a new role of the same name doesn't have. */
    boolean has(Settings settings) {
        return settings.equals(applied) && (appliedInEpoch == pool.epoch() || !namesRole(settings));
    }

    private static boolean namesRole(Settings settings) {
        return settings.get(Settings.ROLE) != null || settings.get(Settings.SESSION_AUTHORIZATION) != null;
    }

    /** Gives the connection, which is outside a transaction, exactly these settings. */
    public CompletableFuture<Lease> apply(Settings settings) {
        if (has(settings)) {
            return CompletableFuture.completedFuture(this);
        }
        applied = null;
        appliedInEpoch = pool.epoch();
        return run(settings.sql(false))
                .exceptionallyCompose(failure -> settings.get(Settings.ROLE) == null
                        ? CompletableFuture.failedFuture(failure)
                        : run(settings.sql(true)))
                .thenApply(done -> {
                    applied = settings;
                    return this;
                });
    }

    /** Records that statements have changed its settings, so that its next user sets them all again. */
    public void settingsChanged() {
        applied = null;
    }

    /** Records that it may hold any session state at all, so that it is wiped before another client gets it. */
    public void markDirty() {
        dirty = true;
    }

    /** Notes that a client is about to use sequences here. Returns whether it would find values that it mustn't. */
    public boolean claimSequences(Object client, boolean wantsOwn) {
        boolean unwanted = hasSequenceValues && !(wantsOwn && sequenceUser == client);
        hasSequenceValues = true;
        sequenceUser = client;
        sequencesUsedAtNanos = System.nanoTime();
        return unwanted;
    }

    public void discardSequences(boolean inNextBatch) {
        if (inNextBatch) {
            backend.runAhead("DISCARD SEQUENCES", true, discarding);
        } else {
            backend.query("DISCARD SEQUENCES", discarding);
        }
    }

    /** Ends the reservation of a client that has since drawn elsewhere. */
    public void disclaimSequences(Object client) {
        if (sequenceUser == client) {
            sequenceUser = null;
        }
    }

    /** Takes it out of the pool's count, for a client that has state in it. */
    public void keep() {
        dirty = true;
        pool.keep(this);
    }

    /** Returns it once it has answered everything, rolled back and wiped if need be. */
    public void release() {
        backend.listen(null);
        backend.prefaceNext(null);
        if (sequenceUser != null && (!backend.isQuiet() || backend.inTransaction() || dirty)) {
            pool.returns().expect(sequenceUser, this);
        }
        backend.whenQuiet(this::cleanUp);
    }

    private void cleanUp() {
        if (!backend.isOpen()) {
            pool.returns().arrived(this);
        } else if (backend.inTransaction()) {
            cleanUpWith("ROLLBACK");
        } else if (dirty) {
            dirty = false;
            applied = Settings.NONE;
            sequenceUser = null;
            hasSequenceValues = false;
            backend.forgetAll();
            cleanUpWith("DISCARD ALL");
        } else {
            pool.offer(this);
        }
    }

    private void cleanUpWith(String sql) {
        run(sql).whenComplete((done, failure) -> {
            if (failure == null) {
                backend.whenQuiet(this::cleanUp);
            } else {
                backend.close();
                pool.returns().arrived(this);
            }
        });
    }

    private CompletableFuture<Lease> run(String sql) {
        CompletableFuture<Lease> done = new CompletableFuture<>();
        backend.query(sql, new Reply() {
            @Override
            public void accept(byte type, ByteBuf frame) {
                if (type == FromServer.READY_FOR_QUERY) {
                    done.complete(Lease.this);
                }
            }

            @Override
            public void fail(SqlError error) {
                done.completeExceptionally(error);
            }
        });
        return done;
    }
}
