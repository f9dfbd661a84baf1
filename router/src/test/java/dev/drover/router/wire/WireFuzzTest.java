package dev.drover.router.wire;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.junit.FuzzTest;
import dev.drover.planner.SqlError;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.provider.MethodSource;

/** What a client sends after login is read alike however it is cut into packets, and every buffer is let go. */
class WireFuzzTest {
    private static final int MAX_FRAME_BYTES = 1000;

    static Stream<byte[]> seeds() {
        ByteBuf out = Unpooled.buffer();
        out.writeBytes(new ScopeMessage("orders", "42").frame());
        Frames.writeText(out, FromClient.QUERY, "SELECT 'é'", UTF_8);
        FromClient.writeParse(out, "s", "SELECT $1, $2", new int[] {23, 0}, UTF_8);
        Parameters parameters = Parameters.NONE.plus(23, true, new byte[4]).plus(0, false, null);
        FromClient.writeBind(out, "p", "s", parameters, Formats.BINARY);
        FromClient.writeAbout(out, FromClient.DESCRIBE, FromClient.PORTAL, "p", UTF_8);
        FromClient.writeExecute(out, "p", 10);
        FromClient.writeCopyData(out, Unpooled.wrappedBuffer(new byte[] {'1', '\n'}));
        Frames.writeEmpty(out, FromClient.SYNC);
        return Stream.of(ByteBufUtil.getBytes(out));
    }

    @MethodSource("seeds")
    @FuzzTest
    void fuzz(byte[] input) {
        assertThat(read(input, 1 + input.length % 13)).isEqualTo(read(input, input.length));
    }

    private static List<String> read(byte[] input, int packetBytes) {
        FrameReader reader = new FrameReader(MAX_FRAME_BYTES);
        List<ByteBuf> packets = new ArrayList<>();
        List<ClientMessage> messages = new ArrayList<>();
        try {
            for (int at = 0; at < input.length; at += packetBytes) {
                packets.add(Unpooled.wrappedBuffer(
                        Arrays.copyOfRange(input, at, Math.min(input.length, at + packetBytes))));
                reader.append(packets.getLast());
                for (ByteBuf frame = reader.next(); frame != null; frame = reader.next()) {
                    if (ClientMessage.isKnownType(frame.getByte(frame.readerIndex()))) {
                        messages.add(ClientMessage.read(frame));
                    }
                }
            }
        } catch (SqlError last) {
            messages.add(new ClientMessage.Malformed((byte) 0, last));
        }
        reader.release();
        // Only now, as a session takes its messages later than they arrive.
        List<String> texts = messages.stream().map(WireFuzzTest::take).toList();
        assertThat(packets).allMatch(packet -> packet.refCnt() == 0);
        return texts;
    }

    private static String take(ClientMessage message) {
        return switch (message) {
            case ClientMessage.Query query -> Arrays.toString(query.sql());
            case ClientMessage.Parse parse ->
                Arrays.deepToString(new Object[] {parse.name(), parse.sql(), parse.parameterTypes()});
            case ClientMessage.Bind bind ->
                Arrays.deepToString(new Object[] {bind.portal(), bind.statement(), bind.values()});
            case ClientMessage.FunctionCall call -> Arrays.toString(call.frame());
            case ClientMessage.CopyData copy -> {
                String data = ByteBufUtil.hexDump(copy.data());
                copy.data().release();
                yield data;
            }
            default -> message.toString();
        };
    }
}
