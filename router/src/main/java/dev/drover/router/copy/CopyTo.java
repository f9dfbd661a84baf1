package dev.drover.router.copy;

import dev.drover.planner.sql.Source;
import dev.drover.planner.write.CopyPlan;
import dev.drover.planner.write.WriteSql;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.CopyFormat;
import dev.drover.router.exec.Execution;
import dev.drover.router.exec.Outcome;
import dev.drover.router.exec.RowSink;
import dev.drover.router.exec.RowSource;
import dev.drover.router.wire.Column;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Frames;
import dev.drover.router.wire.FromServer;
import dev.drover.router.wire.Parameters;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/**
 * COPY TO STDOUT over several shards. The rows come from an ordinary query, so they have its snapshot and its order.
 * A shard first copies no rows of the same columns, which checks the options and yields the header.
 */
final class CopyTo {
    private static final int BINARY_TRAILER = -1;

    private final Execution execution;
    private final CopyPlan.To plan;
    private final CopyOptions options;
    private final ByteBuf header = Unpooled.buffer(0);
    private final ByteBuf frame = Unpooled.buffer();

    CopyTo(Execution execution, CopyPlan.To plan) {
        this.execution = execution;
        this.plan = plan;
        options = new CopyOptions(plan.options(), execution.charset());
    }

    CompletableFuture<Outcome> run() {
        Source query = WriteSql.statement(plan.query().render(execution.source()), execution.source());
        return execution.describe(query.text(), new int[0]).thenCompose(description -> {
            List<Column> columns = description.columns();
            return run(
                    query,
                    columns == null
                            ? List.of()
                            : columns.stream().map(Column::name).toList());
        });
    }

    private CompletableFuture<Outcome> run(Source query, List<String> columns) {
        String rehearsal = plan.withoutRows(execution.source(), columns);
        Formats formats = options.isBinary() ? Formats.BINARY : Formats.TEXT;
        return execution
                .join(execution.anyShard(), Access.READ)
                .thenCompose(link -> link.command(rehearsal, data -> header.writeBytes(Frames.body(data)), true))
                .thenCompose(checked -> execution.nested(query, Parameters.NONE, formats))
                .thenCompose(rows -> send(rows, columns).whenComplete((outcome, failure) -> rows.close()));
    }

    private CompletableFuture<Outcome> send(RowSource rows, List<String> columns) {
        // A binary row is laid out as a DataRow is.
        RowWriter writer = options.isBinary() ? null : new RowWriter(options, columns);
        RowSink client = execution.sendCopy(new CopyFormat(options.isBinary(), columns.size()));
        if (writer == null) {
            header.writerIndex(header.writerIndex() - Short.BYTES);
        } else if (header.isReadable()) {
            emit(client, out -> {});
        }
        RowSink formatting = client.through(row -> emit(client, out -> {
            if (writer == null) {
                out.writeBytes(Frames.body(row));
            } else {
                writer.write(Frames.body(row), out);
            }
        }));
        return rows.fetch(0, formatting).thenApply(outcome -> {
            if (writer == null) {
                emit(client, out -> out.writeShort(BINARY_TRAILER));
            }
            return Outcome.of("COPY", outcome.rows());
        });
    }

    /** As in PostgreSQL, a message holds one row, and the binary header shares the first. */
    private void emit(RowSink client, Consumer<ByteBuf> content) {
        int mark = Frames.begin(frame.clear(), FromServer.COPY_DATA);
        content.accept(frame.writeBytes(header));
        Frames.end(frame, mark);
        client.accept(frame);
    }
}
