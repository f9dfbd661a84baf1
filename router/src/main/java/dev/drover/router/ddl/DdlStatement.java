package dev.drover.router.ddl;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Ddl;
import dev.drover.planner.sql.Source;
import dev.drover.router.exec.BlockingExecution;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;

/** Runs one DDL statement where it belongs: on the home shard first, where conflicting changes then queue. */
final class DdlStatement {
    private final PendingChange change;
    private final Shards shards;
    private final Source source;
    private final DdlText statement;

    DdlStatement(PendingChange change, Shards shards, Ddl ddl, Source source) {
        this.change = change;
        this.shards = shards;
        this.source = source;
        statement = new DdlText(ddl, Words.of(source));
    }

    /** Returns the command tag. */
    String run() {
        if (!shards.others().isEmpty()) {
            statement.requireRepeatableOnEveryShard();
        }
        if (statement.ddl().outsideTransaction()) {
            return outsideTransaction();
        } else if (statement.staysAtHome(change.state().database())) {
            return shards.execution().execute(shards.home(), source.text()).tag();
        }
        Targets targets = Targets.find(shards, statement.targets());
        if (targets.areTemporary(statement)) {
            return temporary(
                    shards.execution().execute(shards.home(), source.text()).tag());
        } else if (statement.isUpkeep()) {
            return ForeignTables.areAll(
                            targets.lastingAndOwned(), change.state().schema())
                    ? atHome()
                    : everywhere();
        }
        change.begin(shards, true);
        if (statement.changesPlans()) {
            change.announce(shards, targets.lastingAndOwned());
            TableUsers.await(shards, targets.lastingAndOwned().isEmpty() ? List.of() : statement.targets());
        }
        String tag;
        if (statement.is("create", "role") || statement.is("alter", "role")) {
            tag = role(new RoleChange(statement, source.standardConformingStrings()));
        } else if (statement.is("import", "foreign schema")) {
            tag = ForeignTables.importSchema(shards, source.text());
        } else {
            change.moves().clearWayFor(shards, statement);
            lockAhead(targets);
            Runnable guardAgain = KeyRetyping.release(shards, statement);
            try {
                tag = atHome();
                if (statement.ddl().verb().equals("create")
                        && Targets.find(shards, List.of()).temporaryObjects() > targets.temporaryObjects()) {
                    return temporary(tag);
                }
                elsewhere();
            } catch (SqlError e) {
                throw SplitForeignKeys.explain(
                        e,
                        statement.words(),
                        targets.lastingAndOwned(),
                        change.state().schema());
            }
            guardAgain.run();
        }
        change.settle(shards, statement.extent(targets.lastingAndOwned()), statement.mayRewriteRows());
        return tag;
    }

    private void lockAhead(Targets targets) {
        List<Relation> tables = targets.lastingAndOwned().stream()
                .map(change.state().schema()::relation)
                .filter(Objects::nonNull)
                .toList();
        statement
                .tableLockMode()
                .ifPresent(mode -> new TableLocks(shards.execution(), shards.all(), tables, true, mode)
                        .take(statement.changesPlans() ? null : change.catalog()));
    }

    private String outsideTransaction() {
        if (!statement.isUpkeep()) {
            change.noteChangeOutsideTransaction();
        }
        BlockingExecution execution = shards.execution();
        String sql = statement.words().text();
        if (statement.staysAtHome(change.state().database())) {
            return execution.executeAlone(shards.home(), sql).tag();
        } else if (statement.is("create", "index")) {
            ConcurrentIndex index = new ConcurrentIndex(shards, statement);
            String tag = index.create(() -> change.takeTurnAlone(shards));
            index.findTable().ifPresent(table -> change.startOnlineIndexes(shards, table));
            return tag;
        }
        Set<Shard> done = new HashSet<>();
        Runnable elsewhere = () -> shards.others().stream()
                .filter(done::add)
                .forEach(shard -> execution.executeAlone(shard, sqlFor(shard)));
        // The home shard loses an index last, so that after a failure the same statement still finds it.
        boolean dropsIndex = statement.is("drop", "index");
        if (dropsIndex) {
            elsewhere.run();
        }
        String tag = execution.executeAlone(shards.home(), sql).tag();
        if (dropsIndex) {
            change.takeTurnAlone(shards);
        }
        elsewhere.run();
        if (dropsIndex && change.state().schema().hasGlobalIndexes()) {
            change.begin(shards, true);
            change.settle(shards, false);
        }
        return tag;
    }

    private String temporary(String tag) {
        shards.call(List.of(shards.home()), "drover.check_temporary_objects()");
        return tag;
    }

    private String role(RoleChange role) {
        String tag;
        if (role.setsPassword()) {
            tag = shards.execution().execute(shards.home(), role.sql()).tag();
            shards.execution().execute(shards.others(), role.sql());
        } else {
            tag = everywhere();
        }
        role.record(shards, change.catalog(), change.transactionId());
        return tag;
    }

    private String everywhere() {
        String tag = atHome();
        elsewhere();
        return tag;
    }

    private String atHome() {
        try {
            return shards.execution()
                    .execute(shards.home(), statement.words().text())
                    .tag();
        } catch (SqlError e) {
            // The guard depends on the key, and PostgreSQL's message would send the user after the trigger.
            if (statement.is("alter", "table")
                    && e.fields().getOrDefault(SqlError.DETAIL, "").matches("(?is).*drover_guard_.*")) {
                throw SqlError.refusal(
                        "drop or retype the key of a distributed table",
                        "It decides which shard holds each row.",
                        "ALTER ... TYPE smallint, integer, bigint or text works if it keeps the values. Otherwise choose another key with alter_distributed_table.");
            }
            throw e;
        }
    }

    private void elsewhere() {
        try {
            shards.execute(shards.others(), shard -> sqlFor(shard));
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

    private String sqlFor(Shard shard) {
        return statement.forOtherShard(change.state().address(shard).database());
    }
}
