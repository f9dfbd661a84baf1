package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.router.backend.Backend;
import dev.drover.router.exec.CopyFormat;
import dev.drover.router.exec.RowSink;
import dev.drover.router.shadow.RowDigest;
import dev.drover.router.wire.Column;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Frames;
import dev.drover.router.wire.FromServer;
import dev.drover.router.wire.Outbox;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.socket.DuplexChannel;
import io.netty.handler.ssl.SslHandler;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Writes messages to a client. As a sink it forwards any frames as they are. */
final class ClientOutput implements RowSink {
    private static final int LAST_WORDS_SECONDS = 5;

    private final Channel channel;
    private final Outbox out;
    private final Supplier<Charset> charset;
    private final List<Runnable> whenDrained = new ArrayList<>(0);
    private long rowsSent;
    private long bytesSent;
    private @Nullable RowDigest digest;

    ClientOutput(Channel channel, Supplier<Charset> charset) {
        this.channel = channel;
        this.out = new Outbox(channel, () -> {});
        this.charset = charset;
    }

    @Override
    public void accept(ByteBuf frames) {
        rowsSent += frames.isReadable() && frames.getByte(frames.readerIndex()) == FromServer.DATA_ROW ? 1 : 0;
        bytesSent += frames.readableBytes();
        if (digest != null) {
            digest.accept(frames);
        }
        Frames.copy(out.buffer(), frames);
    }

    void digestInto(@Nullable RowDigest rows) {
        digest = rows;
    }

    /** Rows that were passed on one by one, since the client logged in. */
    long rowsSent() {
        return rowsSent;
    }

    long bytesSent() {
        return bytesSent;
    }

    /** Passes a shard's frame on, and reads no more from that shard while the client is behind. */
    void relay(Backend from, ByteBuf frame) {
        accept(frame);
        if (isFull()) {
            from.pause();
            whenDrained(from::resume);
        }
    }

    @Override
    public boolean isFull() {
        return out.isFull() && channel.isActive();
    }

    @Override
    public void whenDrained(Runnable action) {
        if (isFull()) {
            whenDrained.add(action);
        } else {
            channel.eventLoop().execute(action);
        }
    }

    /** Called when the channel becomes writable, or closes. */
    void drained() {
        whenDrained.forEach(channel.eventLoop()::execute);
        whenDrained.clear();
    }

    void empty(byte type) {
        Frames.writeEmpty(out.buffer(), type);
    }

    void commandComplete(String tag) {
        Frames.writeText(out.buffer(), FromServer.COMMAND_COMPLETE, tag, charset.get());
    }

    void readyForQuery(char transactionStatus) {
        out.buffer().writeByte(FromServer.READY_FOR_QUERY).writeInt(5).writeByte(transactionStatus);
    }

    void error(SqlError error) {
        Frames.writeError(out.buffer(), FromServer.ERROR, error, charset.get());
    }

    void notice(SqlError notice) {
        Frames.writeError(out.buffer(), FromServer.NOTICE, notice, charset.get());
    }

    /** A RowDescription, or NoData. */
    void columns(@Nullable List<Column> columns, Formats formats) {
        if (columns == null) {
            empty(FromServer.NO_DATA);
        } else {
            Column.writeAll(out.buffer(), columns, formats, charset.get());
        }
    }

    void parameterTypes(int[] types) {
        ByteBuf buffer = out.buffer();
        int mark = Frames.begin(buffer, FromServer.PARAMETER_DESCRIPTION);
        Frames.writeTypes(buffer, types);
        Frames.end(buffer, mark);
    }

    void parameterStatus(String name, String value) {
        ByteBuf buffer = out.buffer();
        int mark = Frames.begin(buffer, FromServer.PARAMETER_STATUS);
        Frames.writeString(buffer, name, charset.get());
        Frames.writeString(buffer, value, charset.get());
        Frames.end(buffer, mark);
    }

    void backendKey(int processId, byte[] key) {
        ByteBuf buffer = out.buffer();
        int mark = Frames.begin(buffer, FromServer.BACKEND_KEY_DATA);
        buffer.writeInt(processId).writeBytes(key);
        Frames.end(buffer, mark);
    }

    /** A CopyInResponse or a CopyOutResponse. */
    void copyResponse(byte type, CopyFormat format) {
        ByteBuf buffer = out.buffer();
        int mark = Frames.begin(buffer, type);
        buffer.writeBoolean(format.binary()).writeShort(format.columns());
        for (int i = 0; i < format.columns(); i++) {
            buffer.writeShort(format.binary() ? 1 : 0);
        }
        Frames.end(buffer, mark);
    }

    /** Closes the connection once the client has been sent what is pending, or has had its time to read it. */
    void close(@Nullable SqlError reason) {
        if (reason != null) {
            error(reason.withSeverity("FATAL"));
        }
        out.flush();
        channel.writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(sent -> {
            if (reason != null && sent.isSuccess() && channel instanceof DuplexChannel socket) {
                endOutput(socket);
            } else {
                channel.close();
            }
        });
        if (channel.isActive()) {
            channel.eventLoop().schedule(() -> channel.close(), LAST_WORDS_SECONDS, TimeUnit.SECONDS);
        }
    }

    /** Closing a socket with unread input resets it, and a client that is still sending would never learn why. */
    private static void endOutput(DuplexChannel socket) {
        SslHandler tls = socket.pipeline().get(SslHandler.class);
        if (tls == null) {
            socket.shutdownOutput();
        } else {
            tls.closeOutbound().addListener(said -> socket.shutdownOutput());
        }
    }
}
