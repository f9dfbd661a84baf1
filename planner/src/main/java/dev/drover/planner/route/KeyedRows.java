package dev.drover.planner.route;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.FromItem;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Source;
import dev.drover.planner.sql.Template;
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

/** Narrows one keyspace's tables, also behind views, to the rows whose key meets a condition. */
final class KeyedRows {
    private final PlanContext context;
    private final Keyspace keyspace;
    private final String tag;
    private final String occasion;
    private final boolean bySlot;
    private final Condition condition;

    /** Gives the SQL for the test. */
    interface Condition {
        /** The bucket's hash is null unless the rows are told apart by slot, and have a split column */
        String of(String key, @Nullable String bucketHash);
    }

    /**
     * @param tag keeps the aliases that this rewrite adds apart from another's
     * @param occasion ends a refusal's "Drover can't use view v"
     * @param bySlot whether the condition may differ among the rows of a split key
     */
    KeyedRows(
            PlanContext context, Keyspace keyspace, String tag, String occasion, boolean bySlot, Condition condition) {
        this.bySlot = bySlot;
        this.context = context;
        this.keyspace = keyspace;
        this.tag = tag;
        this.occasion = occasion;
        this.condition = condition;
    }

    /** The statement with its filters; null if it needs none. */
    @Nullable
    Template rewrite(Resolution resolution) {
        List<Template.Edit> edits = edits(resolution, true);
        Source source = resolution.source();
        return edits.isEmpty()
                ? null
                : Template.builder(source).copy(source.body(), edits).build();
    }

    /** @param asClient whether the relations that it names are read with the client's rights */
    private List<Template.Edit> edits(Resolution resolution, boolean asClient) {
        Map<Range, String> conditions = new HashMap<>();
        List<Template.Edit> inlined = new ArrayList<>();
        Set<Range> targets = resolution.statement().findAll(Dml.class).stream()
                .map(dml -> resolution.range(dml.table()))
                .collect(Collectors.toSet());
        for (Range range : resolution.ranges()) {
            int key = keyColumn(range);
            if (key >= 0) {
                conditions.put(range, condition.of(RowFilters.column(range, key), bucketHash(range)));
            } else if (range.origin() instanceof Range.View view && areIn(view.definition())) {
                inlined.add(inline(
                        range,
                        view,
                        targets.contains(range),
                        asClient ? privilegeCheck(resolution, range, view) : null));
            }
        }
        List<Template.Edit> edits = new ArrayList<>(RowFilters.edits(resolution, tag, conditions::get));
        edits.addAll(inlined);
        return edits;
    }

    private @Nullable String bucketHash(Range range) {
        Relation table = range.relation();
        return bySlot && table != null && table.splitIndex() >= 0
                ? table.placingColumns().getLast().keyType().hashSql(RowFilters.column(range, table.splitIndex()))
                : null;
    }

    /** The column to filter a range by, or -1. */
    private int keyColumn(Range range) {
        if (isOfKeyspace(range)) {
            return Objects.requireNonNull(range.relation()).keyIndex();
        }
        if (!(range.origin() instanceof Range.View view)
                || !areIn(view.definition())
                || tables(view.definition()).anyMatch(table -> bucketHash(table) != null)) {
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
        KeyFilter key = new KeyFilter.Symbol(KeyScope.SETTING, keyspace.keyType());
        Pruning pruning = Pruning.ofOutput(inputs, query, column, key);
        return tables(view).allMatch(table -> pruning.keys(table).isWithin(key::equals));
    }

    /** In place of the view, its definition is read with the client's rights, which must give the same rows. */
    private Template.Edit inline(Range range, Range.View view, boolean written, @Nullable String check) {
        Resolution definition = view.definition();
        Relation.View options = Objects.requireNonNull(view.relation().view());
        boolean sameRows = options.securityInvoker()
                || options.owner().equals(context.role())
                || definition.ranges().stream()
                        .map(Range::relation)
                        .noneMatch(r -> r != null && r.behavior().rowSecurity());
        if (written || !sameRows || !(range.item() instanceof FromItem.Table table)) {
            throw SqlError.refusal(
                    "use view " + view.relation() + " " + occasion,
                    "None of its columns is the key of all the rows behind it.",
                    "Add the key to the view's columns, or use its tables.");
        }
        Source source = definition.source();
        String query = Template.builder(source)
                .copy(source.body(), edits(definition, check != null && options.securityInvoker()))
                .build()
                .render(source);
        if (check != null) {
            query = "SELECT * FROM (" + query + ") drover_view WHERE " + check;
        }
        String columns = range.columns().stream().map(Quote::identifier).collect(Collectors.joining(", "));
        return new Template.Edit(
                table.span(), "(" + query + ") " + Quote.identifier(range.name()) + " (" + columns + ")");
    }

    /** A condition that is always true, and needs the right to read the columns that the statement uses of the view. */
    private static String privilegeCheck(Resolution resolution, Range range, Range.View view) {
        List<Binding> used = new ArrayList<>();
        resolution.statement().findAll(Expr.Column.class).forEach(column -> used.add(resolution.binding(column)));
        resolution.statement().findAll(Expr.Star.class).stream()
                .flatMap(star -> resolution.expansion(star).columns().stream())
                .forEach(output -> used.add(output.binding()));
        return used.stream()
                .flatMap(binding -> binding instanceof Binding.Field field
                                && field.range().equals(range)
                        ? Stream.of(view.relation().columns().get(field.index()).name())
                        : Stream.empty())
                .distinct()
                .map(Quote::identifier)
                .collect(Collectors.joining(
                        ", ",
                        "NOT EXISTS (SELECT ",
                        " FROM " + view.relation().name().sql() + " WHERE false)"));
    }

    boolean areIn(Resolution resolution) {
        return tables(resolution).findAny().isPresent();
    }

    private Stream<Range> tables(Resolution resolution) {
        return resolution.withViews().stream()
                .flatMap(part -> part.ranges().stream())
                .filter(this::isOfKeyspace);
    }

    private boolean isOfKeyspace(Range range) {
        Relation relation = range.relation();
        return relation != null
                && relation.isDistributed()
                && relation.keyspace().equals(keyspace);
    }
}
