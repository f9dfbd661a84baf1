package dev.drover.router.copy;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Key;
import io.netty.buffer.ByteBuf;
import java.util.Arrays;
import java.util.List;

/** The CSV format. As in PostgreSQL, quotes may start and end anywhere in a field. */
final class CsvReader extends LineReader {
    private final byte quote;
    private final byte escape;
    private int quotedNewlines;
    private int quotedReturns;
    private boolean fieldHasQuotes;

    CsvReader(List<KeyField> placing, CopyOptions options, int serverVersion) {
        super(placing, options, serverVersion, options.quote(), options.escape());
        quote = options.quote();
        escape = options.escape();
    }

    @Override
    boolean next(int limit, boolean last) {
        quotedNewlines = 0;
        quotedReturns = 0;
        if (!strictMarker && end + 1 < limit && bytes[end] == '\\' && bytes[end + 1] == '.') {
            if (!last && end + 4 > limit) {
                return false;
            }
            MarkerFault fault = markerFault(end + 2, limit);
            if (fault == null) {
                return endData(end);
            } else if (fault == MarkerFault.OTHER_ENDING) {
                throw badMarker(fault);
            }
        }
        boolean quoted = false;
        for (int at = skipPlain(end, limit); at < limit; at = skipPlain(at + 1, limit)) {
            byte found = bytes[at];
            if (found == quote) {
                quoted = !quoted;
            } else if (found == '\n' || found == '\r') {
                if (!quoted) {
                    return endLine(at, limit, last);
                }
                quotedNewlines += found == '\n' ? 1 : 0;
                quotedReturns += found == '\r' ? 1 : 0;
            } else if (found < 0 || (quoted && isEscape(at, limit))) {
                at++;
            }
        }
        return last && endData(limit);
    }

    private boolean isEscape(int at, int limit) {
        return bytes[at] == escape && at + 1 < limit && (bytes[at + 1] == escape || bytes[at + 1] == quote);
    }

    @Override
    int lines(boolean first) {
        return 1 + (ending == Ending.LF && !first ? quotedNewlines : quotedReturns);
    }

    @Override
    SqlError strayEnding(String character, String unused) {
        return malformed("unquoted " + character + " found in data")
                .with(SqlError.HINT, "Use quoted CSV field to represent " + character + ".");
    }

    @Override
    int readField(int from) {
        valueLength = 0;
        fieldHasQuotes = false;
        boolean quoted = false;
        int at = from;
        for (; at < contentEnd && (quoted || bytes[at] != delimiter); at++) {
            if (quoted && isEscape(at, contentEnd)) {
                append(bytes[++at]);
            } else if (bytes[at] == quote) {
                quoted = !quoted;
                fieldHasQuotes = true;
            } else {
                append(bytes[at]);
                if (bytes[at] < 0 && encoding.startsPair(bytes[at]) && at + 1 < contentEnd) {
                    append(bytes[++at]);
                }
            }
        }
        return at;
    }

    @Override
    Key valueOf(KeyField key) {
        boolean marked = Arrays.equals(value, 0, valueLength, nullMarker, 0, nullMarker.length);
        if (marked && (fieldHasQuotes ? key.forcesNull() : !key.forcesNotNull())) {
            return Key.NULL;
        }
        return key.reader().ofTextFormat(value, 0, valueLength, encoding.charset());
    }

    /** A shard that is older than the home shard would take a lone backslash and period for the end of its data. */
    @Override
    void write(ByteBuf out) {
        if (contentEnd - start == 2 && bytes[start] == '\\' && bytes[start + 1] == '.' && isPlainMarkerText()) {
            writeField(out, Arrays.copyOfRange(bytes, start, contentEnd));
            out.writeBytes(bytes, contentEnd, end - contentEnd);
        } else {
            super.write(out);
        }
    }

    private boolean isPlainMarkerText() {
        byte[] marker = {'\\', '.'};
        return delimiter != '\\'
                && delimiter != '.'
                && quote != '\\'
                && quote != '.'
                && !Arrays.equals(marker, nullMarker);
    }

    @Override
    void writeField(ByteBuf out, byte[] field) {
        out.writeByte(quote);
        for (int i = 0; i < field.length; i++) {
            if (encoding.startsPair(field[i])) {
                out.writeByte(field[i++]);
            } else if (field[i] == quote || field[i] == escape) {
                out.writeByte(escape);
            }
            out.writeByte(field[i]);
        }
        out.writeByte(quote);
    }
}
