package dev.drover.planner.route;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.KeyType;
import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Names;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.DataType;
import dev.drover.planner.schema.QualifiedName;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Routine;
import dev.drover.planner.schema.Schema;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.Identifiers;
import dev.drover.planner.sql.Lexer;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Utility;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Reads the code that runs inside a shard, for one statement's plan. In the footprints that it gives, {@link
 * KeyFilter.Symbol symbols} stand for a routine's parameters, and {@link #ROW} for the key of the row at hand.
 */
final class CodeSurvey {
    static final String ROW = "row";

    /** The symbol for that row's split column. */
    static final String ROW_BUCKET = "row's split column";

    private static final int MAX_DEPTH = 50;
    private static final Set<String> NATIVE_LANGUAGES = Set.of("c", "internal");
    private static final int REFCURSOR = 1790;
    private static final Pattern PATH_ITEM = Pattern.compile("\"((?:[^\"]|\"\")*)\"|[^\\s,]+");
    private static final Pattern CUSTOM_SETTING =
            Pattern.compile("(?i)(?:set_config\\s*\\(\\s*'+|\\bset\\s+(?:session\\s+|local\\s+)?)\"?(\\w+\\.[\\w.]+)");

    private final PlanContext context;
    private final Schema schema;
    private final Map<Use, Conduct> known = new HashMap<>();
    private final Map<Integer, Conduct> domains = new HashMap<>();
    private final Set<Use> open = new HashSet<>();
    private final Set<Use> recursive = new HashSet<>();
    private final Set<List<Object>> openExpressions = new HashSet<>();

    /** @param table the table that it is a trigger of, or 0 */
    private record Use(int routine, int table, Names names) {}

    CodeSurvey(PlanContext context) {
        this.context = context;
        schema = context.schema();
    }

    Schema schema() {
        return schema;
    }

    /** The symbol for an input parameter, counted from 0; null unless it is of a key's type. */
    static KeyFilter.@Nullable Symbol parameter(Routine routine, int index) {
        KeyType type = KeyType.ofOrderedOid(routine.parameters().get(index).typeOid());
        return type == null ? null : new KeyFilter.Symbol("$" + (index + 1), type);
    }

    /** @param caller how names are found where it is called; null for the session's way */
    Conduct routine(Routine routine, @Nullable Names caller, @Nullable Relation table) {
        Use use = new Use(routine.oid(), table == null ? 0 : table.oid(), caller == null ? context.names() : caller);
        Conduct conduct = known.get(use);
        if (conduct != null) {
            return conduct;
        }
        conduct = new Conduct();
        List<Use> cycle = open.stream()
                .filter(o -> o.routine() == use.routine() && o.table() == use.table())
                .toList();
        if (!cycle.isEmpty()) {
            recursive.addAll(cycle);
            return conduct;
        }
        if (open.size() >= MAX_DEPTH) {
            conduct.unreadable(schema, "calls functions more than " + MAX_DEPTH + " deep");
            return conduct;
        }
        open.add(use);
        read(routine, use.names(), table, conduct);
        open.remove(use);
        if (recursive.remove(use) && table == null) {
            // The inner call may be for other keys.
            conduct = conduct.needingOnly(conduct.footprint().replace(leaf -> KeyFilter.ALL), conduct.reason());
        }
        conduct = asDeclared(routine, table, conduct);
        if (routine.code() == null
                ? routine.name().name().equals("current_query")
                : !routine.name().schema().equals("drover")) {
            conduct.add(Conduct.Trait.OBSERVED);
        }
        known.put(use, conduct);
        return conduct;
    }

    /** Its owner's word replaces what was read. It doesn't cover visible DDL, NOTIFY or writes to reference tables. */
    private static Conduct asDeclared(Routine routine, @Nullable Relation table, Conduct read) {
        Routine.Declared declared = routine.distribution();
        if (declared == null || read.has(Conduct.Trait.CHANGES_SCHEMA)) {
            return read;
        }
        boolean writesReference = read.has(Conduct.Trait.WRITES_REFERENCE) && !read.has(Conduct.Trait.UNREADABLE);
        boolean notifies = read.effects.contains(Effects.Kind.NOTIFY);
        Footprint footprint = writesReference || notifies ? Footprint.HOME : Footprint.ANYWHERE;
        footprint = footprint.union(declaredRows(routine, declared, table, read.footprint()));
        String reason = notifies
                ? "notifies listeners, who are on the home shard"
                : "works on the rows of the key that it is given";
        Conduct conduct = read.needingOnly(footprint, writesReference ? "writes a reference table" : reason);
        conduct.traits.remove(Conduct.Trait.UNREADABLE);
        conduct.add(Conduct.Trait.DECLARED);
        if (!writesReference) {
            conduct.traits.remove(Conduct.Trait.WRITES_REFERENCE);
        }
        return conduct;
    }

    /** The word is for a whole key. Only the code itself can show that one part of a split key will do. */
    private static Footprint declaredRows(
            Routine routine, Routine.Declared declared, @Nullable Relation table, Footprint read) {
        Keyspace keyspace = declared.keyspace();
        if (keyspace != null && declared.parameter() >= 0) {
            KeyFilter key = new KeyFilter.Symbol("$" + (declared.parameter() + 1), keyspace.keyType());
            return keepsToSplitKey(read, keyspace, key::equals) ? read : Footprint.of(keyspace, key);
        }
        if (table != null && table.isDistributed() && keepsToSplitKey(read, table.keyspace(), TableSurvey::isRowKey)) {
            return read;
        }
        return Footprint.union(read.parts().stream()
                .map(Footprint.Part::keyspace)
                .filter(Keyspace::split)
                .map(split -> Footprint.ANYWHERE.requiring(WholeKeys.forCode(split, "function " + routine.name())))
                .toList());
    }

    private static boolean keepsToSplitKey(Footprint read, Keyspace keyspace, Predicate<KeyFilter> key) {
        return keyspace.split()
                && read.isPlaced()
                && !read.needsHome()
                && read.parts().stream()
                        .allMatch(part ->
                                part.keyspace().equals(keyspace) && part.keys().isWithin(key));
    }

    private void read(Routine routine, Names caller, @Nullable Relation table, Conduct conduct) {
        Routine.Code code = routine.code();
        if (code == null) {
            return;
        }
        for (QualifiedName support : code.supportFunctions()) {
            for (Routine function : schema.routines(support)) {
                Conduct inner = routine(function, caller, null);
                conduct.absorb(inner);
                conduct.needs(inner.footprint().replace(leaf -> KeyFilter.ALL), inner.reason());
            }
        }
        if (code.parameterDefaults() != null) {
            Survey.Place atCall = new Survey.Place(false, caller, Set.of());
            body(
                    "sql",
                    "SELECT " + code.parameterDefaults(),
                    Names.qualified(schema),
                    atCall,
                    conduct,
                    (b, expr) -> null);
        }
        if (NATIVE_LANGUAGES.contains(code.language())) {
            return;
        }
        if (routine.result().typeOid() == REFCURSOR
                || routine.result().columns().stream().anyMatch(column -> column.typeOid() == REFCURSOR)) {
            // It leaves a cursor open.
            conduct.effects.add(Effects.Kind.OPAQUE);
        }
        String path = code.settings().get("search_path");
        Names names = code.standardBody()
                ? Names.qualified(schema)
                : path == null ? caller : caller.withSearchPath(schemas(path));
        Set<String> transitionTables = table == null
                ? Set.of()
                : table.behavior().triggers().stream()
                        .flatMap(trigger -> trigger.transitionTables().stream())
                        .collect(Collectors.toSet());
        Survey.Place place =
                new Survey.Place(false, code.standardBody() && path == null ? caller : names, transitionTables);
        Body body = body(
                code.language(), code.body(), names, place, conduct, (b, expr) -> variable(routine, table, b, expr));
        if (body != null && table != null && schema.convertsWithCode()) {
            takeOn(
                    new Conversions(this, place.names())
                            .automaticCasts(List.of(table.name().name()), false),
                    conduct);
        }
        if (body != null && table != null && table.isDistributed() && assignsPlace(body, table)) {
            conduct.add(Conduct.Trait.ASSIGNS_KEY);
        }
        if (routine.volatility() == Routine.Volatility.VOLATILE) {
            // Each of its statements takes a snapshot of its own.
            conduct.seen = TableSet.NONE;
            if (conduct.has(Conduct.Trait.UNREADABLE)) {
                mayDoAnything(conduct);
            }
        }
    }

    private List<String> schemas(String searchPath) {
        return PATH_ITEM
                .matcher(searchPath)
                .results()
                .map(item -> item.group(1) == null
                        ? Identifiers.fold(item.group())
                        : item.group(1).replace("\"\"", "\""))
                .map(name -> name.equals("$user") ? context.role() : name)
                .toList();
    }

    Conduct block(Utility.Do block, Names names) {
        Conduct conduct = new Conduct();
        body(
                block.language(),
                block.body(),
                names,
                new Survey.Place(false, names, Set.of()),
                conduct,
                (b, expr) -> null);
        if (conduct.has(Conduct.Trait.UNREADABLE)) {
            mayDoAnything(conduct);
        }
        return conduct;
    }

    static void mayDoAnything(Conduct conduct) {
        conduct.add(Conduct.Trait.WRITES, Conduct.Trait.WRITES_REFERENCE);
        conduct.writes(TableSet.ALL);
        conduct.effects.add(Effects.Kind.OPAQUE);
    }

    private interface Variables {
        KeyFilter.@Nullable Symbol find(Body body, Expr expr);
    }

    private @Nullable Body body(
            String language, String text, Names names, Survey.Place place, Conduct conduct, Variables variables) {
        CUSTOM_SETTING
                .matcher(text)
                .results()
                .forEach(m -> conduct.customSettings.add(m.group(1).toLowerCase(Locale.ROOT)));
        if (!language.equals("sql") && !language.equals("plpgsql")) {
            conduct.unreadable(schema, "is written in " + language + ", which Drover doesn't read");
            return null;
        }
        try {
            Body body = new Body(text);
            for (String sql : body.statements()) {
                Inputs inputs = Inputs.ofBody(Resolution.of(sql, names), expr -> variables.find(body, expr));
                new Survey(this, place, Pruning.of(inputs, null, Facts.NONE), conduct).statement(inputs);
            }
            if (language.equals("plpgsql") && schema.convertsWithCode()) {
                // Declarations name types too.
                List<String> words = Conversions.words(Lexer.tokens(text, true));
                Conversions conversions = new Conversions(this, place.names());
                takeOn(conversions.automaticCasts(words, false), conduct);
                takeOn(conversions.automaticChecks(words), conduct);
            }
            if (body.endsTransaction()) {
                conduct.effects.add(Effects.Kind.ENDS_TRANSACTION);
            }
            if (body.buildsDefinitions()) {
                conduct.changesSchema(Footprint.EVERY_SHARD);
            }
            if (body.unreadable() != null) {
                conduct.unreadable(schema, body.unreadable());
            }
            return body;
        } catch (SqlError unparsed) {
            conduct.unreadable(schema, "has SQL that Drover doesn't read (" + unparsed.getMessage() + ")");
            return null;
        }
    }

    private static void takeOn(List<Conversions.Conversion> conversions, Conduct conduct) {
        for (Conversions.Conversion conversion : conversions) {
            conduct.absorb(conversion.body());
            conduct.needs(
                    conversion.footprint(),
                    "may run " + conversion.what() + ", which "
                            + conversion.body().reason());
        }
    }

    /** For a domain's own checks. */
    Conduct checks(DataType domain) {
        // A check may come back to its own domain, and then finds nothing more.
        Conduct conduct = domains.putIfAbsent(domain.oid(), new Conduct());
        if (conduct == null) {
            conduct = new Conduct();
            String sql = "SELECT " + String.join(", ", domain.checks());
            Survey.Place place = new Survey.Place(false, null, Set.of());
            body("sql", sql, Names.qualified(schema), place, conduct, (b, expr) -> null);
            domains.put(domain.oid(), conduct);
        }
        return conduct;
    }

    private static KeyFilter.@Nullable Symbol variable(
            Routine routine, @Nullable Relation table, Body body, Expr expr) {
        List<String> path = expr instanceof Expr.Column column ? column.names() : List.of();
        if (table != null && table.isDistributed()) {
            return table.placingColumns().stream()
                    .filter(own -> path.equals(List.of("new", own.name())) || path.equals(List.of("old", own.name())))
                    .filter(own -> !body.mayChange(path.getFirst(), own.name()))
                    .map(own -> ofRow(table, own))
                    .findFirst()
                    .orElse(null);
        }
        for (int i = 0; i < routine.parameters().size(); i++) {
            String name = routine.parameters().get(i).name();
            // PL/pgSQL counts OUT parameters too, and they may come first.
            boolean numbered = expr instanceof Expr.Param param
                    && param.number() == i + 1
                    && (routine.result().columns().isEmpty() || isSql(routine));
            if (numbered
                    || path.equals(List.of(name))
                    || path.equals(List.of(routine.name().name(), name))) {
                return body.mayChange(name) || body.mayChange("$" + (i + 1)) ? null : parameter(routine, i);
            }
        }
        return null;
    }

    private static boolean isSql(Routine routine) {
        return routine.code() != null && routine.code().language().equals("sql");
    }

    private static boolean assignsPlace(Body body, Relation table) {
        return table.placingColumns().stream().anyMatch(column -> body.assigns("new", column.name()));
    }

    private static KeyFilter.Symbol ofRow(Relation table, Column placing) {
        return new KeyFilter.Symbol(placing.equals(table.keyColumn()) ? ROW : ROW_BUCKET, placing.keyType());
    }

    /** That the columns which place a distributed table's row are {@link #ROW} and {@link #ROW_BUCKET}. */
    static Facts oneRow(Range range, Relation table) {
        return Facts.all(table.placingColumns().stream()
                .map(own -> Facts.in(new Binding.Field(range, table.columnIndex(own.name())), ofRow(table, own)))
                .toList());
    }

    /** For an expression over one row of a table: a policy, a default or a check. */
    Conduct expression(Relation table, String sql) {
        Conduct conduct = new Conduct();
        List<Object> use = List.of(table.name(), sql);
        if (!openExpressions.add(use)) {
            return conduct;
        }
        Resolution select =
                Resolution.of("SELECT (" + sql + ") FROM " + table.name().sql(), Names.qualified(schema));
        Range own = select.ranges().getFirst();
        Facts assumed = table.isDistributed() ? oneRow(own, table) : Facts.NONE;
        Inputs inputs = Inputs.ofDefinition(select);
        Survey.Place place = new Survey.Place(false, null, Set.of());
        new Survey(this, place, Pruning.of(inputs, null, assumed), conduct).statementBesides(inputs, own);
        openExpressions.remove(use);
        return conduct;
    }

    /** Whether each shard has a range of the sequence's values, as it does if a distributed table's default uses it. */
    boolean isDivided(Relation sequence) {
        String name = Quote.qualified(sequence.name().schema(), sequence.name().name());
        String call = "nextval('" + name.replace("'", "''") + "'";
        return schema.relations().stream()
                .filter(Relation::isDistributed)
                .flatMap(table -> table.columns().stream())
                .anyMatch(column ->
                        column.defaultSql() != null && column.defaultSql().contains(call));
    }
}
