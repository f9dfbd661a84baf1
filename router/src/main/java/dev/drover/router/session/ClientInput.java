package dev.drover.router.session;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.sql.Weight;
import dev.drover.router.session.MessageRoom.Turn;
import dev.drover.router.wire.ClientMessage;
import dev.drover.router.wire.ClientMessage.Malformed;
import dev.drover.router.wire.ClientMessage.Parse;
import dev.drover.router.wire.ClientMessage.Query;
import dev.drover.router.wire.FrameReader;
import dev.drover.router.wire.FromClient;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The messages that a client has sent and the session has yet to take. They are decoded as they are asked for, and
 * reading stops while the session is behind.
 */
final class ClientInput {
    /** Reading goes on this far ahead of a busy session, which is how a client's going away is noticed. */
    private static final int READ_AHEAD_BYTES = 256 << 10;

    private static final int LARGE_BYTES = 16 << 10;
    /** COPY data is passed on at once, and drivers send it in pieces of up to this size. */
    private static final int LARGE_COPY_DATA_BYTES = 256 << 10;

    private static final int BYTES_PER_VALUE_BYTE = 4;
    /** What a statement under way holds whatever its size. */
    private static final int BYTES_PER_RUN = 1024;

    private final Channel channel;
    private final FrameReader frames;
    private final List<ClientMessage> decoded = new ArrayList<>(6);
    private final MessageRoom room;
    private final Room.Share readAhead = Room.READ_AHEAD.newShare();
    private final BooleanSupplier standardStrings;
    /** Of the next message, once its tokens have been counted. */
    private int knownWeight;

    /** It is due once its message has gone by. libpq would wait for ever if the answer came while it was still sending. */
    private @Nullable Malformed refusal;

    private int bytesSinceStarved;
    private boolean paused;
    private boolean released;

    ClientInput(Channel channel, int maxMessageBytes, MessageRoom room, BooleanSupplier standardStrings) {
        this.channel = channel;
        this.room = room;
        this.standardStrings = standardStrings;
        this.frames = new FrameReader(maxMessageBytes);
    }

    void append(ByteBuf bytes) {
        if (released) {
            bytes.release();
            return;
        }
        room.fed();
        bytesSinceStarved += bytes.readableBytes();
        frames.append(bytes);
        // The buffer may have twice the size of its contents.
        if (bytesSinceStarved > LARGE_BYTES
                && (bytesSinceStarved > READ_AHEAD_BYTES || !readAhead.tryResize(2L * bytesSinceStarved))) {
            paused = true;
            channel.config().setAutoRead(false);
        }
    }

    /**
     * The message so many places ahead, or null if it hasn't arrived. In place of one that has to wait for room, those
     * before it see a Flush, so that they run and give theirs back.
     *
     * @throws SqlError if the stream can't be read any further
     */
    @Nullable
    ClientMessage peek(int ahead) {
        while (decoded.size() <= ahead) {
            if (refusal != null && !frames.isDiscarding()) {
                decoded.add(refusal);
                refusal = null;
                continue;
            }
            int type = frames.nextType();
            if (type >= 0 && !ClientMessage.isKnownType(type)) {
                throw SqlError.of(SqlState.PROTOCOL_VIOLATION, "invalid frontend message type " + type);
            }
            int length = frames.nextLength();
            boolean isLarge = length > (type == FromClient.COPY_DATA ? LARGE_COPY_DATA_BYTES : LARGE_BYTES);
            int estimate = isLarge || length < 0 ? 0 : estimate(type, length);
            Turn turn = isLarge
                    ? room.admitBytes(length, decoded.isEmpty())
                    : estimate == 0 ? Turn.GO : room.admitSmall(estimate, decoded.isEmpty());
            if (turn == Turn.WAIT) {
                return heldBack();
            }
            if (turn == Turn.REFUSED) {
                frames.discardNext();
                room.passed();
                refusal = new Malformed((byte) type, Room.full("a message of " + length + " bytes"));
                continue;
            }
            ByteBuf frame = frames.next();
            if (frame == null) {
                readOn();
                return null;
            }
            if (!isLarge) {
                if (estimate > 0) {
                    room.passedSmall(estimate);
                }
                decoded.add(ClientMessage.read(frame));
            } else if (type == FromClient.COPY_DATA) {
                pass(ClientMessage.read(frame));
            } else if (!takeLarge((byte) type, frame, length)) {
                frames.unread(length + 1);
                return heldBack();
            }
        }
        return decoded.get(ahead);
    }

    /** The heap that a small message takes until it has run. Only those that bring a statement or its values count. */
    private static int estimate(int type, int length) {
        return switch (type) {
            case FromClient.QUERY, FromClient.PARSE -> BYTES_PER_RUN + Namespace.BYTES_PER_SHAPE_CHAR * length;
            case FromClient.BIND, FromClient.FUNCTION_CALL -> BYTES_PER_RUN + BYTES_PER_VALUE_BYTE * length;
            default -> 0;
        };
    }

    private void readOn() {
        bytesSinceStarved = 0;
        readAhead.release();
        if (paused) {
            paused = false;
            channel.config().setAutoRead(true);
        }
    }

    private @Nullable ClientMessage heldBack() {
        return decoded.isEmpty() ? null : ClientMessage.Signal.FLUSH;
    }

    /**
     * Takes a large message that has arrived, or returns false if it must wait. It then stays off the heap, where another's
     * plan may need all the room.
     */
    private boolean takeLarge(byte type, ByteBuf frame, int length) {
        Turn turn = room.admitWeight(Math.max(knownWeight, Weight.ofValues(length)), decoded.isEmpty());
        if (turn == Turn.WAIT) {
            return false;
        } else if (turn == Turn.REFUSED) {
            pass(new Malformed(type, Room.full("a statement of this size")));
            return true;
        }
        ClientMessage message = ClientMessage.read(frame);
        byte[] sql = message instanceof Query query ? query.sql() : message instanceof Parse parse ? parse.sql() : null;
        if (sql != null && knownWeight == 0) {
            try {
                // Bytes beyond ASCII are letters to the lexer in any encoding.
                knownWeight = Weight.ofSql(new String(sql, ISO_8859_1), standardStrings.getAsBoolean());
            } catch (SqlError tooLong) {
                pass(new Malformed(type, tooLong));
                return true;
            }
            if (room.reweigh(Math.max(knownWeight, Weight.ofValues(length)), decoded.isEmpty()) != Turn.GO) {
                return false;
            }
        }
        pass(message);
        return true;
    }

    private void pass(ClientMessage message) {
        room.passed();
        knownWeight = 0;
        decoded.add(message);
    }

    /** Says that every message taken so far has run. */
    void settle() {
        if (decoded.isEmpty()) {
            room.settle();
        }
    }

    /** Says that the session can do nothing until the client sends more. */
    void starved() {
        room.starved();
    }

    /** Takes messages that {@link #peek} has shown. */
    void skip(int count) {
        for (int i = 0; i < count; i++) {
            if (decoded.removeFirst() instanceof ClientMessage.CopyData copy) {
                copy.data().release();
            }
        }
    }

    void release() {
        released = true;
        skip(decoded.size());
        frames.release();
        readOn();
        room.release();
    }
}
