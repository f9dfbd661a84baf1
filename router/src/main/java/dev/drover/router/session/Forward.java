package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.sql.Utility;
import dev.drover.router.backend.Backend;
import dev.drover.router.backend.Reply;
import dev.drover.router.exec.CopyIn;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Outcome;
import dev.drover.router.exec.ShardOids;
import dev.drover.router.wire.FromServer;
import io.netty.buffer.ByteBuf;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Sends a statement to its one shard, and passes the answer to the client undecoded. */
final class Forward implements Reply {
    /** The client has had CommandComplete already. */
    static final Outcome DELIVERED = new Outcome("delivered");

    private final CompletableFuture<Outcome> outcome = new CompletableFuture<>();
    private final Run run;
    private final Backend backend;
    private final Delivery delivery;
    private final ClientOutput output;
    private final ShardOids oids;
    private final long startNanos = System.nanoTime();
    private @Nullable HeldFrames withheld;
    private boolean timed;
    private boolean reworded;
    private String sql = "";
    private int[] types = ClientStatement.NO_TYPES;
    private @Nullable Object preparedUnder;
    private int @Nullable [] typesHoldingOids;
    private Outcome result = Dispatcher.EMPTY;
    private boolean endsAtReady = true;
    private long resultBytes;

    Forward(Run run, Backend backend, Delivery delivery) {
        this.run = run;
        this.backend = backend;
        this.delivery = delivery;
        output = run.session.output();
        oids = run.oids(backend.shard());
    }

    CompletableFuture<Outcome> send() {
        return send(this);
    }

    /** The shard's answer goes to the reply, which is this or passes it on to this. */
    CompletableFuture<Outcome> send(Reply reply) {
        run.lifetime.letShardsDecide();
        boolean isCopy = run.isPlanned() && run.plan().statement() instanceof Utility.Copy;
        if (!isCopy && !(delivery.simple && run.parameters().count() == 0 && !run.statement().isNamed)) {
            return asExtendedQuery(Wording.asWritten(run), reply);
        }
        if (run.isPlanned()
                && run.plan().parameterized() != null
                && !run.source().hasOuterComments()) {
            timed = true;
            Wording shared = ShapeNotes.of(run.plan()).pace.qualifies() ? Wording.shared(run) : null;
            if (shared != null && shared.recurs()) {
                reworded = true;
                return asExtendedQuery(shared, reply);
            }
        }
        if (delivery.alone && backend.isInBatch()) {
            // Behind an Execute, PostgreSQL 18 runs a Query in that one's transaction, and doesn't commit it.
            return asExtendedQuery(Wording.asWritten(run), reply);
        }
        delivery.announceNoRows(output);
        backend.query(run.source().text(), reply);
        return outcome;
    }

    /** Tells the shape's pace how this run went. */
    Forward timed() {
        timed = true;
        return this;
    }

    CompletableFuture<Outcome> asFunctionCall(byte[] frame) {
        backend.functionCall(frame, this);
        return outcome;
    }

    CompletableFuture<Outcome> asExtendedQuery(Wording wording, Reply reply) {
        sql = wording.sql();
        types = oids.typesToShard(wording.parameters().types());
        String statement = "";
        // An unnamed statement is planned for its own values each time, which a prepared one would not be.
        if (wording.recurs()) {
            preparedUnder = run.parseContext();
            statement = backend.prepare(sql, types, preparedUnder, reply);
        } else {
            backend.parse(sql, types, reply);
        }
        backend.bind("", statement, oids.valuesToShard(wording.parameters()), run.resultFormats(), reply);
        boolean hasNoRows = delivery.simple && run.isPlanned() && !ShapeNotes.of(run.plan()).mayReturnRows;
        if (!hasNoRows && (delivery.describe || oids.mayChangeRows(run.resultFormats()))) {
            backend.describePortal("", reply);
        }
        backend.execute("", delivery.maxRows, reply);
        endsAtReady = delivery.alone;
        if (endsAtReady) {
            backend.sync(reply);
        }
        return outcome;
    }

    @Override
    public void accept(byte type, ByteBuf frame) {
        if (run.hasFailed()) {
            return;
        }
        switch (type) {
            case FromServer.DATA_ROW, FromServer.COPY_DATA -> row(type, frame);
            case FromServer.NOTICE -> output.relay(backend, frame);
            case FromServer.PARSE_COMPLETE -> delivery.acknowledgeParse(output);
            case FromServer.BIND_COMPLETE -> delivery.acknowledge(output);
            case FromServer.ROW_DESCRIPTION -> {
                typesHoldingOids = oids.descriptionToHome(frame);
                if (delivery.describe) {
                    output.accept(frame);
                }
            }
            case FromServer.NO_DATA -> {
                if (delivery.describe && !delivery.simple) {
                    output.accept(frame);
                }
            }
            case FromServer.COMMAND_COMPLETE -> end(Outcome.read(frame, backend.charset()));
            case FromServer.EMPTY_QUERY -> end(Dispatcher.EMPTY);
            case FromServer.PORTAL_SUSPENDED -> end(Outcome.SUSPENDED);
            case FromServer.READY_FOR_QUERY -> ready();
            case FromServer.COPY_IN_RESPONSE -> {
                output.accept(frame);
                relayCopy(new CopyIn(backend, frame, outcome));
            }
            default -> output.accept(frame);
        }
    }

    private void row(byte type, ByteBuf frame) {
        if (typesHoldingOids != null) {
            oids.rowToHome(frame, typesHoldingOids);
        }
        resultBytes += frame.readableBytes();
        if (withheld == null || type != FromServer.DATA_ROW || !withheld.hold(frame)) {
            releaseRows();
            output.relay(backend, frame);
        }
    }

    /** Keeps a short result from the client until {@link #releaseRows}, since its write may yet be refused. */
    void withholdRows() {
        withheld = new HeldFrames(HeldFrames.MOST_BYTES);
    }

    void releaseRows() {
        if (withheld != null && !run.hasFailed()) {
            withheld.releaseTo(output);
        }
        withheld = null;
    }

    private void end(Outcome ended) {
        result = ended;
        if (!endsAtReady) {
            complete();
        }
    }

    private void ready() {
        Transaction transaction = backend.inTransaction() ? run.session.transactionOrNull() : null;
        Participant on = transaction == null ? null : transaction.on(backend.shard());
        if (on != null && !on.hasBegun()) {
            fail(SqlError.of(SqlState.INTERNAL_ERROR, "the shard did not commit the statement, which is rolled back"));
        } else {
            complete();
        }
    }

    private void complete() {
        if (timed && !outcome.isDone()) {
            ShapeNotes.of(run.plan()).ran(run, System.nanoTime() - startNanos, resultBytes, reworded);
        }
        outcome.complete(result);
    }

    private void relayCopy(CopyIn toShard) {
        run.session.conversation().startCopy(toShard).whenComplete((done, failure) -> {
            if (failure == null) {
                toShard.finish();
            } else {
                outcome.completeExceptionally(Futures.cause(failure));
            }
        });
    }

    @Override
    public void fail(SqlError error) {
        forgetIfRefused(error);
        endWith(error);
    }

    void endWith(SqlError error) {
        outcome.completeExceptionally(error.isFatal() && delivery.alone && run.mayWrite() ? unknown(error) : error);
    }

    /** Its own answer has been dropped for another attempt's. */
    void endAs(CompletableFuture<Outcome> other) {
        Futures.relay(other, outcome);
    }

    void forgetIfRefused(SqlError error) {
        if (preparedUnder != null && isAboutThePreparedStatement(error)) {
            backend.forget(sql, types, preparedUnder);
        }
    }

    private static boolean isAboutThePreparedStatement(SqlError error) {
        return error.is(SqlState.FEATURE_NOT_SUPPORTED) || error.is(SqlState.INVALID_SQL_STATEMENT_NAME);
    }

    /** A lost connection says nothing of a commit that was on its way. */
    static SqlError unknown(SqlError lost) {
        return SqlError.of(SqlState.TRANSACTION_RESOLUTION_UNKNOWN, "the outcome of the commit is unknown")
                .with(SqlError.DETAIL, lost.getMessage())
                .with(SqlError.CONTEXT, lost.fields().get(SqlError.CONTEXT))
                .with(SqlError.HINT, "When that shard is back, check before you retry.");
    }
}
