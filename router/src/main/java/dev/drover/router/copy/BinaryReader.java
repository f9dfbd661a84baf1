package dev.drover.router.copy;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.drover.planner.placement.Key;
import dev.drover.planner.placement.KeyType;
import dev.drover.router.wire.Frames;
import io.netty.buffer.ByteBuf;
import java.nio.charset.Charset;
import java.util.Arrays;
import java.util.List;

/**
 * The binary format: a header, then for each row a count of fields and each field after its length, then a count of
 * -1. A malformed row is passed on with whatever follows it, so that a shard says what is wrong.
 */
final class BinaryReader extends RowReader {
    static final int HEADER_BYTES = 19;

    private static final byte[] SIGNATURE = "PGCOPY\n\377\r\n\0".getBytes(ISO_8859_1);
    private static final int TRAILER = -1;
    private static final int NULL_LENGTH = -1;

    private final int fields;
    private final Charset charset;
    private int keyStart;
    private int keyLength;
    private boolean isWhole;

    BinaryReader(List<KeyField> placing, int fields, Charset charset) {
        super(placing);
        this.fields = fields;
        this.charset = charset;
    }

    @Override
    boolean header(int limit, boolean last) {
        if (limit < HEADER_BYTES) {
            return last && takeRest(limit);
        }
        int extension = intAt(HEADER_BYTES - Integer.BYTES);
        if (extension < 0 || !Arrays.equals(bytes, 0, SIGNATURE.length, SIGNATURE, 0, SIGNATURE.length)) {
            return takeRest(limit);
        }
        if (extension > limit - HEADER_BYTES) {
            return last && takeRest(limit);
        }
        end = HEADER_BYTES + extension;
        return true;
    }

    @Override
    void writeHeader(ByteBuf out) {
        write(out);
    }

    @Override
    boolean next(int limit, boolean last) {
        isWhole = false;
        int at = end + Short.BYTES;
        if (at > limit) {
            return false;
        }
        int count = bytes[end] << 8 | (bytes[end + 1] & 0xff);
        if (count == TRAILER) {
            if (at < limit) {
                throw malformed("received copy data after EOF marker");
            }
            return false;
        }
        if (count != fields) {
            throw malformed("row field count is " + count + ", expected " + fields);
        }
        for (int field = 0; field < fields; field++) {
            int length = limit - at < Integer.BYTES ? Integer.MAX_VALUE : intAt(at);
            at += Integer.BYTES;
            if (length < NULL_LENGTH || length > limit - at) {
                return (last || length < 0) && takeRest(limit);
            }
            at += Math.max(length, 0);
        }
        isWhole = true;
        start = end;
        end = at;
        return true;
    }

    private boolean takeRest(int limit) {
        start = end;
        end = limit;
        sawEndMarker = true;
        return true;
    }

    private int intAt(int at) {
        return bytes[at] << 24 | (bytes[at + 1] & 0xff) << 16 | (bytes[at + 2] & 0xff) << 8 | (bytes[at + 3] & 0xff);
    }

    @Override
    Key read(KeyField field) {
        if (field.isOmitted() || !isWhole) {
            return field.isOmitted() ? Key.DEFAULT : Key.NULL;
        }
        keyStart = start + Short.BYTES;
        keyLength = 0;
        for (int i = 0; i <= field.index(); i++) {
            keyStart += Math.max(keyLength, 0) + Integer.BYTES;
            keyLength = intAt(keyStart - Integer.BYTES);
        }
        Key key = keyLength == NULL_LENGTH
                ? Key.NULL
                : field.reader().ofBinaryFormat(bytes, keyStart, keyLength, charset);
        return key.equals(Key.UNSURE) && field.reader().type() != KeyType.TEXT ? Key.NULL : key;
    }

    @Override
    byte[] spelling() {
        return Arrays.copyOfRange(bytes, keyStart, keyStart + keyLength);
    }

    @Override
    void write(ByteBuf out, List<Filling> fillings) {
        out.writeShort(fields + fillings.size());
        fillings.forEach(filling -> Frames.writeValue(out, filling.value()));
        out.writeBytes(bytes, start + Short.BYTES, end - start - Short.BYTES);
    }
}
