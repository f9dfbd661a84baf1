package dev.drover.router.backend;

import dev.drover.planner.SqlError;
import dev.drover.router.backend.ReplyQueue.Kind;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Frames;
import dev.drover.router.wire.FromClient;
import dev.drover.router.wire.Parameters;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.nio.charset.Charset;
import org.jspecify.annotations.Nullable;

/** The half of a {@link Backend} that writes messages, each with the reply that is to get its answer. */
abstract class Sender extends ChannelInboundHandlerAdapter {
    private static final int[] NO_TYPES = {};
    private static final Object ANY_CONTEXT = "";

    private final StatementCache statements = new StatementCache();
    private @Nullable Runnable preface;

    abstract Charset charset();

    /** Where the next message goes. */
    abstract ByteBuf buffer();

    abstract void expect(Kind kind, Reply reply);

    /** Has messages written just before the next statement's, so that an error in them skips it too. */
    public void prefaceNext(@Nullable Runnable messages) {
        preface = messages;
    }

    boolean hasPreface() {
        return preface != null;
    }

    private ByteBuf nextMessage() {
        Runnable messages = preface;
        if (messages != null) {
            preface = null;
            messages.run();
        }
        return buffer();
    }

    public void query(String sql, Reply reply) {
        Frames.writeText(nextMessage(), FromClient.QUERY, sql, charset());
        expect(Kind.QUERY, reply);
    }

    /** Runs a statement in the same batch as the next, which is skipped if this one fails. */
    public void runAhead(String sql, boolean keepPrepared, Reply reply) {
        String statement = "";
        if (keepPrepared) {
            statement = prepare(sql, NO_TYPES, ANY_CONTEXT, Reply.SWALLOW);
        } else {
            parse(sql, NO_TYPES, Reply.SWALLOW);
        }
        bind("", statement, Parameters.NONE, Formats.TEXT, Reply.SWALLOW);
        execute("", 0, reply);
    }

    public void functionCall(byte[] frame, Reply reply) {
        nextMessage().writeBytes(frame);
        expect(Kind.QUERY, reply);
    }

    /** Parses the unnamed statement. */
    public void parse(String sql, int[] types, Reply reply) {
        parse("", sql, types, reply);
    }

    /**
     * Makes sure that the statement is prepared here, and returns its name. {@code context} is whatever else its
     * meaning depends on. The reply hears ParseComplete only if it wasn't prepared yet.
     */
    public String prepare(String sql, int[] types, Object context, Reply reply) {
        StatementCache.Key key = new StatementCache.Key(sql, types, context);
        String known = statements.find(key);
        if (known != null) {
            return known;
        }
        String name = statements.add(key);
        for (String old = statements.evict(); old != null; old = statements.evict()) {
            closeStatement(old);
        }
        parse(name, sql, types, new Reply() {
            @Override
            public void accept(byte type, ByteBuf frame) {
                reply.accept(type, frame);
            }

            // The Bind that follows fails with the same error, which is how the caller hears of it.
            @Override
            public void fail(SqlError error) {
                statements.remove(key);
            }
        });
        return name;
    }

    /** Drops a prepared statement that the shard no longer accepts. */
    public void forget(String sql, int[] types, Object context) {
        closeStatement(statements.remove(new StatementCache.Key(sql, types, context)));
    }

    /** Notes that the shard has dropped all prepared statements. */
    public void forgetAll() {
        statements.clear();
    }

    public void closeStatement(@Nullable String name) {
        if (name != null) {
            target(FromClient.CLOSE, FromClient.STATEMENT, name, Reply.SWALLOW);
        }
    }

    public void parse(String name, String sql, int[] types, Reply reply) {
        FromClient.writeParse(nextMessage(), name, sql, types, charset());
        expect(Kind.EXTENDED, reply);
    }

    public void bind(String portal, String statement, Parameters parameters, Formats resultFormats, Reply reply) {
        FromClient.writeBind(nextMessage(), portal, statement, parameters, resultFormats);
        expect(Kind.EXTENDED, reply);
    }

    public void describeStatement(String name, Reply reply) {
        target(FromClient.DESCRIBE, FromClient.STATEMENT, name, reply);
    }

    public void describePortal(String name, Reply reply) {
        target(FromClient.DESCRIBE, FromClient.PORTAL, name, reply);
    }

    public void closePortal(String name) {
        target(FromClient.CLOSE, FromClient.PORTAL, name, Reply.SWALLOW);
    }

    private void target(byte type, byte target, String name, Reply reply) {
        FromClient.writeAbout(nextMessage(), type, target, name, charset());
        expect(Kind.EXTENDED, reply);
    }

    public void execute(String portal, int maxRows, Reply reply) {
        FromClient.writeExecute(nextMessage(), portal, maxRows);
        expect(Kind.EXTENDED, reply);
    }

    public void sync(Reply reply) {
        Frames.writeEmpty(buffer(), FromClient.SYNC);
        expect(Kind.SYNC, reply);
    }

    /** Sends the readable bytes as one CopyData, and leaves their indexes alone. */
    public void copyData(ByteBuf data) {
        FromClient.writeCopyData(buffer(), data);
    }

    public void copyDone() {
        Frames.writeEmpty(buffer(), FromClient.COPY_DONE);
    }

    /** Ends a COPY FROM with an error. A shard that isn't copying ignores it. */
    public void copyFail(String reason) {
        Frames.writeText(buffer(), FromClient.COPY_FAIL, reason, charset());
    }
}
