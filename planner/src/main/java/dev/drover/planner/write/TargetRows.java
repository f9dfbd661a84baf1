package dev.drover.planner.write;

import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Outputs;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.UniqueKey;
import dev.drover.planner.sql.Clause;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.FromItem;
import dev.drover.planner.sql.Lexer;
import dev.drover.planner.sql.Node;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Source;
import dev.drover.planner.sql.Span;
import dev.drover.planner.sql.Template;
import dev.drover.planner.sql.Token;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** SQL about the rows that an UPDATE, DELETE or MERGE matches, with holes for what has been taken out of it. */
record TargetRows(Resolution resolution, Dml dml, Sharing sharing) {
    Range named() {
        return resolution.range(dml.table());
    }

    Clause<Expr> where() {
        return dml instanceof Dml.Update update ? update.where() : ((Dml.Delete) dml).where();
    }

    /** The parts of its WHERE or ON that give one answer however often they are asked. */
    List<Expr> steadyConditions() {
        return conditions().filter(each -> !sharing.contents().isVolatile(each)).toList();
    }

    List<Expr> volatileConditions() {
        return conditions().filter(sharing.contents()::isVolatile).toList();
    }

    private Stream<Expr> conditions() {
        List<Expr> whole = dml instanceof Dml.Merge merge ? List.of(merge.on()) : where().items();
        return whole.stream().flatMap(condition -> condition.conjuncts().stream());
    }

    /** A query on all of the target's rows, to which conditions can be added with AND. */
    Template.Builder all(Template values, List<? extends Node> reads) {
        return sharing.select(reads, "SELECT ")
                .append(values)
                .text(" FROM ")
                .copy(dml.table().span())
                .text(" WHERE true");
    }

    /** The same, on those that meet the steady conditions. The caller is to add the other nodes that it reads. */
    Template.Builder matching(Template values, List<? extends Node> reads) {
        List<FromItem> others = WritingCtes.otherItems(dml);
        List<Expr> conditions = steadyConditions();
        List<Node> nodes = new ArrayList<>(reads);
        nodes.addAll(others);
        nodes.addAll(conditions);
        Template.Builder sql = all(values, nodes);
        // Those on the target alone stay outside, where they can name its shards.
        List<Expr> joining = conditions.stream()
                .filter(each -> !others.isEmpty() && !namesOnlyTarget(each))
                .toList();
        conditions.stream().filter(each -> !joining.contains(each)).forEach(each -> require(sql, each));
        if (!others.isEmpty()) {
            String separator = " AND EXISTS (SELECT FROM ";
            for (FromItem item : others) {
                sql.text(separator).copy(item.span(), sharing.edits());
                separator = ", ";
            }
            sql.text(" WHERE true");
            joining.forEach(each -> require(sql, each));
            sql.text(")");
        }
        return sql;
    }

    private boolean namesOnlyTarget(Expr condition) {
        return sharing.contents().bindings(condition).stream()
                .allMatch(binding ->
                        binding instanceof Binding.Field field && field.range().equals(named()));
    }

    void require(Template.Builder sql, Expr condition) {
        sql.text(" AND (").copy(condition.span(), sharing.edits()).text(")");
    }

    /** Edits that hide from the write all rows but those that meet a condition. */
    List<Template.Edit> confinedTo(String isPicked) {
        if (!(dml instanceof Dml.Merge merge)) {
            Clause<Expr> where = where();
            Template.Builder sql = Template.builder(resolution.source()).text(" WHERE ");
            if (where.isPresent()) {
                sql.text("(").copy(where.content(), sharing.edits()).text(") AND ");
            }
            return List.of(new Template.Edit(where.span(), sql.text(isPicked).build()));
        }
        List<Template.Edit> edits = new ArrayList<>(List.of(and(merge.on(), isPicked)));
        for (Part.MergeWhen when : merge.whens()) {
            if (when.match() == Part.MergeWhen.Match.NOT_MATCHED_BY_SOURCE) {
                Expr condition = when.condition();
                edits.add(
                        condition == null
                                ? new Template.Edit(then(when), "AND " + isPicked)
                                : and(condition, isPicked));
            }
        }
        return edits;
    }

    private Template.Edit and(Expr condition, String more) {
        return new Template.Edit(
                condition.span(),
                Template.builder(resolution.source())
                        .text("(")
                        .copy(condition.span(), sharing.edits())
                        .text(") AND " + more)
                        .build());
    }

    /** The place before the THEN of a WHEN that has no condition. */
    private Span then(Part.MergeWhen when) {
        Source source = resolution.source();
        return Lexer.tokens(source).stream()
                .map(Token::span)
                .filter(span -> when.span().contains(span) && source.text(span).equalsIgnoreCase("then"))
                .map(span -> Span.at(span.start()))
                .findFirst()
                .orElseThrow();
    }

    /** Whether a row that stops matching would call for an INSERT that no shard is ready to make. */
    boolean mustKeepMatches() {
        return dml instanceof Dml.Merge merge
                && Matching.changesMatches(merge)
                && MergePlanner.needsMatching(resolution);
    }

    boolean mayAssign(Relation table, List<String> columns) {
        List<String> named = asNamed(table, columns);
        boolean generated =
                table.columns().stream().anyMatch(column -> column.isGenerated() && columns.contains(column.name()));
        return dml.findAll(Part.Assignment.class).stream()
                .flatMap(assignment -> assignment.columns().stream())
                .anyMatch(column -> generated || named.contains(column.name()));
    }

    String locking() {
        return " FOR NO KEY UPDATE OF " + Quote.identifier(named().name());
    }

    /** The target's columns as a list in SQL. */
    String list(List<String> columns) {
        return columns.stream()
                .map(name -> Quote.qualified(named().name(), name))
                .collect(Collectors.joining(", "));
    }

    /** The columns of {@link #keyColumns}, as the named table or view calls them. */
    List<String> key(Relation table) {
        return asNamed(table, keyColumns(table));
    }

    /** What the named table or view calls some of the table's columns. It leaves out those that a view hides. */
    List<String> asNamed(Relation table, List<String> columns) {
        return columns.stream()
                .map(name -> place(named(), table.columnIndex(name)))
                .filter(place -> place >= 0)
                .map(named().columns()::get)
                .toList();
    }

    /** Policies for SELECT bind a write only if it does. */
    boolean readsTarget() {
        return sharing.contents().rangesNamedIn(dml).anyMatch(named()::equals);
    }

    /** A condition that reading more of the target brings no policies with it. */
    String keepsPoliciesSql(Relation table) {
        if (!table.behavior().rowSecurity() || readsTarget()) {
            return "true";
        }
        return table.equals(named().relation())
                ? "NOT pg_catalog.row_security_active("
                        + Quote.literal(table.name().sql()) + ")"
                : "false";
    }

    /** The columns of a key that the statement can name; or none. */
    List<String> keyColumns(Relation table) {
        return keys(table)
                .map(UniqueKey::columns)
                .filter(columns -> asNamed(table, columns).size() == columns.size())
                .findFirst()
                .orElse(List.of());
    }

    /** The unique keys that every row has a value of, the primary one first. */
    static Stream<UniqueKey> keys(Relation table) {
        return table.constraints().uniqueKeys().stream()
                .filter(key -> !key.partialOrExpression())
                .filter(key -> key.columns().stream()
                        .allMatch(name ->
                                Objects.requireNonNull(table.column(name)).notNull()))
                .sorted(Comparator.comparing(key -> !key.primary()));
    }

    /** Where a column of the table behind a range is among the range's own; or -1. */
    private static int place(Range range, int column) {
        if (!(range.origin() instanceof Range.View view)) {
            return column;
        }
        Query query = (Query) view.definition().statement();
        FromItem.Table item = (FromItem.Table)
                Objects.requireNonNull(((Query.Select) query.body()).from().item());
        Range inner = view.definition().range(item);
        Binding wanted = new Binding.Field(inner, place(inner, column));
        return view.definition().outputs(query).columns().stream()
                .map(Outputs.Output::binding)
                .toList()
                .indexOf(wanted);
    }
}
