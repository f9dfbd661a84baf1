package dev.drover.planner.route;

import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.schema.Column;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Clause;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.FromItem;
import dev.drover.planner.sql.Lexer;
import dev.drover.planner.sql.Node;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Span;
import dev.drover.planner.sql.Template;
import dev.drover.planner.sql.Token;
import dev.drover.planner.sql.Utility;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Rewrites a statement so that it sees only some rows of some tables. A table stays the table that it was, so its
 * system columns, row type, column grants and row locks work as before.
 */
public final class RowFilters {
    private final Resolution resolution;
    private final String tag;
    private final Function<Range, @Nullable String> conditions;
    private final List<Template.Edit> edits = new ArrayList<>();
    /** They come last, as one may start just where the edit of a joined table ends. */
    private final List<Template.Edit> newClauses = new ArrayList<>();

    private RowFilters(Resolution resolution, String tag, Function<Range, @Nullable String> conditions) {
        this.resolution = resolution;
        this.tag = tag;
        this.conditions = conditions;
    }

    /**
     * The edits that filter the statement's own tables and views, but for an INSERT's target.
     *
     * @param tag a part of each alias that it adds
     * @param conditions SQL over a range's {@linkplain #column columns}, or null to leave it whole
     */
    public static List<Template.Edit> edits(
            Resolution resolution, String tag, Function<Range, @Nullable String> conditions) {
        RowFilters filters = new RowFilters(resolution, tag, conditions);
        resolution.statement().walk(node -> {
            filters.visit(node);
            return true;
        });
        filters.edits.addAll(filters.newClauses);
        return filters.edits;
    }

    /** A column of a range, as SQL. */
    public static String column(Range range, int index) {
        return Quote.qualified(range.name(), range.columns().get(index));
    }

    private void visit(Node node) {
        switch (node) {
            case Query.Select select -> where(select.where(), select.from().items());
            case Query.Table table
            when condition(table.table()) != null -> {
                edits.add(new Template.Edit(
                        new Span(table.span().start(), table.table().span().start()), "SELECT * FROM "));
                insert(table.span().end(), " WHERE " + condition(table.table()));
            }
            case FromItem.Join join -> {
                inPlace(join.left());
                inPlace(join.right());
            }
            case Dml.Update update ->
                where(update.where(), with(update.table(), update.from().items()));
            case Dml.Delete delete ->
                where(delete.where(), with(delete.table(), delete.using().items()));
            case Dml.Merge merge -> merge(merge);
            case Utility.Copy copy when copy.table() != null && !copy.from() -> copy(copy, copy.table());
            default -> {}
        }
    }

    private static List<FromItem> with(FromItem target, List<FromItem> others) {
        return Stream.concat(Stream.of(target), others.stream()).toList();
    }

    private void where(Clause<Expr> where, List<FromItem> items) {
        String all =
                items.stream().map(this::condition).filter(Objects::nonNull).collect(Collectors.joining(" AND "));
        if (all.isEmpty() || where.item() instanceof Expr.CurrentOf) {
            return;
        }
        if (where.isPresent()) {
            insert(where.content().start(), all + " AND (");
            insert(where.content().end(), ")");
        } else {
            newClauses.add(new Template.Edit(Span.at(where.span().start()), "WHERE " + all));
        }
    }

    /** A join with one row of no columns filters a table where it stands, under any outer join. */
    private void inPlace(FromItem item) {
        String condition = condition(item);
        if (condition != null) {
            insert(item.span().start(), "(");
            insert(item.span().end(), "JOIN (SELECT) drover_" + tag + "_" + edits.size() + " ON " + condition + ")");
        }
    }

    private void merge(Dml.Merge merge) {
        inPlace(merge.source());
        String condition = condition(merge.table());
        if (condition == null) {
            return;
        }
        List<Token> tokens = Lexer.tokens(resolution.source());
        insert(firstWord(tokens, merge.source().span().end(), "on").end(), condition + " AND (");
        insert(merge.whens().getFirst().span().start(), ")");
        for (Part.MergeWhen when : merge.whens()) {
            if (when.match() != Part.MergeWhen.Match.NOT_MATCHED_BY_SOURCE) {
                continue;
            }
            Expr own = when.condition();
            if (own == null) {
                insert(firstWord(tokens, when.span().start(), "then").start(), "AND " + condition);
            } else {
                insert(firstWord(tokens, when.span().start(), "and").end(), condition + " AND (");
                insert(firstWord(tokens, own.span().end(), "then").start(), ")");
            }
        }
    }

    private static Token firstWord(List<Token> tokens, int from, String word) {
        return tokens.stream()
                .filter(token -> token.start() >= from && token.is(word))
                .findFirst()
                .orElseThrow();
    }

    private void copy(Utility.Copy copy, FromItem.Table table) {
        Relation relation = resolution.range(table).relation();
        String condition = condition(table);
        if (relation == null || condition == null) {
            return;
        }
        Stream<String> columns = copy.columns().isPresent()
                ? copy.columns().items().stream().map(Part.ColumnTarget::name)
                : relation.columns().stream()
                        .filter(column -> !column.isGenerated())
                        .map(Column::name);
        edits.add(new Template.Edit(
                new Span(
                        table.span().start(),
                        Math.max(table.span().end(), copy.columns().span().end())),
                "(SELECT " + columns.map(Quote::identifier).collect(Collectors.joining(", ")) + " FROM ONLY "
                        + relation.name().sql() + " WHERE " + condition + ")"));
    }

    private @Nullable String condition(FromItem item) {
        return item instanceof FromItem.Table ? conditions.apply(resolution.range(item)) : null;
    }

    private void insert(int offset, String sql) {
        edits.add(new Template.Edit(Span.at(offset), sql));
    }
}
