package dev.drover.router.copy;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import io.netty.buffer.ByteBuf;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.util.Arrays;
import java.util.List;

/** Writes the values of a DataRow, which are in text format, as a line of COPY's text or CSV. */
final class RowWriter {
    private static final String ESCAPE_LETTERS = "btnvfr";
    private static final byte[] END_MARKER = {'\\', '.'};

    private final Charset from;
    private final Charset to;
    private final boolean csv;
    private final byte delimiter;
    private final byte quote;
    private final byte escape;
    private final byte[] nullMarker;
    private final boolean[] alwaysQuoted;
    private final boolean[] special = new boolean[256];
    private byte[] value = new byte[256];
    private int length;

    RowWriter(CopyOptions options, List<String> columns) {
        from = options.clientCharset();
        to = options.encoding().wholeCharset();
        csv = options.isCsv();
        delimiter = options.delimiter();
        quote = options.quote();
        escape = options.escape();
        nullMarker = options.nullMarker();
        alwaysQuoted = new boolean[columns.size()];
        for (int i = 0; i < alwaysQuoted.length; i++) {
            alwaysQuoted[i] = options.forces("force_quote", columns.get(i));
        }
        for (byte each : csv ? new byte[] {quote, '\n', '\r'} : new byte[] {'\\', '\b', '\t', '\n', 0x0b, '\f', '\r'}) {
            special[each] = true;
        }
        special[delimiter] = true;
    }

    /** @param row the DataRow's body */
    void write(ByteBuf row, ByteBuf out) {
        int columns = row.readUnsignedShort();
        for (int column = 0; column < columns; column++) {
            if (column > 0) {
                out.writeByte(delimiter);
            }
            if (!read(row)) {
                out.writeBytes(nullMarker);
            } else if (!csv) {
                writeEscaped(out);
            } else if (alwaysQuoted[column] || needsQuotes()) {
                writeQuoted(out);
            } else {
                out.writeBytes(value, 0, length);
            }
        }
        out.writeByte('\n');
    }

    private boolean read(ByteBuf row) {
        length = row.readInt();
        if (length < 0) {
            return false;
        }
        reserve();
        row.readBytes(value, 0, length);
        if (!from.equals(to)) {
            convert();
        }
        return true;
    }

    private void reserve() {
        if (length > value.length) {
            value = new byte[length];
        }
    }

    private void convert() {
        try {
            ByteBuffer converted = to.newEncoder().encode(from.decode(ByteBuffer.wrap(value, 0, length)));
            length = converted.remaining();
            reserve();
            converted.get(value, 0, length);
        } catch (CharacterCodingException e) {
            throw SqlError.of(
                    SqlState.UNTRANSLATABLE_CHARACTER, "a character has no equivalent in encoding \"" + to + "\"");
        }
    }

    private int nextSpecial(int start) {
        int at = start;
        while (at < length && !special[value[at] & 0xff]) {
            at++;
        }
        return at;
    }

    private void writeEscaped(ByteBuf out) {
        int start = 0;
        for (int at = nextSpecial(0); at < length; at = nextSpecial(start)) {
            byte each = value[at];
            out.writeBytes(value, start, at - start).writeByte('\\');
            out.writeByte(each >= '\b' && each <= '\r' ? ESCAPE_LETTERS.charAt(each - '\b') : each);
            start = at + 1;
        }
        out.writeBytes(value, start, length - start);
    }

    private boolean needsQuotes() {
        return nextSpecial(0) < length || is(nullMarker) || (alwaysQuoted.length == 1 && is(END_MARKER));
    }

    private boolean is(byte[] marker) {
        return Arrays.equals(value, 0, length, marker, 0, marker.length);
    }

    private void writeQuoted(ByteBuf out) {
        out.writeByte(quote);
        int start = 0;
        for (int at = 0; at < length; at++) {
            if (value[at] == quote || value[at] == escape) {
                out.writeBytes(value, start, at - start).writeByte(escape);
                start = at;
            }
        }
        out.writeBytes(value, start, length - start).writeByte(quote);
    }
}
