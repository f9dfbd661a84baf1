package dev.drover.router.backend;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.router.backend.ReplyQueue.Kind;
import dev.drover.router.failover.Server;
import dev.drover.router.wire.ClientEncoding;
import dev.drover.router.wire.FrameReader;
import dev.drover.router.wire.Frames;
import dev.drover.router.wire.FromClient;
import dev.drover.router.wire.FromServer;
import dev.drover.router.wire.Outbox;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.EventLoop;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One logged-in connection to a shard. Messages written in one turn of the loop go out together, and extended ones are
 * always followed by a Sync, so a transaction that spans turns needs an explicit BEGIN.
 */
public final class Backend extends Sender {
    private static final Logger LOG = LoggerFactory.getLogger(Backend.class);
    private static final int MAX_FRAME_BYTES = 1 << 30;
    private static final String ABANDONED = "the statement was abandoned";
    private static final String VIOLATIONS = "23";

    /** Hears what a connection says unasked, for as long as it is lent out. */
    public interface Listener {
        void notification(Backend from, ByteBuf frame);

        void lost(Backend backend, SqlError cause);
    }

    private final SqlError abandoned = SqlError.of(SqlState.QUERY_CANCELED, ABANDONED);
    private final Shard shard;
    private final Channel channel;
    private final int pid;
    private final Cancels cancels;
    private final Outbox out;
    private final FrameReader in = new FrameReader(MAX_FRAME_BYTES);
    private final ReplyQueue replies = new ReplyQueue();
    private final List<Runnable> whenQuiet = new ArrayList<>(2);
    private final List<Runnable> whenWritable = new ArrayList<>(0);

    private Map<String, String> reported;
    private Charset charset = StandardCharsets.UTF_8;
    private byte transactionStatus = 'I';
    private boolean charsetIsAssumed;
    private boolean unsynced;
    private boolean paused;
    private boolean owesEntries;
    private boolean hidesValues;
    private boolean reading;
    private long portalsMade;
    private @Nullable SqlError lostWith;
    private @Nullable Listener listener;
    /** The primary that it was found to lead to; null for a replica's, and until it has been asked. */
    @Nullable
    Server server;

    Backend(
            Shard shard,
            Channel channel,
            int pid,
            Map<String, String> reported,
            Supplier<CompletableFuture<?>> sendCancel) {
        this.shard = shard;
        this.channel = channel;
        this.pid = pid;
        this.reported = Map.copyOf(reported);
        this.cancels = new Cancels(this, sendCancel);
        this.out = new Outbox(channel, this::syncIfNeeded);
    }

    public Shard shard() {
        return shard;
    }

    public int pid() {
        return pid;
    }

    public EventLoop loop() {
        return channel.eventLoop();
    }

    @Override
    public Charset charset() {
        return charset;
    }

    /** The parameters that the shard has reported. A change gives a new map. */
    public Map<String, String> reported() {
        return reported;
    }

    public boolean isOpen() {
        return lostWith == null;
    }

    public boolean inTransaction() {
        return transactionStatus != 'I';
    }

    /** Whether every message has been answered and no cancel can still strike. */
    public boolean isQuiet() {
        return replies.isEmpty() && !unsynced && !cancels.areUnderWay();
    }

    public void listen(@Nullable Listener next) {
        listener = next;
    }

    /** For a change of client_encoding that is on its way, and that the shard has yet to report. */
    public void assumeCharset(Charset next) {
        charsetIsAssumed = true;
        charset = next;
    }

    /** Whether the next message would follow extended ones with no Sync between. */
    public boolean isInBatch() {
        return unsynced || hasPreface();
    }

    private void syncIfNeeded() {
        if (unsynced) {
            sync(Reply.SWALLOW);
        }
    }

    @Override
    ByteBuf buffer() {
        return out.buffer();
    }

    @Override
    void expect(Kind kind, Reply reply) {
        // A Query ends a batch as Sync does, and a Sync behind it would be lost if it started a COPY.
        unsynced = kind == Kind.EXTENDED;
        if (replies.isEmpty()) {
            // The last abandoned reply's own callback may be what starts new work.
            cancels.desist();
        }
        replies.expect(kind, reply);
        SqlError cause = lostWith;
        if (cause != null) {
            unsynced = false;
            loop().execute(() -> replies.failAll(cause));
        }
    }

    /** Whether the shard has said that its transaction has entries of global indexes to hand over. */
    public boolean owesEntries() {
        return owesEntries;
    }

    public void forgetOwedEntries() {
        owesEntries = false;
    }

    /** A name for a portal that no other on this connection has. */
    public String newPortalName() {
        return "drover_" + ++portalsMade;
    }

    // Flow control

    /** Whether the shard is behind in reading what it was sent. */
    public boolean isFull() {
        return isOpen() && out.isFull();
    }

    public void whenDrained(Runnable action) {
        if (isFull()) {
            whenWritable.add(action);
        } else {
            loop().execute(action);
        }
    }

    /** Stops passing frames on, and reading from the shard, until {@link #resume}. */
    public void pause() {
        paused = true;
        channel.config().setAutoRead(false);
    }

    public void resume() {
        if (paused) {
            paused = false;
            channel.config().setAutoRead(true);
            readFrames();
        }
    }

    /** Runs the action once the connection {@link #isQuiet} or is lost: at once if it is so now. */
    public void whenQuiet(Runnable action) {
        if (isQuiet() || !isOpen()) {
            action.run();
        } else {
            whenQuiet.add(action);
        }
    }

    // Cancelling

    /** Asks the shard to cancel what it is running. Its answer, which may be success, arrives as usual. */
    public CompletableFuture<?> cancel() {
        if (!isOpen() || replies.isEmpty()) {
            return CompletableFuture.completedFuture(this);
        }
        return cancels.sendOne();
    }

    /** Stops whatever is under way and drops its rows. A shard that won't stop within ten seconds is disconnected. */
    public void abandonWork() {
        if (cancels.areInsistent() || !isOpen() || replies.isEmpty()) {
            return;
        }
        cancels.insist();
        copyFail(ABANDONED);
        loop().execute(this::resume);
    }

    public void close() {
        if (channel.isActive()) {
            Frames.writeEmpty(out.buffer(), FromClient.TERMINATE);
            out.flush();
        }
        lose(connectionLost("closed by the router"));
    }

    /** Closes it, and tells whoever is using it why. */
    void cutOff(String reason) {
        lose(connectionLost(reason));
    }

    // Receiving

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        in.append((ByteBuf) message);
        readFrames();
    }

    private void readFrames() {
        if (reading) {
            return;
        }
        reading = true;
        try {
            ByteBuf frame;
            while (!paused && isOpen() && (frame = in.next()) != null) {
                dispatch(frame.getByte(frame.readerIndex()), frame);
            }
        } catch (RuntimeException | OutOfMemoryError e) {
            exceptionCaught(null, e);
        } finally {
            reading = false;
            if (!isOpen()) {
                in.release();
            }
        }
    }

    private void dispatch(byte type, ByteBuf frame) {
        switch (type) {
            case FromServer.DATA_ROW, FromServer.COPY_DATA -> {
                if (cancels.areInsistent()) {
                    replies.spoil(abandoned);
                } else {
                    replies.accept(type, frame);
                }
            }
            case FromServer.READY_FOR_QUERY -> {
                transactionStatus = frame.getByte(frame.readerIndex() + Frames.HEADER_BYTES);
                owesEntries &= inTransaction();
                hidesValues &= inTransaction();
                replies.accept(type, frame);
                if (charsetIsAssumed && replies.isEmpty()) {
                    // A change that an error has undone is never reported.
                    charsetIsAssumed = false;
                    charset = ClientEncoding.charset(reported.getOrDefault("client_encoding", "UTF8"));
                }
                runQuietActions();
            }
            case FromServer.ERROR -> error(Frames.readError(frame, charset));
            case FromServer.PARAMETER_STATUS -> report(Frames.body(frame));
            case FromServer.NOTIFICATION -> {
                if (listener != null) {
                    listener.notification(this, frame);
                }
            }
            case FromServer.NOTICE -> {
                SqlError notice = Frames.readError(frame, charset);
                if (notice.is(SqlState.ENTRIES_OWED)) {
                    owesEntries = true;
                    replies.owesEntries();
                } else if (notice.is(SqlState.VALUES_HIDDEN)) {
                    hidesValues = true;
                } else if (!replies.isEmpty()) {
                    replies.accept(type, frame);
                }
            }
            default -> replies.accept(type, frame);
        }
    }

    private void error(SqlError error) {
        if (error.isFatal() || replies.isEmpty()) {
            lose(error.withSeverity("FATAL").with(SqlError.CONTEXT, "connection to shard \"" + shard.name() + "\""));
        } else {
            boolean tells = hidesValues && error.code().startsWith(VIOLATIONS);
            replies.error(tells ? error.with(SqlError.DETAIL, null) : error, () -> sync(Reply.SWALLOW));
        }
    }

    private void report(ByteBuf body) {
        String name = Frames.readString(body, charset);
        String value = Frames.readString(body, charset);
        Map<String, String> changed = new HashMap<>(reported);
        changed.put(name, value);
        reported = Map.copyOf(changed);
        if (name.equals("client_encoding")) {
            try {
                charset = ClientEncoding.charset(value);
            } catch (SqlError unsupported) {
                lose(unsupported.withSeverity("FATAL"));
            }
        }
    }

    void runQuietActions() {
        if (replies.isEmpty()) {
            cancels.desist();
        }
        while (!whenQuiet.isEmpty() && (isQuiet() || !isOpen())) {
            whenQuiet.removeFirst().run();
        }
    }

    @Override
    public void channelWritabilityChanged(ChannelHandlerContext context) {
        if (channel.isWritable()) {
            runWritableActions();
        }
    }

    private void runWritableActions() {
        whenWritable.forEach(loop()::execute);
        whenWritable.clear();
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        lose(connectionLost("the shard closed it"));
    }

    @Override
    public void exceptionCaught(@Nullable ChannelHandlerContext context, Throwable cause) {
        if (isOpen() && !(cause instanceof IOException)) {
            LOG.error("Closing a connection to shard {}", shard.name(), cause);
        }
        String reason = String.valueOf(cause.getMessage());
        lose(
                cause instanceof OutOfMemoryError
                        ? SqlError.of(
                                        SqlState.OUT_OF_MEMORY,
                                        "the router has no room for a row from shard \"" + shard.name() + "\"")
                                .with(SqlError.DETAIL, reason)
                                .withSeverity("FATAL")
                        : connectionLost(reason));
    }

    private SqlError connectionLost(String reason) {
        return SqlError.of(SqlState.CONNECTION_FAILURE, "lost the connection to shard \"" + shard.name() + "\"")
                .with(SqlError.DETAIL, reason)
                .withSeverity("FATAL");
    }

    /** The cause is FATAL, which tells a lost connection from a refused statement. */
    private void lose(SqlError cause) {
        if (!isOpen()) {
            return;
        }
        lostWith = cause;
        unsynced = false;
        channel.close();
        if (!reading) {
            in.release();
        }
        Listener told = listener;
        if (told != null) {
            told.lost(this, cause);
        }
        replies.failAll(cause);
        runWritableActions();
        runQuietActions();
    }

    void whenClosed(Runnable action) {
        channel.closeFuture().addListener(closed -> loop().execute(action));
    }
}
