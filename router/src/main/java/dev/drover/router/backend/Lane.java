package dev.drover.router.backend;

import dev.drover.planner.SqlError;
import dev.drover.router.wire.Frames;
import dev.drover.router.wire.FromServer;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One connection for as long as it carries several clients' reads. The reads of one loop turn share one write and one
 * Sync, so the shard too answers them with one write. Each answer is gathered before its client hears of it, so a
 * client that stops reading never blocks the connection, and a read can be sent elsewhere at any time.
 */
final class Lane {
    private static final int MAX_READS = 128;
    private static final long BEHIND_NANOS = TimeUnit.MILLISECONDS.toNanos(5);
    private static final int STALL_TICKS = 3;

    private final Settings settings;
    private final Consumer<Lane> onRetire;
    private final ArrayDeque<Entry> entries = new ArrayDeque<>();
    private final Runnable retireIfEmpty = this::retireIfEmpty;
    private final ByteBuf answer = ByteBufAllocator.DEFAULT.ioBuffer(1024);
    private @Nullable CompletableFuture<Lease> acquiring;
    private @Nullable Lease lease;
    private @Nullable SqlError lastError;
    private int ticksWithoutAnswer;
    private boolean spoiled;
    private boolean retired;

    Lane(Settings settings, Consumer<Lane> onRetire) {
        this.settings = settings;
        this.onRetire = onRetire;
    }

    void start(CompletableFuture<Lease> connection) {
        acquiring = connection;
        connection.whenComplete((acquired, failure) -> {
            if (failure == null) {
                lease = acquired;
                entries.forEach(entry -> entry.send(acquired.backend()));
            } else {
                giveUp();
            }
        });
    }

    boolean serves(Settings wanted) {
        return settings.equals(wanted);
    }

    boolean hasRoom(long nowNanos) {
        Entry head = entries.peek();
        return head == null || (entries.size() < MAX_READS && nowNanos - head.sinceNanos < BEHIND_NANOS);
    }

    void add(SharedRead read, long nowNanos) {
        Entry entry = new Entry(read, nowNanos);
        entries.add(entry);
        if (lease != null) {
            entry.send(lease.backend());
        }
    }

    void tick() {
        if (entries.isEmpty() || ++ticksWithoutAnswer < STALL_TICKS) {
            return;
        }
        if (lease != null) {
            // The shard holds answers back until Sync, so the culprit can be any read of the oldest batch.
            long oldest = entries.element().sinceNanos;
            for (Entry entry : entries) {
                if (entry.sinceNanos - oldest < BEHIND_NANOS) {
                    entry.read.pace().offended();
                }
            }
            lease.backend().abandonWork();
        }
        giveUp();
    }

    private void giveUp() {
        List<Entry> stranded = List.copyOf(entries);
        entries.clear();
        retireIfEmpty();
        stranded.forEach(entry -> entry.read.recipient().runAlone());
    }

    private void retireIfEmpty() {
        if (retired || !entries.isEmpty()) {
            return;
        }
        retired = true;
        onRetire.accept(this);
        answer.release();
        if (lease != null) {
            lease.release();
        } else if (acquiring != null) {
            acquiring.completeExceptionally(new CancellationException());
        }
    }

    private final class Entry implements Reply {
        private final SharedRead read;
        private final long sinceNanos;

        Entry(SharedRead read, long sinceNanos) {
            this.read = read;
            this.sinceNanos = sinceNanos;
        }

        void send(Backend backend) {
            String statement = "";
            if (read.context() == null) {
                backend.parse(read.sql(), read.parameters().types(), this);
            } else {
                statement = backend.prepare(read.sql(), read.parameters().types(), read.context(), this);
            }
            backend.bind("", statement, read.parameters(), read.resultFormats(), this);
            if (read.describe()) {
                backend.describePortal("", this);
            }
            backend.execute("", 0, this);
        }

        @Override
        public void accept(byte type, ByteBuf frame) {
            if (retired || type == FromServer.PARSE_COMPLETE || type == FromServer.BIND_COMPLETE) {
                return;
            }
            spoiled |=
                    type == FromServer.NOTICE || answer.readableBytes() + frame.readableBytes() > Pace.MAX_RESULT_BYTES;
            if (!spoiled) {
                Frames.copy(answer, frame);
            }
            if (type == FromServer.COMMAND_COMPLETE) {
                if (spoiled) {
                    read.pace().offended();
                }
                end(!spoiled);
            }
        }

        @Override
        public void fail(SqlError error) {
            if (retired) {
                return;
            }
            if (lease != null && error != lastError) {
                // The first to hear of an error caused it; the rest were only skipped.
                lastError = error;
                read.pace().offended();
                if (read.context() != null) {
                    lease.backend().forget(read.sql(), read.parameters().types(), read.context());
                }
            }
            end(false);
        }

        private void end(boolean answered) {
            entries.remove(this);
            ticksWithoutAnswer = 0;
            spoiled = false;
            if (answered) {
                read.recipient().answered(answer);
            } else {
                read.recipient().runAlone();
            }
            answer.clear();
            if (entries.isEmpty() && lease != null) {
                lease.backend().whenQuiet(retireIfEmpty);
            }
        }
    }
}
