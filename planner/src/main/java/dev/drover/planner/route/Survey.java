package dev.drover.planner.route;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.resolve.Names;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.schema.Operation;
import dev.drover.planner.schema.QualifiedName;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Schema;
import dev.drover.planner.sql.Command;
import dev.drover.planner.sql.Ddl;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.FromItem;
import dev.drover.planner.sql.Lexer;
import dev.drover.planner.sql.Name;
import dev.drover.planner.sql.Node;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Span;
import dev.drover.planner.sql.Statement;
import dev.drover.planner.sql.Token;
import dev.drover.planner.sql.Utility;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Finds what one statement, with its views, needs and does. {@link CallSurvey} and {@link WriteSurvey} do their parts. */
final class Survey {
    private final CodeSurvey code;
    private final Place place;
    private final Pruning pruning;
    private final Conduct conduct;
    private final TableSurvey tables;
    private final CallSurvey calls;
    private final WriteSurvey writes;
    private @Nullable Keyspace scope;

    /**
     * Where a statement stands.
     *
     * @param client whether the client sent it, so that a plan over several shards could take it apart
     * @param names how the functions that it calls find names; null for the session's way
     * @param transitionTables names that a trigger's rows go by
     */
    record Place(boolean client, @Nullable Names names, Set<String> transitionTables) {}

    Survey(CodeSurvey code, Place place, Pruning pruning, Conduct conduct) {
        this.code = code;
        this.place = place;
        this.pruning = pruning;
        this.conduct = conduct;
        tables = new TableSurvey(code, this, conduct);
        writes = new WriteSurvey(code, this, tables, pruning, conduct);
        calls = new CallSurvey(code, this, pruning, conduct);
    }

    /** Has it require that whatever the statement stores or its code touches in this keyspace is the scope's key. */
    Survey within(@Nullable Keyspace keyScope) {
        scope = keyScope;
        return this;
    }

    boolean isScopedTo(Keyspace keyspace) {
        return keyspace.equals(scope);
    }

    @Nullable
    Names callerNames() {
        return place.names();
    }

    CallSurvey calls() {
        return calls;
    }

    void statement(Inputs inputs) {
        statementBesides(inputs, null);
    }

    /** @param given a table of which the code has a row at hand, and which it therefore doesn't read */
    void statementBesides(Inputs inputs, @Nullable Range given) {
        Resolution own = inputs.resolution();
        boolean divisible = place.client() && own.statement().findAll(Dml.class).isEmpty();
        List<Resolution> all = own.withViews();
        for (int i = 0; i < all.size(); i++) {
            Resolution resolution = all.get(i);
            Inputs values = i == 0 ? inputs : Inputs.ofDefinition(resolution);
            resolution.ranges().stream().filter(range -> !range.equals(given)).forEach(this::range);
            if (RowPlaces.areCompared(resolution, i == 0)) {
                conduct.needs(Footprint.ANYWHERE.refusedOverSeveral(RowPlaces.refusal()));
            }
            if (place.client() && !divisible && TableOids.areNumbersIn(resolution, i == 0)) {
                conduct.needs(Footprint.ANYWHERE.refusedOverSeveral(TableOids.refusal()));
            }
            resolution.statement().walk(node -> {
                if (node instanceof Expr expr) {
                    calls.expression(expr, values, divisible && !(own.statement() instanceof Utility.Call));
                } else if (node instanceof Statement statement) {
                    statement(statement, resolution);
                }
                return true;
            });
            calls.automaticConversions(resolution);
        }
    }

    /** Finds the code that a part of the statement runs. */
    void part(Node root, Inputs inputs, Predicate<Node> enters) {
        Resolution resolution = inputs.resolution();
        Set<Span> unread = new HashSet<>();
        root.walk(node -> {
            if (!enters.test(node)) {
                return false;
            }
            if (node instanceof Dml.Insert insert
                    && insert.onConflict() == null
                    && !insert.returning().targets().isPresent()) {
                unread.add(insert.table().span());
            }
            if (node instanceof Expr expr) {
                calls.expression(expr, inputs, false);
            } else if (node instanceof Statement statement) {
                statement(statement, resolution);
            } else if (node instanceof FromItem.Table table && !unread.contains(table.span())) {
                policies(resolution.range(table));
                if (resolution.range(table).origin() instanceof Range.View view) {
                    part(view.definition().statement(), Inputs.ofDefinition(view.definition()), each -> true);
                }
            }
            return true;
        });
    }

    void policies(Range read) {
        Relation relation = read.relation();
        if (relation != null) {
            tables.policies(relation, Operation.SELECT);
        }
    }

    private void range(Range range) {
        Relation relation = range.relation();
        if (range.origin() instanceof Range.Unlisted unlisted) {
            if (!place.transitionTables()
                    .contains(((FromItem.Table) range.item()).name().name())) {
                conduct.needs(Footprint.HOME, "uses " + range + ", which only the home shard can have");
                conduct.add(Conduct.Trait.USES_UNLISTED);
                conduct.reads(TableSet.UNLISTED);
            }
            if (unlisted.temporary()) {
                conduct.effects.add(Effects.Kind.TEMPORARY_OBJECTS);
            }
        } else if (relation != null) {
            conduct.relations.put(relation.name(), relation);
            conduct.needs(pruning.footprint(range), uses(relation));
            conduct.reads(TableSet.of(range, code.schema()));
            policies(range);
            if (relation.kind() == Relation.Kind.FOREIGN_TABLE || describesSession(relation.name())) {
                conduct.add(Conduct.Trait.IMPURE);
            }
        }
    }

    private static boolean describesSession(QualifiedName name) {
        return name.schema().equals(Schema.PG_CATALOG) || name.schema().equals("drover");
    }

    static String uses(Relation table) {
        return table.isDistributed()
                ? "uses rows of distributed table " + table + " that may be on another shard"
                : "uses " + table + ", which is on the home shard";
    }

    private void statement(Statement statement, Resolution resolution) {
        if (!(statement instanceof Query)) {
            conduct.add(Conduct.Trait.IMPURE);
        }
        switch (statement) {
            case Query query -> query(query, resolution);
            case Dml dml -> writes.write(dml, resolution);
            case Utility.Copy copy -> {
                if (copy.from() && copy.table() != null) {
                    writes.copyInto(resolution.range(copy.table()), copy.columns());
                }
                if (copy.endpoint() != Utility.Copy.Endpoint.CLIENT) {
                    conduct.needs(Footprint.HOME, "uses the home shard's files");
                }
            }
            case Utility.Truncate truncate ->
                truncate.tables().forEach(t -> writes.truncate(resolution.range(t), truncate.cascade()));
            case Utility.Lock lock ->
                conduct.needs(
                        lock.tables().stream()
                                        .map(resolution::range)
                                        .allMatch(range -> range.relation() != null
                                                && range.relation().isDistributed())
                                ? Footprint.ANYWHERE
                                : Footprint.HOME);
            case Utility.Do block -> {
                Conduct body = code.block(block, resolution.names());
                runs(
                        "this DO block",
                        body,
                        body.footprint(),
                        "Send its statements one by one, or make it a procedure for one key and declare that with create_distributed_function.");
            }
            case Utility.CreateAs create -> creates(create.temporary() || Names.isInTemporarySchema(create.target()));
            case Utility.Refresh refresh -> refresh(resolution.names().relation(refresh.view()));
            case Utility.Explain explain -> {}
            case Utility.Call call -> {}
            case Command command -> command(command);
            case Ddl ddl -> definition(ddl, resolution);
        }
    }

    private void query(Query query, Resolution resolution) {
        Query.Into into = query.into();
        if (into != null) {
            creates(into.temporary() || Names.isInTemporarySchema(into.table()));
        }
        for (Part.Locking locking : query.locking().items()) {
            conduct.add(Conduct.Trait.IMPURE, Conduct.Trait.LOCKS_ROWS);
            // A shared lock on any copy stops a writer, which visits them all. Exclusive ones must meet on one.
            if (locking.strength().compareTo(Part.Locking.Strength.SHARE) > 0
                    && query.body() instanceof Query.Select select) {
                select.from().items().forEach(item -> lock(item, locking.of(), resolution));
            } else if (query.body() instanceof Query.Table table) {
                lock(table.table(), locking.of(), resolution);
            }
        }
    }

    private void lock(FromItem item, List<Name> only, Resolution resolution) {
        if (item instanceof FromItem.Join join) {
            lock(join.left(), only, resolution);
            lock(join.right(), only, resolution);
            return;
        }
        Range range = resolution.range(item);
        if (!only.isEmpty() && only.stream().noneMatch(name -> name.name().equals(range.name()))) {
            return;
        }
        if (range.origin() instanceof Range.Stored stored) {
            tables.policies(stored.relation(), Operation.UPDATE);
            if (stored.relation().isReference()) {
                conduct.needs(Footprint.HOME, "locks rows of reference table " + stored.relation());
            }
        } else if (range.origin() instanceof Range.View view) {
            view.definition()
                    .statement()
                    .findAll(FromItem.Table.class)
                    .forEach(t -> lock(t, List.of(), view.definition()));
        } else if (range.origin() instanceof Range.Subquery subquery) {
            subquery.query().findAll(FromItem.Table.class).forEach(table -> lock(table, List.of(), resolution));
        }
    }

    private void creates(boolean temporary) {
        conduct.add(Conduct.Trait.WRITES, Conduct.Trait.IMPURE);
        conduct.needs(Footprint.HOME, "creates a table");
        if (temporary) {
            conduct.effects.add(Effects.Kind.TEMPORARY_OBJECTS);
        } else {
            changesSchema();
        }
    }

    private void changesSchema() {
        conduct.changesSchema(place.client() ? Footprint.HOME : Footprint.EVERY_SHARD);
    }

    private void refresh(@Nullable Relation view) {
        conduct.add(Conduct.Trait.WRITES);
        conduct.needs(Footprint.HOME, "refreshes a materialized view");
        if (view != null && view.view() != null) {
            conduct.relations.put(view.name(), view);
            Inputs inputs =
                    Inputs.ofDefinition(Resolution.of(view.view().definition(), Names.qualified(code.schema())));
            new Survey(code, place, Pruning.of(inputs, null, Facts.NONE), conduct).statement(inputs);
        }
    }

    private void command(Command command) {
        if (command instanceof Command.Notify) {
            conduct.effects.add(Effects.Kind.NOTIFY);
            conduct.add(Conduct.Trait.WRITES);
        }
        if (command instanceof Command.Notify
                || command instanceof Command.Listen
                || command instanceof Command.Unlisten) {
            conduct.needs(Footprint.HOME, "uses LISTEN or NOTIFY, which work on the home shard");
        }
        if (!place.client() && command instanceof Command.SetConstraints set) {
            Deferrals.survey(set, code.schema(), conduct);
        }
        if (place.client() || command instanceof Command.Notify || command instanceof Command.SetConstraints) {
            return;
        }
        conduct.effects.add(Effects.Kind.OPAQUE);
        if (command instanceof Command.Set set
                && set.settings().getFirst().name().equals("search_path")) {
            conduct.unreadable(code.schema(), "changes search_path as it runs");
        }
    }

    /** Inside code, a statement about tables that the schema lacks is taken to be about temporary ones. */
    private void definition(Ddl ddl, Resolution resolution) {
        boolean aboutTemporary = ddl.temporary()
                || (!place.client()
                        && (ddl.objectKind().equals("index")
                                || (ddl.objectKind().equals("table")
                                        && !ddl.verb().equals("create")))
                        && Lexer.tokens(resolution.source()).stream()
                                .filter(Token::isName)
                                .noneMatch(word -> code.schema().hasRelationNamed(word.text())));
        if (aboutTemporary) {
            creates(true);
        } else {
            changesSchema();
        }
    }

    /**
     * Takes on what code does.
     *
     * @param wayOut the hint if the statement needs several shards; null if the code needn't stop it from that
     */
    void runs(String what, Conduct body, Footprint footprint, @Nullable String wayOut) {
        conduct.runs(what, body);
        Footprint needed = footprint.placesOnly();
        for (Footprint.Part part : footprint.parts()) {
            if (isScopedTo(part.keyspace())) {
                needed = needed.requiring(
                        new KeyScope.Requirement(
                                part.keys(),
                                part.keyspace().keyType(),
                                SqlError.refusal(
                                        "run " + what + " in a key scope",
                                        "It " + body.reason()
                                                + ", and the scope can't filter what runs inside a shard.",
                                        "Pass it the key and declare that with create_distributed_function, or leave the scope.")));
            }
        }
        if (wayOut != null && needed.isPlaced()) {
            needed = needed.refusedOverSeveral(SqlError.refusal(
                    "run " + what + " over several shards",
                    "It " + body.reason() + ", and code inside a shard sees that shard alone.",
                    wayOut));
        }
        conduct.needs(needed, "runs " + what + ", which " + body.reason());
    }
}
