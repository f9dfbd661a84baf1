package dev.drover.planner.route;

import dev.drover.planner.schema.QualifiedName;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Schema;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** What a statement or a piece of code may do, gathered while it is surveyed. */
final class Conduct {
    final Set<Trait> traits = EnumSet.noneOf(Trait.class);
    final Set<Effects.Kind> effects = EnumSet.noneOf(Effects.Kind.class);
    final List<Effects.SettingChange> settings = new ArrayList<>();
    final Set<String> customSettings = new TreeSet<>();
    final Map<QualifiedName, Relation> relations = new LinkedHashMap<>();

    /** The code that it runs directly, if that uses tables. */
    final List<CodeUse> code = new ArrayList<>();

    // As in CodeUse.
    TableSet seen = TableSet.NONE;
    TableSet written = TableSet.NONE;
    TableSet used = TableSet.NONE;

    private final List<Footprint> footprints = new ArrayList<>();
    private @Nullable String firstReason;
    private CodeUse.Kind kind = CodeUse.Kind.EXPRESSION;
    private @Nullable Relation table;

    enum Trait {
        WRITES,
        WRITES_REFERENCE,
        WRITES_FOREIGN,
        /** May change the entries of a global index. */
        WRITES_ENTRIES,
        /** Sets off a trigger that may wait until commit. */
        DEFERS_CODE,
        /** Writes what a deferrable constraint may have to check. */
        MEETS_DEFERRABLE,
        /** Runs code with SET CONSTRAINTS in it. */
        SETS_CONSTRAINTS,
        /** Where that says IMMEDIATE, and so checks earlier writes. */
        CHECKS_CONSTRAINTS,
        /** Sets off code or a cascade that uses the rows of its row's key, and so must run on that key's shard. */
        USES_ROWS_OF_KEY,
        /** Changes a reference table's row, from which a foreign key may give a distributed table's row another key. */
        CASCADES_TO_KEY,
        /** Runs code whose owner's word stands for what it reads. */
        DECLARED,
        LOCKS_ROWS,
        /** Running it twice, or beside another client's statement, might show. */
        IMPURE,
        /** Runs SQL that can't be read beforehand. */
        UNREADABLE,
        /** Runs a function that isn't PostgreSQL's own, or current_query: how a statement is sent could then show. */
        OBSERVED,
        CHANGES_SCHEMA,
        CALLS_CATALOG,
        /** Names a relation that the schema lacks, such as one that the same code creates. */
        USES_UNLISTED,
        /** A trigger function that assigns the key of its row. */
        ASSIGNS_KEY
    }

    void add(Trait... more) {
        traits.addAll(List.of(more));
    }

    boolean has(Trait trait) {
        return traits.contains(trait);
    }

    void needs(Footprint footprint) {
        footprints.add(footprint);
    }

    /** @param reason why, as the end of a sentence that starts with "It" */
    void needs(Footprint footprint, String reason) {
        needs(footprint);
        if (firstReason == null && footprint.isPlaced()) {
            firstReason = reason;
        }
    }

    void reads(TableSet tables) {
        seen = seen.union(tables);
        used = used.union(tables);
    }

    void writes(TableSet tables) {
        written = written.union(tables);
        used = used.union(tables);
    }

    void runs(String what, Conduct body) {
        absorb(body);
        if (!body.used.isEmpty()) {
            code.add(new CodeUse(what, body.kind, body.table, body.seen, body.written, body.used));
        }
    }

    /** A copy, for this code as a trigger or a policy of a table. */
    Conduct as(CodeUse.Kind role, Relation of) {
        Conduct copy = new Conduct();
        copy.absorb(this);
        copy.footprints.addAll(footprints);
        copy.firstReason = firstReason;
        copy.kind = role;
        copy.table = of;
        return copy;
    }

    /** It runs SQL that could do anything to any table. */
    void unreadable(Schema schema, String reason) {
        firstReason = reason;
        reads(TableSet.ALL);
        needs(Footprint.HOME);
        schema.declaredKeyspaces().forEach(keyspace -> needs(Footprint.all(keyspace)));
        add(Trait.UNREADABLE, Trait.IMPURE, Trait.MEETS_DEFERRABLE);
        if (schema.hasGlobalIndexes()) {
            add(Trait.WRITES_ENTRIES);
        }
    }

    void changesSchema(Footprint where) {
        add(Trait.CHANGES_SCHEMA, Trait.WRITES, Trait.IMPURE);
        needs(where, "changes definitions, which every shard has");
    }

    /** Takes on everything about other code but its footprint. */
    void absorb(Conduct code) {
        code.traits.stream().filter(trait -> trait != Trait.ASSIGNS_KEY).forEach(traits::add);
        effects.addAll(code.effects);
        customSettings.addAll(code.customSettings);
        relations.putAll(code.relations);
        seen = seen.union(code.seen);
        written = written.union(code.written);
        used = used.union(code.used);
        if (!code.settings.isEmpty()) {
            effects.add(Effects.Kind.OPAQUE);
        }
    }

    /** A copy that keeps what the code does, and is said to need something else. */
    Conduct needingOnly(Footprint footprint, String reason) {
        Conduct copy = new Conduct();
        copy.absorb(this);
        copy.needs(footprint, reason);
        return copy;
    }

    /** Each on its own, with its own refusal. */
    List<Footprint> needs() {
        return List.copyOf(footprints);
    }

    Footprint footprint() {
        return Footprint.union(footprints);
    }

    String reason() {
        return firstReason != null ? firstReason : "needs other shards";
    }

    Effects effects() {
        return effects.isEmpty() && settings.isEmpty()
                ? Effects.NONE
                : new Effects(Set.copyOf(effects), List.copyOf(settings), Set.copyOf(customSettings));
    }
}
