package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Key;
import dev.drover.planner.placement.KeyReader;
import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.ShardMap;
import dev.drover.planner.placement.ShardSet;
import dev.drover.planner.placement.SlotSet;
import dev.drover.planner.route.Arguments;
import dev.drover.planner.route.Effects;
import dev.drover.planner.route.Plan;
import dev.drover.planner.route.SoleKey;
import dev.drover.planner.schema.Schema;
import dev.drover.planner.sql.Source;
import dev.drover.router.backend.Backend;
import dev.drover.router.backend.Lease;
import dev.drover.router.catalog.ClusterState;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.CopyFormat;
import dev.drover.router.exec.Description;
import dev.drover.router.exec.Execution;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Outcome;
import dev.drover.router.exec.RowSink;
import dev.drover.router.exec.RowSource;
import dev.drover.router.exec.ShardLink;
import dev.drover.router.exec.ShardOids;
import dev.drover.router.exec.ShardPortal;
import dev.drover.router.exec.ShardRequest;
import dev.drover.router.exec.WriteTurns;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.FromServer;
import dev.drover.router.wire.Parameters;
import io.netty.buffer.ByteBuf;
import io.netty.channel.EventLoop;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One run of one statement, as plans see it. Once it has failed, nothing that it started can reach a shard or the
 * client any more, however late its futures complete.
 */
final class Run implements Execution, ShardLink.Holder {
    final Session session;
    final Lifetime lifetime;
    /** The statement's lifetime, unless this is a trial or a part of one. */
    final Attempt attempt;
    /** Whether the transaction's time is written into it, as far as it can be. */
    boolean isTimed;
    /** Whether Drover's objects are left out of the catalogs that it reads. */
    boolean isIntrospected;
    /** What gates said before the statement's snapshots, and must still say after them. */
    List<Gate.Answer> gatesToConfirm = List.of();
    /** The snapshots that all of its reads use, while it has such. */
    @Nullable
    Moment moment;

    private final Formats resultFormats;
    private final ClientStatement statement;
    private Source source;
    private Parameters parameters;
    private ClusterState cluster;
    private ShardMap map;
    private boolean spread;
    private @Nullable Plan plan;
    private @Nullable Arguments arguments;
    private boolean scoped;
    private boolean sendsCopy;
    private @Nullable Turns turns;
    private boolean pinned;

    Run(Session session, ClientStatement statement, Parameters parameters, Formats resultFormats) {
        this(new Lifetime(session), null, statement, parameters, resultFormats);
    }

    private Run(
            Lifetime lifetime,
            @Nullable Attempt within,
            ClientStatement statement,
            Parameters parameters,
            Formats resultFormats) {
        this.lifetime = lifetime;
        session = lifetime.session;
        attempt = within == null ? lifetime : within;
        this.statement = statement;
        this.source = Objects.requireNonNull(statement.source);
        this.parameters = parameters;
        this.resultFormats = resultFormats;
        cluster = session.cluster();
        map = cluster.map();
    }

    /** Another statement that runs as a part of this one, and fails with it. */
    Run part(ClientStatement other, Parameters itsParameters, Formats itsFormats) {
        return new Run(lifetime, attempt, other, itsParameters, itsFormats);
    }

    /** A part made from this statement's own text, so that a key scope is in it already if it is in this. */
    Run inner(Source text, Parameters itsParameters, Formats itsFormats) {
        Run inner = part(ClientStatement.internal(text, itsParameters.types()), itsParameters, itsFormats);
        inner.scoped = scoped;
        inner.moment = moment;
        inner.pinned = pinned;
        return inner;
    }

    /** The same statement, as far as it has come, in an attempt that can fail alone. */
    Run trial() {
        Run trial = new Run(lifetime, new Attempt(session, attempt), statement, parameters, resultFormats);
        trial.isTimed = isTimed;
        trial.isIntrospected = isIntrospected;
        trial.gatesToConfirm = gatesToConfirm;
        trial.moment = moment;
        trial.source = source;
        trial.cluster = cluster;
        trial.map = map;
        trial.spread = spread;
        trial.plan = plan;
        trial.arguments = arguments;
        trial.scoped = scoped;
        trial.pinned = pinned;
        return trial;
    }

    /** For work of the session's own that needs a shard. */
    static Run internal(Session session, Source text) {
        return new Run(
                session, ClientStatement.internal(text, ClientStatement.NO_TYPES), Parameters.NONE, Formats.TEXT);
    }

    ClientStatement statement() {
        return statement;
    }

    ClusterState cluster() {
        return cluster;
    }

    void plannedAs(Plan made, ClusterState under) {
        plan = made;
        cluster = under;
        map = under.map();
        lifetime.planned(source, made, under);
    }

    /** Replaces the text with its form in a key scope. */
    void applyScope(Source filtered) {
        source = filtered;
        arguments = null;
        scoped = true;
    }

    boolean isScoped() {
        return scoped;
    }

    /** Whether it is in the scope of a key that isn't split, so that its transaction can do with one snapshot. */
    boolean isScopedToOneSlot() {
        Keyspace scope = scoped ? plan().context().scope() : null;
        String key = session.settings().scopeKey();
        if (scope == null || !scope.split()) {
            return scope != null;
        }
        KeyReader reader = KeyReader.comparing(scope.keyType());
        return key != null && map.mapping(scope).parts(reader.ofString(key)) == 1;
    }

    boolean isPlanned() {
        return plan != null;
    }

    Access access() {
        return mayWrite() ? Access.WRITE : Access.READ;
    }

    void resolveTypes(int[] types) {
        if (types != parameters.types()) {
            parameters = parameters.withTypes(types);
        }
    }

    boolean isReusable() {
        return statement.isNamed
                && statement.isTimeless()
                && (plan == null || !ShapeNotes.of(plan).listsPreparedStatements);
    }

    boolean mayWrite() {
        return plan == null || plan.mayWrite();
    }

    Effects effects() {
        return plan == null ? Effects.NONE : plan.effects();
    }

    boolean hasFailed() {
        return attempt.failure() != null;
    }

    void releaseBorrowed() {
        attempt.releaseBorrowed();
    }

    /** Ends a COPY TO that a plan has sent. */
    void endCopy() {
        if (sendsCopy) {
            session.output().empty(FromServer.COPY_DONE);
        }
    }

    @Override
    public Plan plan() {
        return Objects.requireNonNull(plan);
    }

    @Override
    public Arguments arguments() {
        if (arguments == null) {
            List<Arguments.Parameter> values =
                    parameters.count() == 0 ? List.of() : new ArrayList<>(parameters.count());
            for (int i = 0; i < parameters.count(); i++) {
                values.add(new Arguments.Parameter(
                        parameters.values()[i], parameters.formats().isBinary(i)));
            }
            arguments =
                    new Arguments(source, charset(), values, session.settings().scopeKey());
        }
        return arguments;
    }

    @Override
    public EventLoop loop() {
        return session.loop();
    }

    @Override
    public ShardMap map() {
        return map;
    }

    @Override
    public void inserted(Keyspace keyspace, Key last) {
        if (keyspace.ranged() && last.isValue()) {
            Metering.attribute(
                    lifetime,
                    new SoleKey(
                            keyspace,
                            last.canonical(keyspace.keyType()),
                            map.mapping(keyspace).slot(last)));
        }
    }

    void routeBy(ShardMap settled) {
        map = settled;
    }

    /** From here on its shards get statements that name keys of other shards, or none. */
    void spread() {
        spread = true;
    }

    @Override
    public String confine(String sql, Shard shard) {
        Map<Integer, SlotSet> copies = spread ? map.copiesOn(shard) : Map.of();
        return copies.isEmpty()
                ? sql
                : ShapeNotes.of(plan()).ownershipFilter.apply(sql, source.standardConformingStrings(), copies);
    }

    @Override
    public CompletableFuture<ShardMap> owners(Keyspace keyspace, Collection<Integer> slots, Access access) {
        return Futures.attempt(
                () -> session.ownership().owners(this, Reach.of(keyspace, slots), access == Access.WRITE));
    }

    @Override
    public List<Shard> latestShards() {
        return session.cluster().map().shards();
    }

    @Override
    public Schema schema() {
        return cluster.schema();
    }

    @Override
    public Source source() {
        return source;
    }

    @Override
    public Parameters parameters() {
        return parameters;
    }

    @Override
    public Formats resultFormats() {
        return resultFormats;
    }

    @Override
    public Charset charset() {
        return session.settings().charset();
    }

    @Override
    public @Nullable String setting(String name) {
        return session.settings().get(name);
    }

    @Override
    public long lockTimeoutMillis() {
        return session.settings().millis("lock_timeout");
    }

    // Reaching shards

    /** The shard's connection, ready for this statement; in a transaction there unless the statement is alone. */
    CompletableFuture<Participant> enlist(Shard shard, Access access, boolean alone) {
        return Futures.attempt(() -> attempt.transaction()
                .enlist(shard, SequenceHolder.areUsedBy(effects()))
                .thenApply(participant -> Enlistment.use(this, participant, access, alone)));
    }

    ShardLink link(Participant participant) {
        return new ShardLink(participant.backend(), this, () -> {});
    }

    @Override
    public CompletableFuture<ShardLink> join(Shard shard, Access access) {
        return enlist(shard, access, false).thenApply(this::link);
    }

    @Override
    public Shard anyShard() {
        return moment != null ? moment.anyShard() : session.anyShard();
    }

    @Override
    public boolean mayBorrow() {
        return plan != null && plan.isPure() && !session.hasPrivateSchema();
    }

    @Override
    public boolean mayDetach() {
        Transaction transaction = session.transactionOrNull();
        return mayBorrow()
                && (transaction == null || (!transaction.keepsSnapshot() && transaction.anyAtWork() == null));
    }

    @Override
    public CompletableFuture<ShardLink> borrow(Shard shard) {
        return attempt.borrow(shard).thenApply(this::linkTo);
    }

    private ShardLink linkTo(Lease lease) {
        if (!effects().isEmpty()) {
            lease.markDirty();
        }
        return new ShardLink(lease.backend(), this, () -> attempt.giveBack(lease));
    }

    @Override
    public CompletableFuture<List<ShardLink>> borrowTogether(List<Shard> shards) {
        return Together.borrow(this, shards);
    }

    @Override
    public CompletableFuture<List<ShardPortal>> openTogether(List<ShardRequest> reads) {
        return Together.open(this, reads);
    }

    @Override
    public <T> CompletableFuture<T> atOneMoment(Supplier<CompletableFuture<T>> work) {
        ShardSet shards = session.dispatcher().shards(this);
        return Together.atOneMoment(this, shards.isAny() ? List.of(anyShard()) : shards.list(), work);
    }

    boolean hasMoment() {
        return moment != null;
    }

    @Override
    public boolean needsPinning() {
        return moment != null && !pinned && ShapeNotes.of(plan()).tableReadsOfWrite > 0;
    }

    @Override
    public CompletableFuture<RowSource> nestedPinned(Source text, Parameters itsParameters, Formats itsFormats) {
        Run inner = inner(text, itsParameters, itsFormats);
        inner.pinned = true;
        return session.dispatcher().openPart(inner);
    }

    @Override
    public CompletableFuture<List<Outcome>> readTogether(List<ShardRequest> reads, List<? extends RowSink> sinks) {
        return new SmallReads(this, reads, sinks).run();
    }

    @Override
    public @Nullable WriteTurns writeTurns(List<Shard> shards) {
        turns = shards.size() < 2 || attempt.transaction().keepsSnapshot() ? null : new Turns(this, shards);
        return turns;
    }

    @Override
    public CompletableFuture<Description> describe(String sql, int[] parameterTypes) {
        return session.descriptions().describe(this, sql, parameterTypes);
    }

    @Override
    public CompletableFuture<RowSource> nested(Source text, Parameters itsParameters, Formats itsFormats) {
        return session.dispatcher().openPart(inner(text, itsParameters, itsFormats));
    }

    @Override
    public ShardOids oids(Shard shard) {
        boolean known = cluster.has(shard);
        return (known ? cluster : session.services().catalog().current()).oids(shard);
    }

    @Override
    public Object parseContext() {
        return session.meaning();
    }

    @Override
    public boolean holds(Backend backend) {
        return attempt.holds(backend);
    }

    // Reaching the client

    @Override
    public void notice(SqlError notice) {
        if (!hasFailed()) {
            session.output().notice(notice);
        }
    }

    @Override
    public void hold(long bytes) {
        session.holdRows(bytes);
    }

    @Override
    public void countLeftOut(Shard shard) {
        session.services().observers().countLeftOut(shard);
    }

    @Override
    public void notice(Backend from, ByteBuf frame) {
        if (!hasFailed() && (turns == null || !turns.hears(from, frame))) {
            session.output().relay(from, frame);
        }
    }

    RowSink toClient() {
        return new ClientRows(attempt, session.output());
    }

    @Override
    public CompletableFuture<Void> receiveCopy(CopyFormat format, RowSink sink) {
        attempt.requireAlive();
        session.output().copyResponse(FromServer.COPY_IN_RESPONSE, format);
        return session.conversation().startCopy(sink);
    }

    @Override
    public RowSink sendCopy(CopyFormat format) {
        attempt.requireAlive();
        sendsCopy = true;
        session.output().copyResponse(FromServer.COPY_OUT_RESPONSE, format);
        return toClient();
    }
}
