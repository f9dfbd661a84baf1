package dev.drover.router.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.buffer.ByteBuf;
import java.nio.ByteBuffer;

/**
 * Drover's one addition to the protocol: the key scope of the statements that follow. It has no answer, so a driver can
 * send it along with a request. Both parts are empty where there is none.
 */
public record ScopeMessage(String keyspace, String key) {
    /** The parameter with which a router tells its clients that it takes this message. */
    public static final String ANNOUNCEMENT = "drover.key_scopes";

    public static final ScopeMessage NONE = new ScopeMessage("", "");
    static final byte TYPE = 'k';

    static ScopeMessage read(ByteBuf in) {
        return new ScopeMessage(Frames.readString(in, UTF_8), Frames.readString(in, UTF_8));
    }

    /** Whether it can go ahead of a message of this type, which it can't inside a COPY. */
    public static boolean mayPrecede(byte type) {
        return type != FromClient.COPY_DATA && type != FromClient.COPY_DONE && type != FromClient.COPY_FAIL;
    }

    public byte[] frame() {
        byte[] body = (keyspace + '\0' + key + '\0').getBytes(UTF_8);
        return ByteBuffer.allocate(Frames.HEADER_BYTES + body.length)
                .put(TYPE)
                .putInt(Integer.BYTES + body.length)
                .put(body)
                .array();
    }
}
