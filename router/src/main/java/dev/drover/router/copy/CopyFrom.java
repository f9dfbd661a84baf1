package dev.drover.router.copy;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Key;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.ShardMap;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.write.CopyNeeds;
import dev.drover.planner.write.CopyPlan;
import dev.drover.planner.write.Wholeness;
import dev.drover.router.copy.CopySplitter.Questions;
import dev.drover.router.exec.CopyFormat;
import dev.drover.router.exec.Execution;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Outcome;
import dev.drover.router.exec.RowSink;
import io.netty.buffer.ByteBuf;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * COPY FROM STDIN into a distributed table. One shard's COPY starts first, so that PostgreSQL judges the statement. Then
 * the client's data is dealt out a batch at a time, and the client waits while any shard is behind.
 */
final class CopyFrom implements RowSink, CopySplitter.Recipients, ShardCopy.Listener {
    /** How long a shard's error waits for other shards, which may have found an earlier one. */
    private static final long EARLIER_ERROR_MILLIS = 1000;

    private final Execution execution;
    private final CopyPlan.From plan;
    private final CopyNeeds needs;
    private final CopyOptions options;
    private final CopyReports reports;
    private final List<ShardCopy> shards = new ArrayList<>();
    private final ShardMap map;
    private final int[] recipientByShardId;
    private final ShardCopy first;

    /** Null if the home shard owns none of the table's rows. */
    private final @Nullable ShardCopy home;

    private final CompletableFuture<Outcome> result = new CompletableFuture<>();
    private final Map<KeyField, RowReader.Filling> fixedDefaults = new HashMap<>();
    private @Nullable CopySplitter splitter;

    /** The batch under way, up to when every shard has room again. */
    private CompletableFuture<?> batch = CompletableFuture.completedFuture(null);

    private CompletableFuture<?> sending = batch;
    private boolean failing;
    private boolean asked;
    private boolean endingPart;
    private Key lastKey = Key.NULL;

    CopyFrom(Execution execution, CopyPlan.From plan, CopyNeeds needs) {
        this.execution = execution;
        this.plan = plan;
        this.needs = needs;
        options = new CopyOptions(plan.options(), execution.charset());
        Relation table = plan.table();
        reports = new CopyReports(table.name().name());
        String sql = plan.sql().render(execution.source());
        map = execution.map();
        List<Shard> owners = map.owners(table.keyspace()).list();
        owners.forEach(owner -> shards.add(new ShardCopy(execution, sql, owner, shards.size(), this)));
        recipientByShardId = new int[owners.getLast().id() + 1];
        shards.forEach(each -> recipientByShardId[each.shard.id()] = each.number);
        first = shards.get(Math.max(0, owners.indexOf(execution.anyShard())));
        home = owners.contains(map.home()) ? shards.get(owners.indexOf(map.home())) : null;
    }

    CompletableFuture<Outcome> run() {
        watch(first.start()
                .thenCompose(copy -> {
                    requireCountableSkips();
                    List<Column> columns = plan.table().placingColumns();
                    List<KeyField> placing = IntStream.range(0, columns.size())
                            .mapToObj(i ->
                                    new KeyField(columns.get(i), plan.places().get(i), options))
                            .toList();
                    int fields = copy.format().columns() - Collections.frequency(plan.places(), -1);
                    splitter = CopySplitter.of(options, placing, fields, first.serverVersion);
                    return execution.receiveCopy(new CopyFormat(options.isBinary(), fields), this);
                })
                .thenCompose(received -> batch)
                .thenCompose(dealt -> {
                    splitter().end();
                    return deal();
                })
                .thenCompose(dealt -> {
                    sending = failing ? sending : send(false);
                    return sending;
                })
                .thenCompose(sent -> onEach(shard -> shard.end(false)))
                .thenRun(this::succeed));
        return result;
    }

    private CopySplitter splitter() {
        if (splitter == null) {
            throw new IllegalStateException("no shard has accepted the COPY yet");
        }
        return splitter;
    }

    @Override
    public void accept(ByteBuf data) {
        if (!failing) {
            // A long row's buffer doubles.
            long held = home == null ? 0 : home.rows.readableBytes();
            execution.hold(2L * (held + splitter().heldBytes() + data.readableBytes()));
            splitter().add(data);
            if (batch.isDone() && splitter().hasBatch()) {
                batch = Futures.attempt(this::deal);
                watch(batch);
            }
        }
    }

    @Override
    public boolean isFull() {
        return !batch.isDone() && !result.isDone();
    }

    @Override
    public void whenDrained(Runnable action) {
        CompletableFuture<?> unused = batch.whenComplete((done, failure) -> action.run());
    }

    private CompletableFuture<Void> deal() {
        if (failing) {
            return CompletableFuture.completedFuture(null);
        }
        Questions questions;
        try {
            questions = splitter().deal(this);
        } catch (SqlError error) {
            reports.malformed(error, splitter().currentLine());
            sending = send(false);
            fail();
            return CompletableFuture.completedFuture(null);
        }
        asked |= questions != null;
        sending = send(asked && needs.wholeness() != null);
        return sending.thenCompose(sent -> questions == null ? onEach(ShardCopy::drained) : ask(questions));
    }

    /** The home shard's rows may have to wait, so that questions don't divide them. */
    private CompletableFuture<Void> send(boolean holdAtHome) {
        return onEach(shard -> shard.send(splitter().header(), holdAtHome && shard.equals(home)));
    }

    /** The questions go to the home shard, in the client's transaction, which may have made the key's sequence. */
    private CompletableFuture<Void> ask(Questions questions) {
        KeyField field = questions.field();
        RowReader.Filling fixed = fixedDefaults.get(field);
        if (fixed != null && questions.spellings().isEmpty()) {
            splitter().answer(field, List.of(), Collections.nCopies(questions.defaults(), fixed));
            return deal();
        }
        KeyInquiry inquiry = new KeyInquiry(execution, plan.table(), field, options);
        return (home == null ? CompletableFuture.completedFuture(null) : interrupt(home))
                .thenCompose(free -> inquiry.keys(questions.spellings()))
                .thenCompose(spelled -> inquiry.defaults(questions.defaults()).thenAccept(defaults -> {
                    if (!defaults.isEmpty() && needs.withOneDefault().contains(field.column())) {
                        fixedDefaults.put(field, defaults.getFirst());
                    }
                    splitter().answer(field, spelled, defaults);
                }))
                .thenCompose(answered -> deal());
    }

    private CompletableFuture<?> interrupt(ShardCopy shard) {
        if (!shard.hasSentRows()) {
            return shard.end(false);
        }
        Wholeness whole = needs.wholeness();
        if (whole != null && !whole.mayTryParts()) {
            throw refusalToInterrupt(whole.why());
        }
        endingPart = true;
        return shard.end(false).thenRun(() -> {
            endingPart = false;
            shard.earlierLines = splitter().ledger().linesOf(shard.number);
        });
    }

    private static SqlError refusalToInterrupt(String why) {
        return SqlError.refusal(
                "interrupt this COPY to ask the home shard for keys",
                why,
                "Give each row its key, in its plain spelling and in UTF8, or copy fewer rows in each statement.");
    }

    private CompletableFuture<Void> onEach(Function<ShardCopy, CompletableFuture<?>> action) {
        return CompletableFuture.allOf(shards.stream().map(action).toArray(CompletableFuture<?>[]::new));
    }

    @Override
    public int recipient(Key key, Key bucket) {
        lastKey = key;
        return key.isValue()
                ? recipientByShardId[
                        map.owner(plan.table().keyspace(), key, bucket).id()]
                : first.number;
    }

    @Override
    public ByteBuf buffer(int recipient) {
        return shards.get(recipient).rows;
    }

    @Override
    public boolean isFresh(int recipient) {
        return shards.get(recipient).isFresh();
    }

    @Override
    public void notice(ShardCopy from, SqlError notice) {
        SqlError forClient = reports.notice(notice, line -> clientLine(from, line));
        if (forClient != null) {
            execution.notice(forClient);
        }
    }

    @Override
    public void failed(ShardCopy from, Throwable failure) {
        if (failure instanceof SqlError error) {
            Wholeness whole = endingPart && Wholeness.mayLackLaterRow(error) ? needs.wholeness() : null;
            reports.shardFailed(
                    whole == null ? error : refusalToInterrupt(whole.whyAfter(error)), line -> clientLine(from, line));
            fail();
        } else {
            result.completeExceptionally(failure);
        }
    }

    private long clientLine(ShardCopy shard, long line) {
        if (splitter == null || line <= splitter.headerLines()) {
            return line;
        }
        LineLedger ledger = splitter.ledger();
        long nth = shard.earlierLines + line - splitter.headerLines();
        // PostgreSQL may have counted a line that it had yet to read.
        return nth > ledger.linesOf(shard.number) ? ledger.lines() + 1 : ledger.clientLine(shard.number, nth);
    }

    private void watch(CompletableFuture<?> work) {
        CompletableFuture<?> unused = work.exceptionally(failure -> {
            if (Futures.cause(failure) instanceof SqlError error) {
                reports.note(error.with(
                        SqlError.POSITION,
                        plan.places().contains(-1) ? null : error.fields().get(SqlError.POSITION)));
                fail();
            } else {
                result.completeExceptionally(failure);
            }
            return null;
        });
    }

    private void fail() {
        if (failing) {
            return;
        }
        failing = true;
        Runnable report = () -> result.completeExceptionally(reports.error());
        var deadline = execution.loop().schedule(report, EARLIER_ERROR_MILLIS, TimeUnit.MILLISECONDS);
        CompletableFuture<?> unused = sending.handle((sent, failure) -> null)
                .thenCompose(sent -> onEach(shard -> shard.end(true)))
                .whenComplete((ended, failure) -> {
                    deadline.cancel(false);
                    report.run();
                });
    }

    private void succeed() {
        if (failing) {
            return;
        }
        long copied = shards.stream().mapToLong(shard -> shard.copied).sum();
        long skipped = plan.storesEveryValidRow() ? splitter().rows() - copied : reports.skipped();
        String limit = options.text("reject_limit", "").strip();
        if (!limit.isEmpty() && skipped > Long.parseLong(limit)) {
            throw SqlError.of(
                    SqlState.INVALID_TEXT_REPRESENTATION,
                    "skipped more than REJECT_LIMIT (" + limit + ") rows due to data type incompatibility");
        }
        if (reports.skipped() > 0) {
            execution.notice(reports.skippedNotice());
        }
        execution.inserted(plan.table().keyspace(), lastKey);
        result.complete(Outcome.of("COPY", copied));
    }

    private void requireCountableSkips() {
        String level = String.valueOf(execution.setting("client_min_messages"));
        boolean silent = options.is("log_verbosity", "silent")
                || Set.of("warning", "error").contains(level.toLowerCase(Locale.ROOT));
        if (silent
                && !plan.storesEveryValidRow()
                && !options.text("reject_limit", "").isEmpty()) {
            throw SqlError.refusal(
                    "count the rows that this COPY skips",
                    "With WHERE or a BEFORE trigger, only the shards' notices tell them from rows that are left out.",
                    "Leave out REJECT_LIMIT, or let notices through: see LOG_VERBOSITY and client_min_messages.");
        }
    }
}
