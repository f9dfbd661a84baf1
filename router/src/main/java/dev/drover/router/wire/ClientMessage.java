package dev.drover.router.wire;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.nio.charset.StandardCharsets;
import org.jspecify.annotations.Nullable;

/** A message from a client that has logged in. SQL stays bytes until its turn, when its encoding is known. */
public sealed interface ClientMessage {

    record Query(byte[] sql) implements ClientMessage {}

    record Parse(String name, byte[] sql, int[] parameterTypes) implements ClientMessage {}

    record Bind(String portal, String statement, Formats formats, byte[] @Nullable [] values, Formats resultFormats)
            implements ClientMessage {}

    record Describe(boolean isPortal, String name) implements ClientMessage {}

    record Execute(String portal, int maxRows) implements ClientMessage {}

    record Close(boolean isPortal, String name) implements ClientMessage {}

    /** The fast-path call that large objects use. Its frame is forwarded whole. */
    record FunctionCall(byte[] frame) implements ClientMessage {}

    /** Holds the data, which whoever takes the message must release. */
    record CopyData(ByteBuf data) implements ClientMessage {}

    record CopyFail(String reason) implements ClientMessage {}

    record Scope(ScopeMessage scope) implements ClientMessage {}

    /** A frame whose body makes no sense. The error is raised in the message's turn. */
    record Malformed(byte type, SqlError error) implements ClientMessage {}

    enum Signal implements ClientMessage {
        SYNC,
        FLUSH,
        COPY_DONE,
        TERMINATE
    }

    /** Whether a client may send a message of this type. After any other, the stream can't be trusted. */
    static boolean isKnownType(int type) {
        return "QPBDECFdcfSHXk".indexOf(type) >= 0;
    }

    /** Decodes a frame of a known type, and moves its reader's index. */
    static ClientMessage read(ByteBuf frame) {
        byte type = frame.getByte(frame.readerIndex());
        try {
            ClientMessage message = readBody(type, frame.skipBytes(Frames.HEADER_BYTES));
            if (frame.isReadable()) {
                throw SqlError.of(SqlState.PROTOCOL_VIOLATION, "invalid message format");
            }
            return message;
        } catch (IndexOutOfBoundsException e) {
            return new Malformed(type, SqlError.of(SqlState.PROTOCOL_VIOLATION, "insufficient data left in message"));
        } catch (SqlError e) {
            return new Malformed(type, e);
        }
    }

    private static ClientMessage readBody(byte type, ByteBuf in) {
        return switch (type) {
            case FromClient.QUERY -> new Query(readBytes(in));
            case FromClient.PARSE -> new Parse(readName(in), readBytes(in), Frames.readTypes(in));
            case FromClient.BIND ->
                new Bind(readName(in), readName(in), Formats.read(in), Frames.readValues(in), Formats.read(in));
            case FromClient.DESCRIBE -> new Describe(readIsPortal(in), readName(in));
            case FromClient.EXECUTE -> new Execute(readName(in), Math.max(0, in.readInt()));
            case FromClient.CLOSE -> new Close(readIsPortal(in), readName(in));
            case FromClient.FUNCTION_CALL -> {
                byte[] frame = new byte[Frames.HEADER_BYTES + in.readableBytes()];
                in.readerIndex(in.readerIndex() - Frames.HEADER_BYTES).readBytes(frame);
                yield new FunctionCall(frame);
            }
            case FromClient.COPY_DATA ->
                new CopyData(in.isReadable() ? in.readRetainedSlice(in.readableBytes()) : Unpooled.EMPTY_BUFFER);
            case ScopeMessage.TYPE -> new Scope(ScopeMessage.read(in));
            case FromClient.COPY_FAIL -> new CopyFail(readName(in));
            case FromClient.COPY_DONE -> Signal.COPY_DONE;
            case FromClient.SYNC -> Signal.SYNC;
            case FromClient.FLUSH -> Signal.FLUSH;
            case FromClient.TERMINATE -> Signal.TERMINATE;
            default -> throw new IllegalArgumentException("unknown message type " + type);
        };
    }

    private static String readName(ByteBuf in) {
        return Frames.readString(in, StandardCharsets.UTF_8);
    }

    private static byte[] readBytes(ByteBuf in) {
        byte[] bytes = new byte[Frames.stringLength(in)];
        in.readBytes(bytes).skipBytes(1);
        return bytes;
    }

    private static boolean readIsPortal(ByteBuf in) {
        byte target = in.readByte();
        if (target != FromClient.PORTAL && target != FromClient.STATEMENT) {
            throw SqlError.of(SqlState.PROTOCOL_VIOLATION, "invalid message subtype " + target);
        }
        return target == FromClient.PORTAL;
    }
}
