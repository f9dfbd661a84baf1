package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Outcome;
import dev.drover.router.exec.RowSink;
import dev.drover.router.wire.ClientEncoding;
import dev.drover.router.wire.ClientMessage;
import dev.drover.router.wire.ClientMessage.Bind;
import dev.drover.router.wire.ClientMessage.Close;
import dev.drover.router.wire.ClientMessage.CopyData;
import dev.drover.router.wire.ClientMessage.CopyFail;
import dev.drover.router.wire.ClientMessage.Describe;
import dev.drover.router.wire.ClientMessage.Execute;
import dev.drover.router.wire.ClientMessage.FunctionCall;
import dev.drover.router.wire.ClientMessage.Malformed;
import dev.drover.router.wire.ClientMessage.Parse;
import dev.drover.router.wire.ClientMessage.Query;
import dev.drover.router.wire.ClientMessage.Scope;
import dev.drover.router.wire.ClientMessage.Signal;
import dev.drover.router.wire.FromClient;
import dev.drover.router.wire.FromServer;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Takes a client's messages in order, and alone owns ReadyForQuery and the skipping after an error.
 *
 * <pre>
 * Query                                      → each statement's result or one error; commit; ReadyForQuery
 * [Parse] Bind [Describe] Execute            → one round trip, so Bind waits until it is known what follows it
 * Parse, Bind, Describe, Execute, Close      → each its own answer; after an error, nothing up to Sync
 * Sync                                       → commit of an implicit transaction; ReadyForQuery
 * </pre>
 *
 * One thing runs at a time, except that statements for the shard that is already running one are sent right behind it.
 */
final class Conversation {
    private static final int MAX_STREAMED = 1024;

    private final Session session;
    private final ClientInput input;
    private final ClientOutput output;
    private final ExtendedQuery extended;
    private final Runnable resume = this::resume;

    private @Nullable Script script;
    private @Nullable CopyReceiver copy;
    /** The last statement's tag, which PostgreSQL sends only once the implicit transaction has committed. */
    private @Nullable String heldTag;

    private int busy;
    private boolean owesReady;
    private boolean atRest = true;
    private boolean skipping;
    private boolean advancing;
    private boolean waitingForRoom;

    Conversation(Session session, ClientInput input, ClientOutput output) {
        this.session = session;
        this.input = input;
        this.output = output;
        extended = new ExtendedQuery(session, output);
    }

    void advance() {
        if (advancing) {
            return;
        }
        advancing = true;
        try {
            while (!session.isClosed() && !waitingForRoom && step()) {}
        } catch (RuntimeException | OutOfMemoryError e) {
            session.close(Session.asError(e));
        } finally {
            advancing = false;
        }
    }

    private boolean step() {
        if (copy != null) {
            return receiveCopy(copy);
        }
        if (busy > 0) {
            return stream();
        }
        if (output.isFull()) {
            return waitForRoom(output);
        }
        if (script != null) {
            runNextOf(script);
            return true;
        }
        if (owesReady) {
            becomeReady();
            return true;
        }
        input.settle();
        session.names().dropSpentArguments();
        session.releaseRows();
        ClientMessage message = input.peek(0);
        if (message == null) {
            session.starved();
            return false;
        }
        atRest = false;
        if (skipping && message != Signal.SYNC && message != Signal.TERMINATE && !(message instanceof Scope)) {
            input.skip(1);
            return true;
        }
        Batch batch = Batch.at(input);
        if (batch == Batch.INCOMPLETE) {
            session.starved();
            return false;
        }
        input.skip(batch == null ? 1 : batch.messages());
        try {
            if (batch == null) {
                take(message);
            } else {
                start(batch);
            }
        } catch (SqlError error) {
            fail(error);
        }
        return true;
    }

    private void take(ClientMessage message) {
        switch (message) {
            case Query query -> query(query);
            case Parse parse -> await(extended.parse(parse), done -> {});
            case Bind bind -> await(extended.bind(bind), done -> {});
            case Describe describe -> await(extended.describe(describe), done -> {});
            case Execute execute -> await(extended.execute(execute, isAlone(input.peek(0))), this::complete);
            case Close close -> extended.close(close);
            case Scope scope -> session.driverScope().change(scope.scope());
            case FunctionCall call -> {
                owesReady = true;
                await(session.dispatcher().callFunction(call.frame()), done -> {});
            }
            case Malformed malformed -> {
                owesReady = malformed.type() == FromClient.QUERY
                        || malformed.type() == FromClient.FUNCTION_CALL
                        || malformed.type() == FromClient.SYNC;
                throw malformed.error();
            }
            case Signal signal -> {
                owesReady = signal == Signal.SYNC;
                if (signal == Signal.TERMINATE) {
                    session.close(null);
                }
            }
            // The rest of a COPY that has failed.
            case CopyData ignored -> {}
            case CopyFail ignored -> {}
        }
    }

    private boolean isAlone(@Nullable ClientMessage following) {
        return following == Signal.SYNC && session.transactionOrNull() == null;
    }

    // Simple queries

    private void query(Query query) {
        owesReady = true;
        session.names().closeStatement("");
        session.names().closePortal("");
        String text = ClientEncoding.decode(query.sql(), session.settings().charset());
        await(Script.read(session, text), read -> {
            if (read.hasNext()) {
                script = read;
            } else {
                output.empty(FromServer.EMPTY_QUERY);
            }
        });
    }

    private void runNextOf(Script running) {
        ClientStatement statement = running.next();
        boolean last = !running.hasNext();
        if (last) {
            script = null;
        }
        Delivery delivery = Delivery.simple(running.isSingle() && session.transactionOrNull() == null);
        await(session.dispatcher().execute(Portal.withoutArguments(statement), delivery), outcome -> {
            if (last && outcome != Forward.DELIVERED && outcome != Dispatcher.EMPTY) {
                heldTag = outcome.tag();
            } else {
                complete(outcome);
            }
        });
    }

    // Extended queries

    private void start(Batch batch) {
        Portal portal = extended.portalOf(batch);
        await(session.dispatcher().execute(portal, batch.delivery(isAlone(batch.following()))), this::complete);
    }

    /** Sends the next statement behind those under way, if it is a plain one for the same shard. */
    private boolean stream() {
        if (skipping
                || script != null
                || owesReady
                || busy >= MAX_STREAMED
                || session.dispatcher().oneShard().streamingTo() == null) {
            return false;
        }
        Batch batch = input.peek(0) == null ? null : Batch.at(input);
        if (batch == null || batch == Batch.INCOMPLETE || !batch.bind().portal().isEmpty()) {
            return false;
        }
        CompletableFuture<Outcome> outcome = extended.tryStream(batch);
        if (outcome == null) {
            return false;
        }
        input.skip(batch.messages());
        await(outcome, this::complete);
        return true;
    }

    private void complete(Outcome outcome) {
        if (outcome.isSuspended()) {
            output.empty(FromServer.PORTAL_SUSPENDED);
        } else if (outcome == Dispatcher.EMPTY) {
            output.empty(FromServer.EMPTY_QUERY);
        } else if (outcome != Forward.DELIVERED) {
            output.commandComplete(outcome.tag());
        }
    }

    // COPY FROM STDIN

    CompletableFuture<Void> startCopy(RowSink sink) {
        copy = new CopyReceiver(sink);
        session.loop().execute(this::advance);
        return copy.done();
    }

    private boolean receiveCopy(CopyReceiver receiver) {
        if (receiver.sink().isFull()) {
            return waitForRoom(receiver.sink());
        }
        input.settle();
        ClientMessage message = input.peek(0);
        if (message == null) {
            session.starved();
            return false;
        }
        if (CopyReceiver.endsCopy(message)) {
            copy = null;
        }
        receiver.take(message);
        input.skip(1);
        if (receiver.done().isDone() && copy == receiver) {
            copy = null;
        }
        return true;
    }

    private boolean waitForRoom(RowSink sink) {
        waitingForRoom = true;
        sink.whenDrained(resume);
        return !waitingForRoom;
    }

    private void resume() {
        waitingForRoom = false;
        advance();
    }

    // Ends

    private void becomeReady() {
        Transaction transaction = session.transactionOrNull();
        if (transaction != null && !transaction.explicit) {
            await(session.endings().commit(), done -> {});
            return;
        }
        if (transaction == null) {
            session.names().closePortals();
            session.keyAdmission().leave();
        }
        if (heldTag != null) {
            output.commandComplete(heldTag);
            heldTag = null;
        }
        owesReady = false;
        skipping = false;
        session.settings().reportChanges(output::parameterStatus);
        output.readyForQuery(transaction == null ? 'I' : transaction.failed ? 'E' : 'T');
        atRest = transaction == null;
        if (atRest && session.services().clients().areLeaving()) {
            session.close(Clients.stopping());
        }
    }

    /** Whether the client is between transactions, with nothing sent since the last. */
    boolean isAtRest() {
        return atRest;
    }

    private <T> void await(CompletableFuture<T> work, Consumer<T> onSuccess) {
        if (work.state() == CompletableFuture.State.SUCCESS) {
            onSuccess.accept(work.resultNow());
            return;
        }
        busy++;
        work.whenComplete((result, failure) -> {
            busy--;
            try {
                if (failure != null) {
                    fail(Session.asError(Futures.cause(failure)));
                } else if (!skipping) {
                    onSuccess.accept(result);
                }
            } catch (RuntimeException e) {
                session.close(Session.asError(e));
            }
            advance();
        });
    }

    private void fail(SqlError error) {
        script = null;
        heldTag = null;
        copy = null;
        waitingForRoom = false;
        if (skipping || session.isClosed()) {
            return;
        }
        skipping = true;
        session.services().observers().countFailure(error);
        if (error.is(SqlState.IDLE_IN_TRANSACTION_SESSION_TIMEOUT)) {
            session.close(error);
            return;
        }
        // FATAL ended a connection to a shard, not the client's.
        output.error(error.isFatal() ? error.withSeverity("ERROR") : error);
        await(session.endings().fail(error), done -> {});
    }
}
