package dev.drover.router.exec;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Key;
import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.ShardMap;
import dev.drover.planner.route.Arguments;
import dev.drover.planner.route.Plan;
import dev.drover.planner.schema.Schema;
import dev.drover.planner.sql.Source;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Parameters;
import io.netty.channel.EventLoop;
import java.nio.charset.Charset;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One run of one statement: what it was given, and its only way to shards. The session implements it, and owns the
 * transaction, the client's row description, cancel and statement_timeout. When the statement fails or is cancelled,
 * the session stops the work on all its links and releases those it borrowed, so a step only has to pass the failure on.
 */
public interface Execution {

    EventLoop loop();

    /** Who owns the slots of the statement's footprint, also while they move. */
    ShardMap map();

    /** Says which key an insert's last row has, so that a range's load includes inserts that name no single key. */
    void inserted(Keyspace keyspace, Key last);

    /** The shards as they are now, which a statement that waited for a lock may have to reach. */
    List<Shard> latestShards();

    /** The map for slots outside the footprint. For a write they stay with those owners until the transaction ends. */
    CompletableFuture<ShardMap> owners(Keyspace keyspace, Collection<Integer> slots, Access access);

    Schema schema();

    Plan plan();

    Source source();

    Arguments arguments();

    /** The client's parameters. In a plan over several shards every type is resolved, so any may go unused. */
    Parameters parameters();

    /** The formats in which the client wants the result's columns. */
    Formats resultFormats();

    Charset charset();

    /** The session's current value of a setting that it, its role or its database has set; else null. */
    @Nullable
    String setting(String name);

    /** 0 if there is none. */
    long lockTimeoutMillis();

    /** Whether the client says that it is postgres_fdw, whose habits are known. */
    default boolean isForPostgresFdw() {
        String client = setting("application_name");
        return client != null && client.startsWith("postgres_fdw");
    }

    void notice(SqlError notice);

    /**
     * Says that the statement is about to have so many bytes of rows in the heap at once.
     *
     * @throws SqlError 53200 if other clients leave no room for them
     */
    void hold(long bytes);

    /** Records, for the metrics, that a partial result lacks the shard. */
    void countLeftOut(Shard shard);

    /** The shard's link in the client's transaction, which is begun there if need be. The error names the shard. */
    CompletableFuture<ShardLink> join(Shard shard, Access access);

    default CompletableFuture<List<ShardLink>> join(List<Shard> shards, Access access) {
        return Futures.all(shards.stream().map(shard -> join(shard, access)).toList());
    }

    /** A shard for work that any could do: one that is in the transaction already, or else one that is up. */
    Shard anyShard();

    /** Binds SELECTs in the client's transaction, with snapshots that see no half of a commit across shards. */
    CompletableFuture<List<ShardPortal>> openTogether(List<ShardRequest> reads);

    /**
     * Runs reads as {@link #openTogether} does, when the results are small; each sink gets its read's rows. For a pure
     * statement outside a transaction they are pipelined with other clients' reads, which is several times cheaper.
     * A sink hears nothing unless every read fits in about 64 kB or pipelining isn't used.
     */
    CompletableFuture<List<Outcome>> readTogether(List<ShardRequest> reads, List<? extends RowSink> sinks);

    /** The way to run one write on these shards; null if its parts need no help to see one state. */
    @Nullable
    WriteTurns writeTurns(List<Shard> shards);

    /** Describes SQL as the client would see it, on any shard. The caller caches the answer with its plan. */
    CompletableFuture<Description> describe(String sql, int[] parameterTypes);

    /** Whether the statement is pure, and neither temporary objects nor uncommitted DDL can matter to it. */
    boolean mayBorrow();

    /** Whether, besides, nothing ties it to the client's transaction: no snapshot, lock or write of its own. */
    boolean mayDetach();

    /**
     * A connection as the client's role and with its current settings, outside its transaction. It lasts until it is
     * released, the statement fails or the client leaves.
     */
    CompletableFuture<ShardLink> borrow(Shard shard);

    /** Borrowed links in repeatable-read transactions, whose snapshots see no half of a commit across shards. */
    CompletableFuture<List<ShardLink>> borrowTogether(List<Shard> shards);

    /** Plans and opens another statement as a part of this one. A SELECT has its snapshot when the future completes. */
    CompletableFuture<RowSource> nested(Source source, Parameters parameters, Formats resultFormats);

    /**
     * Does work whose queries, nested ones too, all read the state of its start. Above read committed they do anyway.
     * A write takes a snapshot of its own all the same, so meanwhile each {@link #needsPinning}.
     */
    <T> CompletableFuture<T> atOneMoment(Supplier<CompletableFuture<T>> work);

    /** Whether the statement runs {@link #atOneMoment}, and would read tables as they are now if it ran as it stands. */
    boolean needsPinning();

    /** As {@link #nested}, for a write that has been confined to the moment's rows. */
    CompletableFuture<RowSource> nestedPinned(Source source, Parameters parameters, Formats resultFormats);

    /**
     * Asks the client for COPY data and passes it to the sink, as bare bytes cut anywhere, with back-pressure. It
     * completes at CopyDone, and fails at CopyFail or if the sink throws.
     */
    CompletableFuture<Void> receiveCopy(CopyFormat format, RowSink sink);

    /** Tells the client that COPY data follows. The sink takes CopyData frames; the session sends CopyDone. */
    RowSink sendCopy(CopyFormat format);
}
