package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.sql.Command.Isolation;
import dev.drover.planner.sql.Command.Modes;
import dev.drover.router.backend.Backend;
import dev.drover.router.backend.Lease;
import dev.drover.router.backend.Settings;
import dev.drover.router.exec.Futures;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** A client's transaction, explicit or implicit: the shards that have joined it, its modes and its savepoints. */
final class Transaction {
    private static final Modes NO_MODES = new Modes(null, null, null);
    private static final AtomicLong IDS = new AtomicLong();

    private record Savepoint(String name, SessionSettings.Scope settings, Modes modes, List<String> constraintModes) {}

    final long id = IDS.incrementAndGet();
    final long startedMillis = System.currentTimeMillis();
    /** Those it has used, and so holds locks on: waiting for a change to them would deadlock. */
    final Set<Integer> relations = new HashSet<>(0);

    final CodeConstraints codeConstraints = new CodeConstraints();

    /** Whether BEGIN started it. */
    boolean explicit;

    boolean failed;
    boolean committing;
    boolean wroteReferenceTable;
    boolean mayHaveMovedRows;
    boolean mayWriteEntriesAtCommit;
    /** The shards on which a repeatable-read transaction has its snapshot; null until its first query. */
    @Nullable
    Set<Shard> snapshotShards;

    boolean beganInKeyScope;

    /** Null unless it keeps its snapshot, and has taken that or is about to. */
    @Nullable
    KeptMap keptMap;

    @Nullable
    SchemaChanges schemaChanges;

    private final Session session;
    private final List<Participant> participants = new ArrayList<>(2);
    private final Map<Shard, Joining> joining = new HashMap<>(0);
    private final List<Savepoint> savepoints = new ArrayList<>(0);
    private final KeepAlive keepAlive;
    private Modes modes = NO_MODES;
    private List<String> constraintModes = List.of();
    private @Nullable SqlError doomedBy;

    private record Joining(CompletableFuture<Lease> lease, CompletableFuture<Participant> participant) {}

    Transaction(Session session) {
        this.session = session;
        keepAlive = new KeepAlive(session, this);
    }

    void noteWork() {
        keepAlive.noteWork();
    }

    SchemaChanges changeSchema() {
        if (schemaChanges == null) {
            schemaChanges = new SchemaChanges(session);
        }
        return schemaChanges;
    }

    // Shards

    List<Participant> participants() {
        return participants;
    }

    List<Participant> takeParticipants() {
        List<Participant> taken = List.copyOf(participants);
        participants.clear();
        keepAlive.stop();
        return taken;
    }

    @Nullable
    Participant on(Shard shard) {
        for (int i = 0; i < participants.size(); i++) {
            if (participants.get(i).shard().id() == shard.id()) {
                return participants.get(i);
            }
        }
        return null;
    }

    boolean holds(Backend backend) {
        Participant participant = on(backend.shard());
        return participant != null && participant.backend() == backend;
    }

    /** One that has read or written, the home shard if that has; else null. */
    @Nullable
    Participant anyAtWork() {
        Participant home = on(session.cluster().map().home());
        if (home != null && home.hasWork) {
            return home;
        }
        return participants.stream().filter(each -> each.hasWork).findFirst().orElse(null);
    }

    /** Gets the shard's connection. Nothing is begun there until {@link Participant#enter}. */
    CompletableFuture<Participant> enlist(Shard shard, boolean usesSequences) {
        Participant known = on(shard);
        if (known != null) {
            return CompletableFuture.completedFuture(known);
        }
        Joining under = joining.isEmpty() ? null : joining.get(shard);
        if (under != null) {
            return under.participant;
        }
        Settings settings = session.settings().committed();
        Lease kept = session.kept().on(shard);
        CompletableFuture<Lease> lease = kept != null
                ? kept.apply(settings)
                : session.pool(shard).acquire(settings, holdsConnections(), usesSequences ? session : null);
        CompletableFuture<Participant> participant = lease.thenApply(this::add);
        if (!participant.isDone()) {
            joining.put(shard, new Joining(lease, participant));
            return participant.whenComplete((added, failure) -> joining.remove(shard));
        }
        return participant;
    }

    /** For more of a result that is open already: a savepoint set since must be on its shards, should it fail. */
    void enterWhereBegun() {
        participants.stream().filter(Participant::hasBegun).forEach(Participant::enter);
    }

    boolean holdsConnections() {
        return !participants.isEmpty() || !joining.isEmpty();
    }

    private Participant add(Lease lease) {
        Participant participant = new Participant(session, this, lease);
        lease.backend().listen(session);
        participants.add(participant);
        noteWork();
        return participant;
    }

    void stopJoining(SqlError reason) {
        if (!joining.isEmpty()) {
            List.copyOf(joining.values()).forEach(each -> each.lease.completeExceptionally(reason));
        }
    }

    /** Completes when no shard is joining or at work, with the transaction still fit to go back to a savepoint. */
    CompletableFuture<?> stopWorkGently() {
        List<CompletableFuture<?>> busy = new ArrayList<>();
        joining.values().forEach(each -> busy.add(each.participant.handle((joined, failure) -> null)));
        List.copyOf(participants).stream().filter(Participant::isBusy).forEach(each -> busy.add(each.stopWorkGently()));
        return Futures.all(busy);
    }

    /** Lets go of other shards that only checked a SET, which the transaction's settings already record. */
    void dropIdleExcept(Shard shard) {
        for (int i = participants.size() - 1; i >= 0; i--) {
            Participant other = participants.get(i);
            if (!other.hasWork
                    && !other.mayHoldState
                    && !other.shard().equals(shard)
                    && session.kept().isEmpty()) {
                session.kept().settle(participants.remove(i));
            }
        }
    }

    /** A lost shard that did nothing is no loss. */
    void lost(Backend backend, SqlError cause) {
        Participant participant = on(backend.shard());
        if (participant != null && participant.backend() == backend) {
            if (participant.hasWork) {
                doom(cause);
            } else {
                participants.remove(participant);
            }
        }
    }

    /** Records that some of its work is gone, so that nothing but ROLLBACK can follow. */
    void doom(SqlError cause) {
        if (doomedBy == null) {
            doomedBy = cause;
        }
    }

    @Nullable
    SqlError doomedBy() {
        return doomedBy;
    }

    // Modes

    void addModes(Modes more) {
        modes = new Modes(
                more.isolation() == null ? modes.isolation() : more.isolation(),
                more.readOnly() == null ? modes.readOnly() : more.readOnly(),
                more.deferrable() == null ? modes.deferrable() : more.deferrable());
    }

    Modes modes() {
        return modes;
    }

    Isolation isolation() {
        Isolation named = modes.isolation();
        return named != null ? named : session.settings().defaultIsolation();
    }

    boolean isReadOnly() {
        Boolean named = modes.readOnly();
        return named != null ? named : session.settings().isReadOnlyByDefault();
    }

    boolean keepsSnapshot() {
        return isolation() == Isolation.REPEATABLE_READ || isolation() == Isolation.SERIALIZABLE;
    }

    String beginSql() {
        Modes outermost = modesUnder(0);
        return outermost.equals(NO_MODES) ? "BEGIN" : "BEGIN" + sql(outermost);
    }

    /** The modes inside so many savepoints. READ ONLY ends with the savepoint in which it was set. */
    Modes modesUnder(int depth) {
        return depth < savepoints.size() ? savepoints.get(depth).modes : modes;
    }

    static String sql(Modes modes) {
        StringBuilder sql = new StringBuilder();
        if (modes.isolation() != null) {
            sql.append(" ISOLATION LEVEL ").append(modes.isolation().setting().toUpperCase(Locale.ROOT));
        }
        if (modes.readOnly() != null) {
            sql.append(modes.readOnly() ? " READ ONLY" : " READ WRITE");
        }
        if (modes.deferrable() != null) {
            sql.append(modes.deferrable() ? " DEFERRABLE" : " NOT DEFERRABLE");
        }
        return sql.toString();
    }

    /** The SET CONSTRAINTS statements so far. A change gives a new list. */
    List<String> constraintModes() {
        return constraintModes;
    }

    void addConstraintMode(String sql) {
        List<String> more = new ArrayList<>(constraintModes);
        more.remove(sql);
        more.add(sql);
        constraintModes = List.copyOf(more);
    }

    // Savepoints

    int savepointCount() {
        return savepoints.size();
    }

    void addSavepoint(String name) {
        savepoints.add(new Savepoint(name, session.settings().mark(), modes, constraintModes));
    }

    CompletableFuture<?> releaseSavepoint(String name) {
        int depth = depthOf(name);
        modes = modesUnder(depth);
        savepoints.subList(depth, savepoints.size()).clear();
        session.cursors().released(depth);
        return Futures.all(participants.stream()
                .map(participant -> participant.releaseSavepoint(depth))
                .toList());
    }

    /** COMMIT releases them all, so shards that never heard of them need not. */
    void forgetSavepoints() {
        savepoints.clear();
    }

    CompletableFuture<?> rollbackTo(String name) {
        int depth = depthOf(name);
        if (doomedBy != null) {
            throw doomedBy.with(SqlError.HINT, "A savepoint can't undo this. Roll the whole transaction back.");
        }
        savepoints.subList(depth + 1, savepoints.size()).clear();
        session.cursors().rolledBackTo(depth);
        Savepoint savepoint = savepoints.get(depth);
        session.settings().restore(savepoint.settings);
        modes = savepoint.modes;
        constraintModes = savepoint.constraintModes;
        return Futures.all(participants.stream()
                        .map(participant -> participant.rollbackTo(depth))
                        .toList())
                .thenRun(() -> failed = false);
    }

    /** As in PostgreSQL, settings go back at the error, not only at the ROLLBACK that follows. */
    void markFailed() {
        failed = true;
        if (savepoints.isEmpty()) {
            session.settings().rollback();
        } else {
            session.settings().restore(savepoints.getLast().settings);
        }
    }

    private int depthOf(String name) {
        for (int depth = savepoints.size() - 1; depth >= 0; depth--) {
            if (savepoints.get(depth).name.equals(name)) {
                return depth;
            }
        }
        throw SqlError.of(SqlState.INVALID_SAVEPOINT_SPECIFICATION, "savepoint \"" + name + "\" does not exist");
    }
}
