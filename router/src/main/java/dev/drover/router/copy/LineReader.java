package dev.drover.router.copy;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Key;
import io.netty.buffer.ByteBuf;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What the text and CSV formats share: a row is a line, and the first line's ending is the only one allowed. */
abstract sealed class LineReader extends RowReader permits TextReader, CsvReader {
    /** From 18 on, an end marker must have its line to itself, and CSV has none. */
    static final int STRICT_MARKER_VERSION = 18;

    enum Ending {
        UNKNOWN,
        LF,
        CR,
        CRLF
    }

    final CopyEncoding encoding;
    final byte delimiter;
    final byte[] nullMarker;
    final byte @Nullable [] defaultMarker;
    final boolean strictMarker;
    Ending ending = Ending.UNKNOWN;

    /** Where the row's line ending starts. */
    int contentEnd;

    /** The key's field as it was written. */
    int fieldStart;

    int fieldEnd;

    /** The key without its quotes and escapes. */
    byte[] value = new byte[64];

    int valueLength;

    private final boolean[] special = new boolean[256];
    private final boolean hasHeader;

    LineReader(List<KeyField> placing, CopyOptions options, int serverVersion, byte... specials) {
        super(placing);
        encoding = options.encoding();
        delimiter = options.delimiter();
        nullMarker = options.nullMarker();
        defaultMarker = options.defaultMarker();
        hasHeader = options.hasHeader();
        strictMarker = serverVersion >= STRICT_MARKER_VERSION;
        for (int i = 0; i < special.length; i++) {
            special[i] = i == '\n' || i == '\r' || encoding.startsPair((byte) i);
        }
        for (byte each : specials) {
            special[each & 0xff] = true;
        }
    }

    /** Reads the field at the offset into {@link #value}, and returns where it ends. */
    abstract int readField(int at);

    /** The field that was just read, which isn't the default marker. */
    abstract Key valueOf(KeyField field);

    /** Writes a value so that PostgreSQL reads it back as it is. */
    abstract void writeField(ByteBuf out, byte[] field);

    /** PostgreSQL's error for a line ending of another kind than the first. */
    abstract SqlError strayEnding(String character, String escape);

    /** The offset of the next byte that can affect where the row ends, or the limit. */
    final int skipPlain(int from, int limit) {
        byte[] data = bytes;
        boolean[] stops = special;
        for (int at = from; at < limit; at++) {
            if (stops[data[at] & 0xff]) {
                return at;
            }
        }
        return limit;
    }

    /** Ends the row at a carriage return or a newline. */
    final boolean endLine(int at, int limit, boolean last) {
        Ending found = Ending.LF;
        if (bytes[at] == '\r') {
            boolean mayBePair = ending == Ending.UNKNOWN || ending == Ending.CRLF;
            if (mayBePair && at + 1 == limit && !last) {
                return false;
            }
            found = mayBePair && at + 1 < limit && bytes[at + 1] == '\n' ? Ending.CRLF : Ending.CR;
        }
        if (ending != found && ending != Ending.UNKNOWN) {
            throw found == Ending.LF ? strayEnding("newline", "\\n") : strayEnding("carriage return", "\\r");
        }
        ending = found;
        return found(at, at + (found == Ending.CRLF ? 2 : 1));
    }

    /** Ends the data at the offset. What comes before it is a last row, unless it is empty. */
    final boolean endData(int at) {
        sawEndMarker = true;
        return at > end && found(at, at);
    }

    private boolean found(int content, int next) {
        start = end;
        contentEnd = content;
        end = next;
        return true;
    }

    /**
     * Judges what follows a backslash and a period. Callers wait until two more bytes have arrived, or all of them.
     *
     * @return null for a proper end marker, or else PostgreSQL's complaint
     */
    final @Nullable MarkerFault markerFault(int after, int limit) {
        int at = after;
        if (ending == Ending.CRLF) {
            byte first = at < limit ? bytes[at++] : 0;
            if (first != '\r') {
                return first == '\n' ? MarkerFault.NO_CARRIAGE_RETURN : MarkerFault.TRAILING_DATA;
            }
        }
        byte last = at < limit ? bytes[at] : 0;
        if (last != '\r' && last != '\n') {
            return MarkerFault.TRAILING_DATA;
        }
        return ending == Ending.UNKNOWN || (last == '\r') == (ending == Ending.CR) ? null : MarkerFault.OTHER_ENDING;
    }

    enum MarkerFault {
        TRAILING_DATA,
        NO_CARRIAGE_RETURN,
        OTHER_ENDING
    }

    final SqlError badMarker(MarkerFault fault) {
        if (fault != MarkerFault.TRAILING_DATA) {
            return malformed("end-of-copy marker does not match previous newline style");
        }
        return malformed(strictMarker ? "end-of-copy marker is not alone on its line" : "end-of-copy marker corrupt");
    }

    @Override
    final boolean header(int limit, boolean last) {
        return !hasHeader || next(limit, last) || sawEndMarker;
    }

    @Override
    final void writeHeader(ByteBuf out) {
        List<Filling> names = placing.stream()
                .filter(field -> end > start && field.isOmitted())
                .map(field -> new Filling(
                        field, Key.NULL, encoding.encode(field.column().name())))
                .toList();
        if (names.isEmpty()) {
            write(out);
        } else {
            write(out, names);
        }
    }

    @Override
    final Key read(KeyField key) {
        if (key.isOmitted()) {
            return Key.DEFAULT;
        }
        fieldStart = start;
        fieldEnd = readField(start);
        for (int field = 0; field < key.index(); field++) {
            if (fieldEnd >= contentEnd || bytes[fieldEnd] != delimiter) {
                return Key.NULL;
            }
            fieldStart = fieldEnd + 1;
            fieldEnd = readField(fieldStart);
        }
        return defaultMarker != null && fieldIs(defaultMarker) ? Key.DEFAULT : valueOf(key);
    }

    final boolean fieldIs(byte[] marker) {
        return Arrays.equals(bytes, fieldStart, fieldEnd, marker, 0, marker.length);
    }

    final void append(int next) {
        if (valueLength == value.length) {
            value = Arrays.copyOf(value, valueLength * 2);
        }
        value[valueLength++] = (byte) next;
    }

    @Override
    final byte[] spelling() {
        return Arrays.copyOf(value, valueLength);
    }

    @Override
    final void write(ByteBuf out, List<Filling> fillings) {
        List<Filling> inOrder = new ArrayList<>(fillings);
        inOrder.sort(Comparator.comparingInt(filling -> filling.field().index()));
        int written = start;
        for (Filling filling : inOrder) {
            if (!filling.field().isOmitted()) {
                read(filling.field());
                out.writeBytes(bytes, written, fieldStart - written);
                written = fieldEnd;
            }
            if (filling.value() == null) {
                out.writeBytes(nullMarker);
            } else {
                writeField(out, filling.value());
            }
            if (filling.field().isOmitted()) {
                out.writeByte(delimiter);
            }
        }
        out.writeBytes(bytes, written, end - written);
    }
}
