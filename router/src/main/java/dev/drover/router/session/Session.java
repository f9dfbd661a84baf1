package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.ShardMap;
import dev.drover.router.backend.Account;
import dev.drover.router.backend.Backend;
import dev.drover.router.backend.Lease;
import dev.drover.router.backend.Pool;
import dev.drover.router.backend.Settings;
import dev.drover.router.catalog.ClusterState;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.ShardLink;
import dev.drover.router.exec.ShardOids;
import dev.drover.router.failover.Replica;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One logged-in client: what ties its parts together, and its beginning and end. */
final class Session implements Backend.Listener, ShardLink.Holder {
    static final CompletableFuture<Void> DONE = CompletableFuture.completedFuture(null);

    private static final Logger LOG = LoggerFactory.getLogger(Session.class);
    private static final int GRACE_SECONDS = 1;
    private static final int UNCOUNTED_ROW_BYTES = 512 << 10;

    /** What a statement's meaning depends on besides its text. {@code own} marks a schema that only this client sees. */
    private record Meaning(
            long epoch,
            long schemaVersion,
            Settings settings,
            @Nullable Object own) {}

    private final Worker worker;
    private final Channel channel;
    private final Account account;
    private final SessionSettings settings;
    private final ClientInput input;
    private final ClientOutput output;
    private final Conversation conversation;
    private final Namespace names = new Namespace();
    private final Room.Share rows = Room.KEPT.newShare();
    private final Cursors cursors = new Cursors(this);
    private final KeptConnections kept = new KeptConnections(this);
    private final SessionEffects effects = new SessionEffects(this);
    private final Descriptions descriptions = new Descriptions(this);
    private final Inquiries inquiries = new Inquiries(this);
    private final DriverScope driverScope = new DriverScope(this);
    private final Ownership ownership = new Ownership(this);
    private final Planning planning = new Planning(this);
    private final Dispatcher dispatcher = new Dispatcher(this);
    private final Endings endings = new Endings(this);
    private final KeyAdmission keyAdmission = new KeyAdmission(this);
    private final Metering metering = new Metering(this);
    private final Mirroring mirroring = new Mirroring(this);
    private final ReplicaReads replicaReads = new ReplicaReads(this);
    private final Deque<Lifetime> running = new ArrayDeque<>(1);

    private @Nullable Transaction transaction;
    private @Nullable Meaning meaning;
    private @Nullable ClusterState meaningOfCluster;
    private @Nullable Settings meaningOfSettings;
    private boolean gone;
    private boolean closed;

    Session(Worker worker, Channel channel, ClientInput input, Account account, SessionSettings settings) {
        this.worker = worker;
        this.channel = channel;
        this.input = input;
        this.account = account;
        this.settings = settings;
        output = new ClientOutput(channel, settings::charset);
        conversation = new Conversation(this, input, output);
    }

    /** What the client is told of a failure. Anything but an SqlError is Drover's own fault, and is logged. */
    static SqlError asError(Throwable failure) {
        Throwable cause = Futures.cause(failure);
        if (cause instanceof SqlError error) {
            return error;
        }
        if (cause instanceof OutOfMemoryError) {
            return SqlError.of(SqlState.OUT_OF_MEMORY, "the router is out of memory");
        }
        if (cause instanceof StackOverflowError) {
            return SqlError.of(SqlState.STATEMENT_TOO_COMPLEX, "the statement is nested too deeply");
        }
        LOG.error("A statement failed inside Drover", cause);
        return SqlError.of(SqlState.INTERNAL_ERROR, "internal error in Drover: " + cause);
    }

    Worker worker() {
        return worker;
    }

    Services services() {
        return worker.services();
    }

    EventLoop loop() {
        return channel.eventLoop();
    }

    SessionSettings settings() {
        return settings;
    }

    ClientOutput output() {
        return output;
    }

    Conversation conversation() {
        return conversation;
    }

    Namespace names() {
        return names;
    }

    Cursors cursors() {
        return cursors;
    }

    KeptConnections kept() {
        return kept;
    }

    SessionEffects effects() {
        return effects;
    }

    Descriptions descriptions() {
        return descriptions;
    }

    Inquiries inquiries() {
        return inquiries;
    }

    DriverScope driverScope() {
        return driverScope;
    }

    Ownership ownership() {
        return ownership;
    }

    Planning planning() {
        return planning;
    }

    Dispatcher dispatcher() {
        return dispatcher;
    }

    Endings endings() {
        return endings;
    }

    /** The statements under way, oldest first. */
    Deque<Lifetime> running() {
        return running;
    }

    Pool pool(Shard shard) {
        return account.pool(shard);
    }

    Pool pool(Replica replica) {
        return account.pool(replica);
    }

    ReplicaReads replicaReads() {
        return replicaReads;
    }

    // The transaction

    @Nullable
    Transaction transactionOrNull() {
        return transaction;
    }

    /** Begins an implicit one if there is none. */
    Transaction transaction() {
        if (transaction == null) {
            transaction = new Transaction(this);
        }
        return transaction;
    }

    void transactionEnded(boolean committed) {
        mirroring.transactionEnded(transaction, committed);
        transaction = null;
        cursors.transactionEnded(committed);
    }

    // The cluster as this client sees it

    ClusterState cluster() {
        SchemaChanges own = transaction == null ? null : transaction.schemaChanges;
        return own != null ? own.state() : services().catalog().current();
    }

    /** Whether it has temporary relations or uncommitted DDL, which only its own connections can see. */
    boolean hasPrivateSchema() {
        return !kept.temporaryRelations().isEmpty() || (transaction != null && transaction.schemaChanges != null);
    }

    /** Equal for two statements only if the same text means the same in both. */
    Object meaning() {
        ClusterState cluster = cluster();
        Meaning known = meaning;
        if (known == null
                || cluster != meaningOfCluster
                || settings.effective() != meaningOfSettings
                || hasPrivateSchema() != (known.own != null)) {
            meaningOfCluster = cluster;
            meaningOfSettings = settings.effective();
            Object own = hasPrivateSchema() ? new Object() : null;
            known = new Meaning(cluster.epoch(), cluster.schema().version(), meaningOfSettings.affectingParse(), own);
            meaning = known;
        }
        return known;
    }

    /** Call it when DDL has run that the cluster's state doesn't show: on temporary objects. */
    void meaningChanged() {
        meaning = null;
    }

    /** For work that any shard could do: one that is in the transaction, else home, else one that is up. */
    Shard anyShard() {
        if (transaction != null && !transaction.participants().isEmpty()) {
            Participant atWork = transaction.anyAtWork();
            return (atWork != null ? atWork : transaction.participants().getFirst()).shard();
        }
        ShardMap map = cluster().map();
        if (!worker.pools().seemsDown(map.home())) {
            return map.home();
        }
        return map.shards().stream()
                .filter(shard -> !worker.pools().seemsDown(shard))
                .findFirst()
                .orElse(map.home());
    }

    @Override
    public ShardOids oids(Shard shard) {
        return cluster().oids(shard);
    }

    @Override
    public Object parseContext() {
        return meaning();
    }

    @Override
    public boolean holds(Backend backend) {
        return true;
    }

    @Override
    public void notice(Backend from, ByteBuf frame) {
        // These come during a commit, which must not wait for a client.
        output.accept(frame);
    }

    // Events

    @Override
    public void notification(Backend from, ByteBuf frame) {
        output.relay(from, frame);
    }

    @Override
    public void lost(Backend backend, SqlError cause) {
        if (transaction != null) {
            transaction.lost(backend, cause);
        }
        Lease lease = kept.on(backend.shard());
        boolean stateIsLost = lease != null && lease.backend() == backend;
        if (stateIsLost || cause.is(SqlState.IDLE_IN_TRANSACTION_SESSION_TIMEOUT)) {
            // A client that went on would believe that it still had its locks and its LISTEN.
            loop().execute(() -> close(cause));
        }
    }

    CompletableFuture<?> interrupt(SqlError reason) {
        Lifetime oldest = running.peek();
        return oldest == null ? DONE : oldest.interrupt(reason);
    }

    /** The connection has closed. As in PostgreSQL, what the client sent before that still runs, but not for long. */
    void disconnected() {
        gone = true;
        output.drained();
        conversation.advance();
        if (!closed) {
            loop().schedule(() -> close(null), GRACE_SECONDS, TimeUnit.SECONDS);
        }
    }

    /** Every message that has arrived is taken. */
    void starved() {
        if (gone) {
            close(null);
        } else {
            input.starved();
        }
    }

    /** Takes room for so many bytes of the running statement's rows, unless it has that much. */
    void holdRows(long bytes) {
        if (bytes > UNCOUNTED_ROW_BYTES && bytes > rows.size() && !closed && !rows.tryResize(bytes)) {
            throw Room.full("the rows that this statement needs at once");
        }
    }

    void releaseRows() {
        rows.release();
    }

    KeyAdmission keyAdmission() {
        return keyAdmission;
    }

    Metering metering() {
        return metering;
    }

    Mirroring mirroring() {
        return mirroring;
    }

    boolean isClosed() {
        return closed;
    }

    /** Ends the session, with last words for the client if there is a reason. A commit under way is left to finish. */
    void close(@Nullable SqlError reason) {
        if (closed) {
            return;
        }
        closed = true;
        output.close(reason);
        loop().execute(input::release);
        SqlError cause = SqlError.of(SqlState.CONNECTION_FAILURE, "the client has gone");
        Lifetime committing = transaction != null && transaction.committing ? running.peek() : null;
        CompletableFuture<?> quiet = committing == null ? DONE : committing.ended();
        quiet.thenCompose(ended -> {
                    List.copyOf(running).forEach(lifetime -> lifetime.fail(cause));
                    return endings.rollback();
                })
                .thenCompose(undone -> endings.settled())
                .whenComplete((done, failure) -> {
                    names.release();
                    releaseRows();
                    cursors.closeAll();
                    kept.releaseAll();
                    keyAdmission.leave();
                    account.close();
                    worker.left(this);
                });
    }
}
