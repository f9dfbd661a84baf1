package dev.drover.router.ddl;

import dev.drover.planner.SqlError;
import dev.drover.planner.sql.Ddl;
import dev.drover.planner.sql.Quote;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** What a DDL statement's words say about where it runs, and what it acts on. */
record DdlText(Ddl ddl, Words words) {
    private static final Set<String> RELATIONS =
            Set.of("table", "view", "materialized view", "foreign table", "sequence", "index");
    private static final Set<String> TABLE_PARTS = Set.of("trigger", "policy", "rule", "constraint");
    private static final Set<String> OF_ONE_SERVER = Set.of("system", "subscription");
    private static final Set<String> UPKEEP = Set.of("vacuum", "analyze", "cluster", "reindex", "checkpoint");
    private static final int MOST_NAME_PARTS = 3;

    boolean is(String verb, String kind) {
        return ddl.verb().equals(verb) && ddl.objectKind().equals(kind);
    }

    /** Whether it leaves every definition as it is. */
    boolean isUpkeep() {
        return UPKEEP.contains(ddl.verb());
    }

    /** The relations that it acts on, as SQL. */
    List<String> targets() {
        List<List<String>> names = new ArrayList<>(targetNames());
        if (is("alter", "table")) {
            names.addAll(words.names(words.after(0, "attach", "partition")));
        }
        return names.stream()
                .filter(name -> !name.isEmpty() && name.size() <= MOST_NAME_PARTS)
                .map(Words::sql)
                .toList();
    }

    private List<List<String>> targetNames() {
        String kind = ddl.objectKind();
        if (is("create", "rule")) {
            return words.names(words.after(0, "to"));
        } else if (is("create", "statistics")) {
            return words.names(words.after(0, "from"));
        } else if (is("create", "index") || TABLE_PARTS.contains(kind)) {
            return words.names(words.after(2, "on"));
        } else if (kind.equals("column")) {
            return words.names(afterKind()).stream()
                    .map(name -> name.subList(0, name.size() - 1))
                    .toList();
        } else if (RELATIONS.contains(kind)) {
            boolean granting = ddl.verb().equals("grant") || ddl.verb().equals("revoke");
            return words.names(granting ? words.skip(words.after(0, "on"), kind) : afterKind());
        } else if (isUpkeep() && kind.isEmpty()) {
            return words.names(words.skip(words.at(1).is("(") ? words.after(0, ")") : 1, "verbose"));
        }
        return List.of();
    }

    private int afterKind() {
        return words.after(0, ddl.objectKind().split(" ", -1));
    }

    /** Whether its words alone show that its object is temporary. */
    boolean saysTemporary() {
        return ddl.temporary()
                || words.at(words.skip(afterKind(), "if", "exists")).is("pg_temp");
    }

    /** Whether it makes a relation, so that a namesake among the temporary ones says nothing about it. */
    boolean makesItsTarget() {
        return ddl.verb().equals("create")
                && RELATIONS.contains(ddl.objectKind())
                && !is("create", "index")
                && !replaces();
    }

    private boolean replaces() {
        return words.at(2).is("replace");
    }

    /** Whether a statement that was planned before it could be wrong after it. */
    boolean changesPlans() {
        return switch (ddl.verb()) {
            case "create" -> replaces() || words.at(1).is("unique") || TABLE_PARTS.contains(ddl.objectKind());
            case "alter" -> !(words.has("validate", "constraint") && !words.has(",")) && !is("alter", "sequence");
            case "drop" -> true;
            default -> false;
        };
    }

    Extent extent(List<Integer> targets) {
        String kind = ddl.objectKind();
        boolean drops = words.has("drop");
        if (!(RELATIONS.contains(kind) || TABLE_PARTS.contains(kind) || kind.equals("column"))
                || (drops && words.has("cascade"))) {
            return new Extent.Anything();
        }
        boolean takesAway = drops
                || replaces()
                || is("alter", "index")
                || words.has("set", "schema")
                || Stream.of("rename", "detach", "inherit", "owner").anyMatch(words::has);
        return takesAway ? new Extent.Locked() : new Extent.Additions(targets);
    }

    /** The lock that it is sure to take on its targets, if writes must wait for that. */
    Optional<String> tableLockMode() {
        if (is("create", "index")) {
            return Optional.of("SHARE");
        }
        boolean mayBeWeak = Stream.of("validate", "attach", "statistics", "cluster", "reset")
                        .anyMatch(words::has)
                || words.has("set", "(");
        if (is("create", "trigger")
                || (is("alter", "table") && !mayBeWeak && (words.has("foreign") || words.has("trigger")))) {
            return Optional.of("SHARE ROW EXCLUSIVE");
        }
        return is("drop", "table") || (is("alter", "table") && !mayBeWeak)
                ? Optional.of("ACCESS EXCLUSIVE")
                : Optional.empty();
    }

    /** Whether it may compute new values for a table's rows. */
    boolean mayRewriteRows() {
        return is("alter", "table") && (words.has("add") || words.has("type"));
    }

    /** Whether it is about the home shard's server or session, and not about this database's schema. */
    boolean staysAtHome(String database) {
        return ddl.verb().equals("load")
                || ddl.objectKind().equals("large object")
                || is("create", "database")
                || is("drop", "database")
                || (databaseName() != Words.NOWHERE
                        && !words.at(databaseName()).text().equals(database));
    }

    /** The statement for another shard, whose database has this name, and which may lack what the home shard drops. */
    String forOtherShard(String database) {
        if (databaseName() != Words.NOWHERE) {
            return words.replacing(databaseName(), Quote.identifier(database));
        }
        int name = words.skip(afterKind(), "concurrently");
        boolean strictDrop = ddl.verb().equals("drop")
                && !is("drop", "owned")
                && name != Words.NOWHERE
                && words.skip(name, "if", "exists") == name;
        return strictDrop ? words.inserting(name, "IF EXISTS") : words.text();
    }

    private int databaseName() {
        int index = Words.NOWHERE;
        if (is("alter", "role")) {
            index = words.after(3, "in", "database");
        } else if (ddl.objectKind().equals("database") || is("reindex", "system")) {
            index = words.skip(afterKind(), "concurrently");
        }
        return words.at(index).isName() ? index : Words.NOWHERE;
    }

    void requireRepeatableOnEveryShard() {
        String what = "run " + (ddl.verb() + " " + ddl.objectKind()).toUpperCase(Locale.ROOT);
        if (!isUpkeep()
                && (OF_ONE_SERVER.contains(ddl.objectKind())
                        || is("create", "tablespace")
                        || is("drop", "tablespace"))) {
            throw SqlError.refusal(
                    what, "It concerns one server, and the cluster has several.", "Run it on each shard directly.");
        }
        if (is("alter", "table") && ddl.concurrently()) {
            throw SqlError.refusal(
                    "detach a partition concurrently",
                    "It would be detached on one shard before another.",
                    "Leave CONCURRENTLY out.");
        }
    }
}
