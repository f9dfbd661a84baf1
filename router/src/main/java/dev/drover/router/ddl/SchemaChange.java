package dev.drover.router.ddl;

import dev.drover.planner.sql.Ddl;
import dev.drover.planner.sql.Parser;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Source;
import dev.drover.planner.sql.Statement;
import dev.drover.planner.sql.Utility;
import dev.drover.router.catalog.Catalog;
import dev.drover.router.catalog.ClusterState;
import dev.drover.router.catalog.JsonSource;
import dev.drover.router.exec.BlockingExecution;
import java.util.List;
import java.util.Objects;

/**
 * One transaction's changes to the schema. Each is read back from PostgreSQL's catalogs and checked. The methods that
 * take an execution block, as does {@link #finished}.
 */
public final class SchemaChange {
    private final PendingChange change;

    public SchemaChange(Catalog catalog, ClusterState state) {
        change = new PendingChange(catalog, state);
    }

    /** The cluster as this transaction sees it. */
    public ClusterState state() {
        return change.state();
    }

    /** Whether another transaction's DDL has committed since {@link #state} was read, so that it needs {@link #reread}. */
    public boolean isStale() {
        return change.isStale();
    }

    /** Reads the transaction's state again, as is needed after ROLLBACK TO. */
    public void reread(BlockingExecution execution) {
        change.reread(execution);
    }

    /**
     * Runs the execution's statement: DDL, a DO block that runs DDL, or a query that creates a relation. One that
     * PostgreSQL refuses in a transaction block must not come here from inside one.
     *
     * @return the command tag
     */
    public String run(BlockingExecution execution) {
        Shards shards = change.shards(execution);
        Source source = execution.execution().source();
        Statement statement = Parser.parse(source);
        if (statement instanceof Ddl ddl) {
            return new DdlStatement(change, shards, ddl, source).run();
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
        Shards shards = change.shards(execution);
        change.begin(shards, false);
        new CatalogCalls(change, shards).allow(List.of(shards.home()), true);
    }

    /** Carries out what the statement's calls have declared. */
    public void afterCatalogCall(BlockingExecution execution) {
        Shards shards = change.shards(execution);
        CatalogCalls calls = new CatalogCalls(change, shards);
        calls.allow(List.of(shards.home()), false);
        calls.carryOut(false);
    }

    public void beforeCommit(BlockingExecution execution) {
        change.beforeCommit(execution);
    }

    /**
     * Once the transaction has ended on every shard, and before the client hears of it. Never fails.
     *
     * @param committed false only if it is known to have rolled back
     */
    public void finished(boolean committed) {
        change.finished(committed);
    }

    /** The global indexes that must be filled once this transaction has committed. */
    public List<OnlineIndex> onlineIndexes() {
        return change.onlineIndexes();
    }

    /** Puts a filled index to use, or drops one whose table has duplicates. */
    public boolean endOnlineIndex(BlockingExecution execution, OnlineIndex index, boolean filled) {
        Shards shards = change.shards(execution);
        change.begin(shards, true);
        index.end(shards, filled);
        change.settle(shards, false);
        return filled;
    }

    private String block(Shards shards, DoBlock block, Source source) {
        block.requireNoPassword();
        change.begin(shards, true);
        change.announce(shards, Targets.find(shards, block.targets()).lastingAndOwned());
        CatalogCalls calls = new CatalogCalls(change, shards);
        calls.allow(shards.all(), true);
        String tag = block.run(shards, source.text());
        calls.allow(shards.all(), false);
        calls.carryOut(true);
        return tag;
    }

    private String newTable(Shards shards, NewTable table) {
        boolean temporary = table.kind() == NewTable.Kind.TEMPORARY_TABLE;
        String find = "drover.created_as(" + JsonSource.text(table.name().schema()) + ", "
                + JsonSource.text(table.name().name()) + ", " + temporary + ")";
        if (!temporary) {
            change.begin(shards, true);
        }
        boolean existed = !shards.atHome().evaluate(find).isEmpty();
        String tag =
                shards.executeWithParameters(shards.home(), table.createEmpty()).tag();
        if (existed) {
            return tag;
        }
        if (!temporary) {
            table.createElsewhere(shards, shards.atHome().evaluate(find));
            change.settle(shards, false);
        }
        return table.filled()
                ? table.fill(shards, shards.atHome().evaluate(find)).tag()
                : tag;
    }
}
