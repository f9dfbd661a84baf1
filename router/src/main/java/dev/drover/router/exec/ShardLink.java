package dev.drover.router.exec;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.router.backend.Backend;
import dev.drover.router.backend.Reply;
import dev.drover.router.wire.Column;
import dev.drover.router.wire.Frames;
import dev.drover.router.wire.FromServer;
import dev.drover.router.wire.Parameters;
import dev.drover.router.wire.Row;
import io.netty.buffer.ByteBuf;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;

/**
 * One shard's connection, as the client's role and with its settings. Calls made in one turn of the loop are pipelined
 * in order, so there is no need to wait for one before making the next. Futures fail with an {@link SqlError}, which
 * {@code isFatal} if the connection was lost, so that the outcome is unknown. OIDs are the home shard's both ways.
 */
public final class ShardLink {
    /** What a link needs from the session that holds it. */
    public interface Holder {
        ShardOids oids(Shard shard);

        /** What a prepared statement's meaning depends on, besides its text. */
        Object parseContext();

        void notice(Backend from, ByteBuf frame);

        /** False once the statement has failed or its transaction has ended. */
        boolean holds(Backend backend);

        /** The statement as the shard is to get it: blind to rows that it holds for a move without owning them. */
        default String confine(String sql, Shard shard) {
            return sql;
        }
    }

    private static final String WAIT_FOR_STANDBY = "SyncRepWaitForLSN";

    private final Backend backend;
    private final Holder holder;
    private final Runnable onRelease;
    private boolean released;

    public ShardLink(Backend backend, Holder holder, Runnable onRelease) {
        this.backend = backend;
        this.holder = holder;
        this.onRelease = onRelease;
    }

    /** A link on a connection of the router's own, whose results hold no user-defined types. */
    public static ShardLink standalone(Backend backend) {
        Holder nobody = new Holder() {
            @Override
            public ShardOids oids(Shard shard) {
                return ShardOids.SAME;
            }

            @Override
            public Object parseContext() {
                return "";
            }

            @Override
            public void notice(Backend from, ByteBuf frame) {}

            @Override
            public boolean holds(Backend asked) {
                return true;
            }
        };
        return new ShardLink(backend, nobody, backend::close);
    }

    public Shard shard() {
        return backend.shard();
    }

    public String login() {
        return backend.reported().getOrDefault("session_authorization", "");
    }

    public int pid() {
        return backend.pid();
    }

    /** The shard's major version, such as 18. */
    public int serverVersion() {
        return Integer.parseInt(
                backend.reported().getOrDefault("server_version", "0").split("\\D", 2)[0]);
    }

    /** For binary COPY data, which the link passes as it is. */
    public ShardOids oids() {
        return holder.oids(shard());
    }

    /** Runs one statement to its end. */
    public CompletableFuture<Outcome> run(Request request, RowSink sink) {
        return start(request, sink).outcome;
    }

    /** As {@link #run}, but outside a transaction the future also waits for the commit, and fails if that does. */
    public CompletableFuture<Outcome> runAndSync(Request request, RowSink sink) {
        Collector collector = new Collector(backend(), oids(), notices(request), sink, true);
        bind("", request, collector);
        execute("", 0, request, collector);
        backend.sync(collector);
        return collector.outcome;
    }

    Collector start(Request request, RowSink sink) {
        Collector collector = new Collector(backend(), oids(), notices(request), sink, false);
        bind("", request, collector);
        execute("", 0, request, collector);
        return collector;
    }

    /** Runs one statement whose result is known to be small. */
    public CompletableFuture<List<Row>> rows(Request request) {
        List<Row> rows = new ArrayList<>();
        return run(request, frame -> rows.add(Row.read(frame, backend.charset())))
                .thenApply(outcome -> rows);
    }

    /** Binds a statement, to be fetched in parts. The link must be in a transaction. */
    public ShardPortal open(Request request) {
        return new ShardPortal(this, backend.newPortalName(), request);
    }

    /** Runs one or more statements as a simple query, without notices. The outcome is the last one's. */
    public CompletableFuture<Outcome> command(String sql) {
        return command(sql, RowSink.DISCARD, false);
    }

    /** As {@link #command(String)}, with the rows of all its statements. It also serves COPY TO STDOUT. */
    public CompletableFuture<Outcome> command(String sql, RowSink sink, boolean relayNotices) {
        Collector collector = new Collector(
                backend(), oids(), relayNotices ? this::relayNotice : RowSink.DISCARD::accept, sink, true);
        backend.query(sql, collector);
        return collector.outcome;
    }

    /**
     * A command that ends in COMMIT or PREPARE TRANSACTION. If a cancel ends its wait for a synchronous standby,
     * PostgreSQL reports success with a warning, though a failover would undo it. That fails here, as a lost connection does.
     */
    public CompletableFuture<Outcome> durably(String sql, RowSink sink) {
        AtomicBoolean unconfirmed = new AtomicBoolean();
        Consumer<ByteBuf> notices = frame -> {
            if (WAIT_FOR_STANDBY.equals(
                    Frames.readError(frame, backend.charset()).fields().get(SqlError.ROUTINE))) {
                unconfirmed.set(true);
            } else {
                relayNotice(frame);
            }
        };
        Collector collector = new Collector(backend(), oids(), notices, sink, true);
        backend.query(sql, collector);
        return collector.outcome.thenApply(outcome -> {
            if (unconfirmed.get()) {
                throw SqlError.of(
                                SqlState.QUERY_CANCELED,
                                "canceling the wait for the synchronous standby of shard \"" + shard().name() + "\"")
                        .withSeverity("FATAL");
            }
            return outcome;
        });
    }

    /** Starts a COPY FROM STDIN. Send nothing else on this link until it has finished. */
    public CompletableFuture<CopyIn> copyIn(String sql) {
        return copyIn(sql, this::relayNotice);
    }

    /** As {@link #copyIn(String)}, with its notices' frames going to the caller and not to the client. */
    public CompletableFuture<CopyIn> copyIn(String sql, Consumer<ByteBuf> notices) {
        CompletableFuture<CopyIn> started = new CompletableFuture<>();
        Collector collector = new Collector(backend(), oids(), notices, RowSink.DISCARD, true) {
            @Override
            public void accept(byte type, ByteBuf frame) {
                if (type == FromServer.COPY_IN_RESPONSE) {
                    started.complete(new CopyIn(backend, frame, outcome));
                } else {
                    super.accept(type, frame);
                }
            }
        };
        collector.outcome.whenComplete((outcome, failure) -> started.completeExceptionally(
                failure != null ? failure : new IllegalArgumentException("not a COPY FROM STDIN")));
        backend.query(sql, collector);
        return started;
    }

    /** Has the shard analyse a statement without running it. */
    public CompletableFuture<Description> describe(String sql, int[] parameterTypes) {
        Describing reply = new Describing();
        backend().parse(sql, oids().typesToShard(parameterTypes), reply);
        backend.describeStatement("", reply);
        return reply.description;
    }

    /** Has the shard plan a statement and check the role's rights, without running it. It gives no parameter types. */
    public CompletableFuture<Description> describeBound(Request request) {
        Describing reply = new Describing();
        bind("", request, reply);
        backend.describePortal("", reply);
        return reply.description;
    }

    /** Has the shard run a PREPARE of that name, describes the statement, and drops it again. */
    public CompletableFuture<Description> describePrepare(String sql, String name) {
        // Not through backend(): once made, the statement must be dropped even if the caller has given up.
        return command(sql).thenCompose(prepared -> {
            Describing reply = new Describing();
            backend.describeStatement(name, reply);
            backend.sync(Reply.SWALLOW);
            backend.closeStatement(name);
            return reply.description;
        });
    }

    /** Runs a query of one row by SQL's EXECUTE, with a list of expressions for its parameters. */
    public CompletableFuture<Row> executeWith(String sql, int[] parameterTypes, String expressions) {
        String name = backend().prepare(sql, oids().typesToShard(parameterTypes), holder.parseContext(), Reply.SWALLOW);
        return rows(Request.of("EXECUTE " + name + "(" + expressions + ")")).thenApply(List::getFirst);
    }

    /**
     * Ends the use of a borrowed link: work under way is stopped, and an open transaction is rolled back. The links of
     * a client's transaction are released by that transaction.
     */
    public void release() {
        if (!released) {
            released = true;
            onRelease.run();
        }
    }

    /** What work gets that comes too late. Its statement has failed already, so no client sees this. */
    public static SqlError transactionEnded() {
        return SqlError.of(SqlState.QUERY_CANCELED, "the statement's transaction has ended");
    }

    private boolean isUsable() {
        return !released && holder.holds(backend);
    }

    /** A released connection may already be another client's, so a late caller must not reach it. */
    Backend backend() {
        if (!isUsable()) {
            throw transactionEnded();
        }
        return backend;
    }

    private void relayNotice(ByteBuf frame) {
        holder.notice(backend, frame);
    }

    Consumer<ByteBuf> notices(Request request) {
        return request.quiet() ? RowSink.DISCARD::accept : this::relayNotice;
    }

    String confined(String sql) {
        return holder.confine(sql, shard());
    }

    void bind(String portal, Request request, Reply reply) {
        ShardOids oids = oids();
        Parameters parameters = request.parameters();
        int[] types = oids.typesToShard(parameters.types());
        String sql = confined(request.sql());
        String statement = "";
        if (request.reusable()) {
            statement = backend().prepare(sql, types, holder.parseContext(), reply);
        } else {
            backend().parse(sql, types, reply);
        }
        backend.bind(portal, statement, oids.valuesToShard(parameters), request.resultFormats(), reply);
    }

    Collector execute(String portal, int maxRows, Request request, RowSink sink) {
        Collector collector = new Collector(backend(), oids(), notices(request), sink, false);
        execute(portal, maxRows, request, collector);
        return collector;
    }

    private void execute(String portal, int maxRows, Request request, Collector collector) {
        if (oids().mayChangeRows(request.resultFormats())) {
            backend.describePortal(portal, collector);
        }
        backend.execute(portal, maxRows, collector);
    }

    public void closePortal(String name) {
        if (isUsable()) {
            backend.closePortal(name);
        }
    }

    private final class Describing implements Reply {
        private final CompletableFuture<Description> description = new CompletableFuture<>();
        private final ShardOids oids = oids();
        private int[] parameterTypes = new int[0];

        @Override
        public void accept(byte type, ByteBuf frame) {
            if (type == FromServer.PARAMETER_DESCRIPTION) {
                parameterTypes = Arrays.stream(Frames.readTypes(Frames.body(frame)))
                        .map(oids::toHome)
                        .toArray();
            } else if (type == FromServer.ROW_DESCRIPTION) {
                oids.descriptionToHome(frame);
                description.complete(new Description(parameterTypes, Column.readAll(frame, backend.charset())));
            } else if (type == FromServer.NO_DATA) {
                description.complete(new Description(parameterTypes, null));
            }
        }

        @Override
        public void fail(SqlError error) {
            description.completeExceptionally(error);
        }
    }
}
