package dev.drover.router.ddl;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.schema.QualifiedName;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Ddl;
import dev.drover.planner.sql.Parser;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Source;
import dev.drover.planner.sql.Statement;
import dev.drover.planner.sql.Utility;
import dev.drover.router.catalog.Catalog;
import dev.drover.router.catalog.ClusterState;
import dev.drover.router.catalog.PlainViews;
import dev.drover.router.exec.BlockingExecution;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One transaction's changes to the schema. Each runs on the home shard first, where conflicting changes then queue, and
 * is read back from PostgreSQL's catalogs and checked. All methods but {@link #state} and {@link #isStale} block.
 */
public final class SchemaChange {
    private static final Logger LOG = LoggerFactory.getLogger(SchemaChange.class);

    private final Catalog catalog;
    private final ClusterState initial;
    private final Announcements announcements;
    private final Keyspaces keyspaces;
    private volatile ClusterState state;
    /** The router's state when the transaction's own was last read. */
    private volatile ClusterState basis;

    private String transactionId = "";
    private RunningMoves moves = RunningMoves.NONE;
    private volatile List<OnlineIndex> onlineIndexes = List.of();
    private boolean changedInTransaction;
    private boolean changedOutsideTransaction;

    private record Turn(String transactionId, List<Integer> shardIds) {}

    private record Declared(boolean any, List<Integer> spread, List<Integer> leaving) {}

    private record Target(int oid, boolean temporary, boolean owned) {}

    private record Targets(long temporaryObjects, List<Target> relations) {
        List<Integer> lastingAndOwned() {
            return relations.stream()
                    .filter(target -> target.owned() && !target.temporary())
                    .map(Target::oid)
                    .toList();
        }
    }

    public SchemaChange(Catalog catalog, ClusterState state) {
        this.catalog = catalog;
        this.state = state;
        initial = state;
        basis = state;
        announcements = new Announcements(catalog);
        keyspaces = new Keyspaces(catalog);
    }

    /** The cluster as this transaction sees it. */
    public ClusterState state() {
        return state;
    }

    /** Whether another transaction's DDL has committed since {@link #state} was read, so that it needs {@link #reread}. */
    public boolean isStale() {
        return !catalog.current().schema().equals(basis.schema());
    }

    /** Reads the transaction's state again, as is needed after ROLLBACK TO. */
    public void reread(BlockingExecution execution) {
        basis = catalog.current();
        state = changedInTransaction ? state.asSeenBy(shards(execution)::on) : basis;
    }

    /**
     * Runs the execution's statement: DDL, a DO block that runs DDL, or a query that creates a relation. One that
     * PostgreSQL refuses in a transaction block must not come here from inside one.
     *
     * @return the command tag
     */
    public String run(BlockingExecution execution) {
        Shards shards = shards(execution);
        Source source = execution.execution().source();
        Statement statement = Parser.parse(source);
        if (statement instanceof Ddl ddl) {
            return ddl(shards, new DdlText(ddl, Words.of(source)), source);
        } else if (statement instanceof Utility.Do block) {
            return block(shards, new DoBlock(block, source.standardConformingStrings()), source);
        } else if (statement instanceof Utility.CreateAs create) {
            return newTable(shards, NewTable.of(create, source));
        }
        Query query = (Query) statement;
        return newTable(shards, NewTable.of(query, Objects.requireNonNull(query.into()), source));
    }

    /** Before a statement that calls create_distributed_table or its like runs on the home shard. */
    public void beforeCatalogCall(BlockingExecution execution) {
        Shards shards = shards(execution);
        begin(shards, false);
        allowCalls(shards, List.of(shards.home()), true);
    }

    /** Carries out what the statement's calls have declared. */
    public void afterCatalogCall(BlockingExecution execution) {
        Shards shards = shards(execution);
        allowCalls(shards, List.of(shards.home()), false);
        carryOutCalls(shards, false);
        runQueued(shards);
    }

    /** The DDL that calls such as create_time_partitions have worked out. */
    private void runQueued(Shards shards) {
        for (String sql : shards.atHome().read("drover.take_queued_ddl()", String[].class)) {
            Source source = Source.of(sql);
            if (Parser.parse(source) instanceof Ddl ddl && !ddl.outsideTransaction()) {
                ddl(shards, new DdlText(ddl, Words.of(source)), source);
            }
        }
    }

    public void beforeCommit(BlockingExecution execution) {
        if (changedInTransaction) {
            Shards shards = shards(execution);
            shards.call(List.of(shards.home()), "drover.check_tables(drover.touched(), true)");
            announcements.requireSafeToCommit(state.schema());
        }
    }

    /**
     * Once the transaction has ended on every shard, and before the client hears of it. Never fails.
     *
     * @param committed false only if it is known to have rolled back
     */
    public void finished(boolean committed) {
        try {
            if ((committed && changedInTransaction) || changedOutsideTransaction || !announcements.isEmpty()) {
                catalog.epochs().publish();
            }
            keyspaces.forgetUnused(initial, committed ? state : initial);
        } catch (SqlError e) {
            LOG.warn("Can't publish a change of schema, so routers will find it by polling: {}", e.getMessage());
        }
    }

    private Shards shards(BlockingExecution execution) {
        return new Shards(execution, () -> state.map());
    }

    private String ddl(Shards shards, DdlText statement, Source source) {
        if (!shards.others().isEmpty()) {
            statement.requireRepeatableOnEveryShard();
        }
        if (statement.ddl().outsideTransaction()) {
            return outsideTransaction(shards, statement);
        } else if (statement.staysAtHome(state.database())) {
            return shards.execution().execute(shards.home(), source.text()).tag();
        }
        Targets targets = resolve(shards, statement.targets());
        if (isTemporary(statement, targets)) {
            return temporary(
                    shards,
                    shards.execution().execute(shards.home(), source.text()).tag());
        } else if (statement.isUpkeep()) {
            return ForeignTables.areAll(targets.lastingAndOwned(), state.schema())
                    ? atHome(shards, statement)
                    : everywhere(shards, statement);
        }
        begin(shards, true);
        if (statement.changesPlans()) {
            announce(shards, targets.lastingAndOwned());
            TableUsers.await(shards, targets.lastingAndOwned().isEmpty() ? List.of() : statement.targets());
        }
        String tag;
        if (statement.is("create", "role") || statement.is("alter", "role")) {
            tag = role(shards, statement, new RoleChange(statement, source.standardConformingStrings()));
        } else if (statement.is("import", "foreign schema")) {
            tag = ForeignTables.importSchema(shards, source.text());
        } else {
            moves.clearWayFor(shards, statement);
            lockAhead(shards, statement, targets);
            Runnable guardAgain = KeyRetyping.release(shards, statement);
            try {
                tag = atHome(shards, statement);
                if (statement.ddl().verb().equals("create")
                        && resolve(shards, List.of()).temporaryObjects() > targets.temporaryObjects()) {
                    return temporary(shards, tag);
                }
                elsewhere(shards, statement);
            } catch (SqlError e) {
                throw SplitForeignKeys.explain(e, statement.words(), targets.lastingAndOwned(), state.schema());
            }
            guardAgain.run();
        }
        settle(shards, statement.mayRewriteRows());
        return tag;
    }

    private void lockAhead(Shards shards, DdlText statement, Targets targets) {
        List<Relation> tables = targets.lastingAndOwned().stream()
                .map(state.schema()::relation)
                .filter(Objects::nonNull)
                .toList();
        statement
                .tableLockMode()
                .ifPresent(mode -> new TableLocks(shards.execution(), shards.all(), tables, true, mode)
                        .take(statement.changesPlans() ? null : catalog));
    }

    private String outsideTransaction(Shards shards, DdlText statement) {
        changedOutsideTransaction |= !statement.isUpkeep();
        BlockingExecution execution = shards.execution();
        String sql = statement.words().text();
        if (statement.staysAtHome(state.database())) {
            return execution.executeAlone(shards.home(), sql).tag();
        } else if (statement.is("create", "index")) {
            ConcurrentIndex index = new ConcurrentIndex(shards, statement);
            String tag = index.create(() -> takeTurnAlone(shards));
            index.findTable().ifPresent(table -> startOnlineIndexes(shards, table));
            return tag;
        }
        Set<Shard> done = new HashSet<>();
        Runnable elsewhere = () -> shards.others().stream()
                .filter(done::add)
                .forEach(shard -> execution.executeAlone(shard, sqlFor(shard, statement)));
        // The home shard loses an index last, so that after a failure the same statement still finds it.
        boolean dropsIndex = statement.is("drop", "index");
        if (dropsIndex) {
            elsewhere.run();
        }
        String tag = execution.executeAlone(shards.home(), sql).tag();
        if (dropsIndex) {
            takeTurnAlone(shards);
        }
        elsewhere.run();
        if (dropsIndex && state.schema().hasGlobalIndexes()) {
            begin(shards, true);
            settle(shards, false);
        }
        return tag;
    }

    private void startOnlineIndexes(Shards shards, PlacedTable table) {
        if (!OnlineIndex.unfinished(shards, table).isEmpty()) {
            OnlineIndex.awaitGap(shards, table);
            begin(shards, true);
            announce(shards, List.of(table.oid()));
            changedInTransaction = true;
            onlineIndexes = OnlineIndex.start(shards, table);
            reread(shards.execution());
        }
    }

    /** The global indexes that must be filled once this transaction has committed. */
    public List<OnlineIndex> onlineIndexes() {
        return onlineIndexes;
    }

    /** Puts a filled index to use, or drops one whose table has duplicates. */
    public boolean endOnlineIndex(BlockingExecution execution, OnlineIndex index, boolean filled) {
        Shards shards = shards(execution);
        begin(shards, true);
        index.end(shards, filled);
        settle(shards, false);
        return filled;
    }

    private static boolean isTemporary(DdlText statement, Targets targets) {
        long temporary = targets.relations().stream().filter(Target::temporary).count();
        if (statement.saysTemporary() || temporary == 0 || statement.makesItsTarget()) {
            return statement.saysTemporary();
        } else if (temporary < targets.relations().size()) {
            throw SqlError.refusal(
                    "change temporary and ordinary relations in one statement",
                    "Only the home shard has the temporary ones.",
                    "Use one statement for each kind.");
        }
        return true;
    }

    private static String temporary(Shards shards, String tag) {
        shards.call(List.of(shards.home()), "drover.check_temporary_objects()");
        return tag;
    }

    private String role(Shards shards, DdlText statement, RoleChange role) {
        String tag;
        if (role.setsPassword()) {
            tag = shards.execution().execute(shards.home(), role.sql()).tag();
            shards.execution().execute(shards.others(), role.sql());
        } else {
            tag = everywhere(shards, statement);
        }
        role.record(shards, catalog, transactionId);
        return tag;
    }

    private String everywhere(Shards shards, DdlText statement) {
        String tag = atHome(shards, statement);
        elsewhere(shards, statement);
        return tag;
    }

    private static String atHome(Shards shards, DdlText statement) {
        try {
            return shards.execution()
                    .execute(shards.home(), statement.words().text())
                    .tag();
        } catch (SqlError e) {
            // The guard depends on the key, and PostgreSQL's message would send the user after the trigger.
            if (statement.is("alter", "table")
                    && e.fields().getOrDefault(SqlError.DETAIL, "").contains("drover_guard_")) {
                throw SqlError.refusal(
                        "drop or retype the key of a distributed table",
                        "It decides which shard holds each row.",
                        "ALTER ... TYPE smallint, integer, bigint or text works if it keeps the values. Otherwise choose another key with alter_distributed_table.");
            }
            throw e;
        }
    }

    private void elsewhere(Shards shards, DdlText statement) {
        try {
            shards.execute(shards.others(), shard -> sqlFor(shard, statement));
        } catch (SqlError e) {
            if (e.is(SqlState.INVALID_PARAMETER_VALUE)
                    && (statement.is("alter", "sequence") || statement.words().has("restart"))) {
                throw SqlError.refusal(
                        "give this sequence the same start or bounds on every shard",
                        "A distributed table takes values from it, so each shard keeps to a range of its own.",
                        "Use setval() to skip values.");
            }
            throw e;
        }
    }

    private String sqlFor(Shard shard, DdlText statement) {
        return statement.forOtherShard(state.address(shard).database());
    }

    private String block(Shards shards, DoBlock block, Source source) {
        block.requireNoPassword();
        begin(shards, true);
        announce(shards, resolve(shards, block.targets()).lastingAndOwned());
        allowCalls(shards, shards.all(), true);
        String tag = block.run(shards, source.text());
        allowCalls(shards, shards.all(), false);
        carryOutCalls(shards, true);
        runQueued(shards);
        return tag;
    }

    private String newTable(Shards shards, NewTable table) {
        boolean temporary = table.kind() == NewTable.Kind.TEMPORARY_TABLE;
        String find = "drover.created_as(" + Shards.text(table.name().schema()) + ", "
                + Shards.text(table.name().name()) + ", " + temporary + ")";
        if (!temporary) {
            begin(shards, true);
        }
        boolean existed = !shards.atHome().evaluate(find).isEmpty();
        String tag =
                shards.executeWithParameters(shards.home(), table.createEmpty()).tag();
        if (existed) {
            return tag;
        }
        if (!temporary) {
            table.createElsewhere(shards, shards.atHome().evaluate(find));
            settle(shards, false);
        }
        return table.filled()
                ? table.fill(shards, shards.atHome().evaluate(find)).tag()
                : tag;
    }

    /** Waits for any change to the set of shards, and keeps the next one off until the transaction ends. */
    private void begin(Shards shards, boolean isDdl) {
        Turn turn = shards.atHome().read("drover.begin_schema_change(" + isDdl + ")", Turn.class);
        transactionId = turn.transactionId();
        moves = isDdl ? RunningMoves.find(shards) : RunningMoves.NONE;
        followShards(shards, turn);
    }

    private void followShards(Shards shards, Turn turn) {
        if (!turn.shardIds().equals(shards.all().stream().map(Shard::id).toList())) {
            state = catalog.refresh();
            reread(shards.execution());
        }
    }

    /** No lock spans a statement outside a transaction, so this makes a shard that is being added copy the schema anew. */
    private void takeTurnAlone(Shards shards) {
        followShards(shards, shards.aloneOn(shards.home()).read("drover.begin_schema_change(true)", Turn.class));
    }

    private static Targets resolve(Shards shards, List<String> names) {
        String array =
                names.stream().map(Shards::text).collect(Collectors.joining(", ", "ARRAY[", "]::pg_catalog.text[]"));
        return shards.atHome().read("drover.describe_targets(" + array + ")", Targets.class);
    }

    /** While there is one shard, every plan sends its statement there as it came. */
    private void announce(Shards shards, List<Integer> relations) {
        if (!shards.others().isEmpty()) {
            announcements.announce(transactionId, relations);
        }
    }

    private static void allowCalls(Shards shards, List<Shard> where, boolean allowed) {
        shards.call(where, "pg_catalog.set_config('drover.router_follows', '" + (allowed ? "on" : "") + "', true)");
    }

    /** A table whose rows stay on the home shard needs no announcement, as older plans for it remain right. */
    private void carryOutCalls(Shards shards, boolean rowsRewritten) {
        List<Recall> recalls = List.of(shards.atHome().read("drover.take_recalls()", Recall[].class));
        place(shards, List.of(), rowsRewritten);
        for (Recall recall : recalls) {
            announce(shards, recall.members());
            boolean wasSpread = recall.run(shards, () -> settle(shards, false));
            place(shards, wasSpread ? List.of(recall.table()) : List.of(), false);
        }
    }

    /** @param wereSpread the tables that go out to the shards even though they have rows */
    private void place(Shards shards, List<Integer> wereSpread, boolean rowsRewritten) {
        Declared declared =
                shards.atHome().read("drover.survey_declared(" + Shards.ints(wereSpread) + ")", Declared.class);
        if (declared.any()) {
            moves = RunningMoves.find(shards);
            announce(shards, declared.leaving());
            shards.call(List.of(shards.home()), "drover.lock_declared(" + Shards.ints(declared.leaving()) + ")");
            keyspaces.assign(shards, declared.spread());
        }
        settle(shards, rowsRewritten);
        List<QualifiedName> views = declared.leaving().isEmpty()
                ? List.of()
                : PlainViews.over(state.schema(), table -> declared.leaving().contains(table.oid()));
        for (QualifiedName view : views) {
            shards.call(
                    shards.all(),
                    "drover.make_gathering(" + Shards.text(view.schema()) + ", " + Shards.text(view.name()) + ")");
        }
        if (!views.isEmpty()) {
            settle(shards, false);
        }
    }

    private void settle(Shards shards, boolean rowsRewritten) {
        changedInTransaction = true;
        moves.afterChange(shards);
        List<Integer> newIndexes = Enforcement.follow(shards, Settlement.settle(shards, rowsRewritten), true);
        reread(shards.execution());
        Enforcement.fill(shards, newIndexes);
    }
}
