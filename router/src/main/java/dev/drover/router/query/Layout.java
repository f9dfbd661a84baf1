package dev.drover.router.query;

import dev.drover.router.exec.Access;
import dev.drover.router.exec.Execution;
import dev.drover.router.wire.Frames;
import dev.drover.router.wire.Parameters;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.util.List;
import java.util.StringJoiner;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;

/** The columns of a step's result, called c1, c2 and so on, and the SQL and arrays that carry its rows. */
public final class Layout {
    private static final int ARRAY_HEADER_BYTES = 20;

    private record Inline(int parametersBefore, String sql) {}

    private final List<Carrier> columns;
    private volatile Inline lastInline = new Inline(-1, "");

    Layout(List<Carrier> columns) {
        this.columns = List.copyOf(columns);
    }

    /** Asks a shard of the client's transaction about the columns of a SELECT, which doesn't run. */
    public static CompletableFuture<Layout> of(Execution execution, String sql, Parameters parameters) {
        return execution
                .join(execution.anyShard(), Access.READ)
                .thenCompose(link -> ColumnProbe.ask(link, execution, sql, parameters));
    }

    static String name(int column) {
        return "c" + (column + 1);
    }

    static String list(int count, IntFunction<String> item) {
        StringJoiner list = new StringJoiner(", ");
        for (int i = 0; i < count; i++) {
            list.add(item.apply(i));
        }
        return list.toString();
    }

    Layout withoutDomains() {
        return new Layout(columns.stream().map(Carrier::withoutDomain).toList());
    }

    public int width() {
        return columns.size();
    }

    Carrier column(int index) {
        return columns.get(index);
    }

    /** What a shard must send, in binary, for an expression of a column's type. */
    public String send(int column, String expression) {
        return column(column).send(expression);
    }

    /** The type in whose binary form the column travels, or 0 if it travels as text. */
    public int typeOid(int column) {
        return column(column).asText() ? 0 : column(column).elementOid();
    }

    /** The step's query, changed so that its binary rows are ones that {@link #withArrays} can carry. */
    public String sending(String sql) {
        if (columns.stream().noneMatch(Carrier::asText)) {
            return sql;
        }
        return "SELECT " + list(width(), i -> send(i, name(i))) + " FROM (" + sql + ") AS step("
                + list(width(), Layout::name) + ")";
    }

    /** A query for the rows, as they travel, from one array for each column. */
    String elements(IntFunction<String> array) {
        return "SELECT " + list(width(), i -> column(i).elements(array.apply(i)) + " AS " + name(i));
    }

    /** A subquery for the original rows, from a query for them as they travel. */
    String restored(String elements) {
        if (columns.stream().noneMatch(Carrier::needsRestoring)) {
            return "(" + elements + ")";
        }
        return "(SELECT " + list(width(), i -> column(i).restore(name(i)) + " AS " + name(i)) + " FROM (" + elements
                + ") AS carried)";
    }

    /** A subquery for the original rows, from arrays that follow so many other parameters. */
    public String inline(int parametersBefore) {
        Inline known = lastInline;
        if (known.parametersBefore() != parametersBefore) {
            known = new Inline(parametersBefore, restored(elements(i -> "$" + (parametersBefore + i + 1))));
            lastInline = known;
        }
        return known.sql();
    }

    /** The parameters, and after them one binary array for each column of the DataRows. */
    public Parameters withArrays(Parameters before, ByteBuf frames) {
        ByteBuf[] arrays = new ByteBuf[width()];
        for (int i = 0; i < arrays.length; i++) {
            arrays[i] = Unpooled.buffer(ARRAY_HEADER_BYTES + frames.readableBytes() / arrays.length);
            arrays[i].writerIndex(ARRAY_HEADER_BYTES);
        }
        int rows = 0;
        for (; frames.isReadable(); rows++) {
            frames.skipBytes(Frames.HEADER_BYTES + Short.BYTES);
            for (ByteBuf array : arrays) {
                // A row's value and an array's element have the same form: a length, or -1 for null, and the bytes.
                array.writeBytes(frames, Integer.BYTES + Math.max(0, frames.getInt(frames.readerIndex())));
            }
        }
        Parameters parameters = before;
        for (int i = 0; i < arrays.length; i++) {
            int end = arrays[i].writerIndex();
            // Dimensions, flags, element type, length and lower bound.
            arrays[i].writerIndex(0).writeInt(1).writeInt(0).writeInt(column(i).elementOid());
            arrays[i].writeInt(rows).writeInt(1).writerIndex(end);
            parameters = parameters.plus(column(i).arrayOid(), true, ByteBufUtil.getBytes(arrays[i]));
        }
        return parameters;
    }
}
