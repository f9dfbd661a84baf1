package dev.drover.planner.route;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.KeyType;
import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.FromItem;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Source;
import dev.drover.planner.sql.Statement;
import dev.drover.planner.sql.Template;
import dev.drover.planner.sql.Utility;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A key scope: the tables of one keyspace hold one key's rows only. The filters read the key from the shard's own
 * drover.key, so one text, and one prepared statement, serves every key.
 */
final class KeyScope {
    static final String SETTING = "drover.key";

    private final PlanContext context;
    private final Keyspace keyspace;

    /** Keys that must all be the scope's, and the refusal for when that can't be told. */
    record Requirement(KeyFilter keys, KeyType type, SqlError ifUnsure) {
        void check(Arguments arguments) {
            List<String> scope = KeyValues.keys(KeyFilter.scopeKey(type), arguments);
            if (keys.isWithin(leaf -> leaf instanceof KeyFilter.Value value && isOnly(value, scope, arguments))) {
                return;
            }
            if (scope == null
                    || !keys.isWithin(
                            leaf -> leaf instanceof KeyFilter.Value v && KeyValues.keys(v, arguments) != null)) {
                throw ifUnsure;
            }
            throw SqlError.of(SqlState.INSUFFICIENT_PRIVILEGE, "row is outside the key scope")
                    .with(
                            SqlError.DETAIL,
                            SETTING + " is " + arguments.scopeKey() + ", and the statement gives another key.")
                    .with(SqlError.HINT, "Change " + SETTING + ", or reset it.");
        }

        private static boolean isOnly(KeyFilter.Value value, @Nullable List<String> scope, Arguments arguments) {
            if (value.operand() instanceof Operand.ScopeKey) {
                return true;
            }
            List<String> keys = KeyValues.keys(value, arguments);
            return keys != null && scope != null && scope.containsAll(keys);
        }
    }

    KeyScope(PlanContext context, Keyspace keyspace) {
        this.context = context;
        this.keyspace = keyspace;
    }

    /** The statement with its filters; null if it needs none. */
    @Nullable
    Template rewrite(Resolution resolution) {
        refuseWholeTableStatements(resolution);
        List<Template.Edit> edits = edits(resolution);
        Source source = resolution.source();
        return edits.isEmpty()
                ? null
                : Template.builder(source).copy(source.body(), edits).build();
    }

    private void refuseWholeTableStatements(Resolution resolution) {
        Statement statement = resolution.statement();
        if (statement instanceof Utility.Copy copy && copy.from() && holdsScope(resolution)) {
            throw SqlError.refusal(
                    "run COPY FROM in a key scope",
                    "Its rows can't be held to the scope's key.",
                    "Use INSERT, or reset " + SETTING + " first.");
        }
        if (statement instanceof Utility.Truncate truncate && (truncate.cascade() || holdsScope(resolution))) {
            throw SqlError.refusal(
                    "run TRUNCATE in a key scope",
                    "It would remove the rows of every key.",
                    "Use DELETE, or reset " + SETTING + " first.");
        }
    }

    private List<Template.Edit> edits(Resolution resolution) {
        Map<Range, String> conditions = new HashMap<>();
        List<Template.Edit> inlined = new ArrayList<>();
        Set<Range> targets = resolution.statement().findAll(Dml.class).stream()
                .map(dml -> resolution.range(dml.table()))
                .collect(Collectors.toSet());
        for (Range range : resolution.ranges()) {
            int key = keyColumn(range);
            if (key >= 0) {
                conditions.put(range, condition(range, key));
            } else if (range.origin() instanceof Range.View view && holdsScope(view.definition())) {
                inlined.add(inline(range, view, targets.contains(range)));
            }
        }
        List<Template.Edit> edits = new ArrayList<>(RowFilters.edits(resolution, conditions::get));
        edits.addAll(inlined);
        return edits;
    }

    private String condition(Range range, int key) {
        return RowFilters.column(range, key) + " OPERATOR(pg_catalog.=) pg_catalog.current_setting('" + SETTING + "')::"
                + keyspace.keyType().sqlType();
    }

    /** The column to filter a range by, or -1. */
    private int keyColumn(Range range) {
        if (isOfScope(range)) {
            return Objects.requireNonNull(range.relation()).keyIndex();
        }
        if (!(range.origin() instanceof Range.View view) || !holdsScope(view.definition())) {
            return -1;
        }
        return IntStream.range(0, range.columns().size())
                .filter(column -> separatesKeys(view.definition(), column))
                .findFirst()
                .orElse(-1);
    }

    /** Whether the view's rows with one key in this column are exactly those that it has over that key's rows. */
    private boolean separatesKeys(Resolution view, int column) {
        Query query = (Query) view.statement();
        Inputs inputs = Inputs.ofDefinition(view);
        List<Deduction.ColumnFacts> outputs;
        try {
            outputs = new Deduction(inputs, keyspace, new Effort()).outputs(query);
        } catch (Effort.Exhausted tooIntricate) {
            return false;
        }
        if (column >= outputs.size()
                || !outputs.get(column).notNull()
                || !outputs.get(column).keys().isWithin(KeyFilter.scopeKey(keyspace.keyType())::equals)) {
            return false;
        }
        KeyFilter key = new KeyFilter.Symbol(SETTING, keyspace.keyType());
        Pruning pruning = Pruning.ofOutput(inputs, query, column, key);
        return tablesOfScope(view).allMatch(table -> pruning.keys(table).isWithin(key::equals));
    }

    /** In place of the view, its definition is read with the client's rights, which must give the same rows. */
    private Template.Edit inline(Range range, Range.View view, boolean written) {
        Resolution definition = view.definition();
        Relation.View options = Objects.requireNonNull(view.relation().view());
        boolean sameRows = options.securityInvoker()
                || options.owner().equals(context.role())
                || definition.ranges().stream()
                        .map(Range::relation)
                        .noneMatch(r -> r != null && r.behavior().rowSecurity());
        if (written || !sameRows || !(range.item() instanceof FromItem.Table table)) {
            throw SqlError.refusal(
                    "use view " + view.relation() + " in a key scope",
                    "None of its columns is the key of all the rows behind it.",
                    "Add the key to the view's columns, or use its tables.");
        }
        Source source = definition.source();
        String query = Template.builder(source)
                .copy(source.body(), edits(definition))
                .build()
                .render(source);
        String columns = range.columns().stream().map(Quote::identifier).collect(Collectors.joining(", "));
        return new Template.Edit(
                table.span(), "(" + query + ") " + Quote.identifier(range.name()) + " (" + columns + ")");
    }

    private boolean holdsScope(Resolution resolution) {
        return tablesOfScope(resolution).findAny().isPresent();
    }

    private Stream<Range> tablesOfScope(Resolution resolution) {
        return resolution.withViews().stream()
                .flatMap(part -> part.ranges().stream())
                .filter(this::isOfScope);
    }

    private boolean isOfScope(Range range) {
        Relation relation = range.relation();
        return relation != null
                && relation.isDistributed()
                && relation.keyspace().equals(keyspace);
    }
}
