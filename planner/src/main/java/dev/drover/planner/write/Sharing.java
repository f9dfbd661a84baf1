package dev.drover.planner.write;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.route.RowPlaces;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.FromItem;
import dev.drover.planner.sql.Node;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Span;
import dev.drover.planner.sql.Statement;
import dev.drover.planner.sql.Template;
import dev.drover.planner.write.WritePlan.Input;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Takes out of a statement the parts that must be read beforehand, and leaves holes for their rows. It takes the largest
 * uncorrelated subquery that it can, and otherwise a table's rows, as far as its own conditions and columns need them.
 */
final class Sharing {
    private static final int MAX_INPUTS = 1000;

    private final Resolution resolution;
    private final Part.@Nullable With with;
    private final Map<Span, Template.Edit> edits = new HashMap<>();
    private final Contents contents;
    private final Narrowing narrowing;
    private final List<Input> early = new ArrayList<>();
    private final List<Node> earlyNodes = new ArrayList<>();
    private final List<Input> afterWrites = new ArrayList<>();
    private final Set<Span> ctesAfterWrites = new HashSet<>();

    /**
     * What to take out.
     *
     * @param foreign the tables that the statement must not read itself
     * @param onSeveralShards whether it will run several times, so that what must run once is taken out too
     */
    record Need(Predicate<Range> foreign, boolean onSeveralShards) {}

    /** Turns a condition that a range's rows must meet, and that names other ranges, into one on the range alone. */
    interface Narrowing {
        Optional<Template> of(Range range, Expr condition);
    }

    Sharing(Resolution resolution) {
        this(resolution, (range, condition) -> Optional.empty());
    }

    Sharing(Resolution resolution, Narrowing narrowing) {
        this.resolution = resolution;
        this.narrowing = narrowing;
        with = withOf(resolution.statement());
        contents = new Contents(resolution, node -> edits.containsKey(node.span()) && isReplaceable(node));
    }

    private static boolean isReplaceable(Node node) {
        return node instanceof Query || node instanceof FromItem || node instanceof Part.Cte;
    }

    static Part.@Nullable With withOf(Statement statement) {
        return statement instanceof Dml dml ? dml.with() : statement instanceof Query query ? query.with() : null;
    }

    /** A statement's parts, but for its WITH and the table that it writes. */
    static List<Node> partsOf(Statement statement) {
        return statement.children().stream()
                .filter(child -> !(child instanceof Part.With))
                .filter(child -> !(statement instanceof Dml dml
                        && child.span().equals(dml.table().span())))
                .toList();
    }

    static Span afterWith(Statement statement) {
        Part.With own = withOf(statement);
        // In (WITH ... SELECT ...) LIMIT 1 the clause isn't at the start.
        return own == null || own.span().start() > statement.span().start()
                ? statement.span()
                : new Span(own.span().end(), statement.span().end());
    }

    List<Input> inputs() {
        return Stream.concat(early.stream(), afterWrites.stream()).toList();
    }

    /** The parts that have been taken out to run before any write. */
    List<Node> early() {
        return earlyNodes;
    }

    /** Takes what is needed out of the nodes, and out of the CTEs that they name. */
    void take(List<? extends Node> nodes, Need need) {
        Set<Span> seenCtes = new HashSet<>();
        nodes.forEach(node -> visit(node, need, seenCtes));
    }

    private void visit(Node node, Need need, Set<Span> seenCtes) {
        if (contents.isReplaced().test(node)) {
            return;
        }
        if (node instanceof Expr.Subquery exists
                && exists.kind() == Expr.Subquery.Kind.EXISTS
                && goes(exists.query(), need)) {
            Query query = exists.query();
            share(
                    query,
                    "",
                    select(List.of(query), "SELECT true FROM (")
                            .copy(query.span(), edits())
                            .text(") q LIMIT 1"),
                    "");
        } else if (node instanceof Query query && goes(query, need)) {
            share(query, "", whole(query, List.of()), "");
        } else if (node instanceof FromItem.Table table
                && resolution.range(table).origin() instanceof Range.Cte use) {
            Part.Cte cte = use.definition();
            if (isTopLevel(cte) && seenCtes.add(cte.span()) && !edits.containsKey(cte.span())) {
                if (isWanted(cte, need) && !followsWrite(cte)) {
                    shareCte(cte);
                } else {
                    visit(cte.statement(), need, seenCtes);
                }
            }
        } else if ((node instanceof FromItem.Table || node instanceof FromItem.Functions) && goes(node, need)) {
            shareRange(resolution.range((FromItem) node));
        } else {
            node.children().forEach(child -> visit(child, need, seenCtes));
        }
    }

    private boolean isWanted(Node node, Need need) {
        return contents.hasRange(node, need.foreign())
                || (need.onSeveralShards() && contents.mustRunOnce(node) && !contents.hasDistributedTable(node));
    }

    private boolean goes(Node node, Need need) {
        return isWanted(node, need)
                && contents.isUncorrelated(node)
                && !followsWrite(node)
                && ctesNamedIn(node).stream()
                        .allMatch(use -> node.span().contains(use.definition().span())
                                || (isTopLevel(use.definition())
                                        && !use.definition().span().contains(node.span())));
    }

    /** Whether a node reads what a write of the WITH returns. */
    boolean followsWrite(Node node) {
        return contents.hasRange(
                node,
                range -> range.origin() instanceof Range.Cte use
                        && ctesAfterWrites.contains(use.definition().span()));
    }

    private boolean isTopLevel(Part.Cte cte) {
        return with != null && with.ctes().stream().anyMatch(each -> each.span().equals(cte.span()));
    }

    private List<Range.Cte> ctesNamedIn(Node root) {
        List<Range.Cte> uses = new ArrayList<>();
        root.walk(node -> {
            if (contents.isReplaced().test(node)) {
                return false;
            }
            if (node instanceof FromItem.Table table && resolution.range(table).origin() instanceof Range.Cte use) {
                uses.add(use);
            }
            return true;
        });
        return uses;
    }

    /** Takes out a CTE that doesn't write. */
    void shareCte(Part.Cte cte) {
        Template.Builder query =
                prefix(List.of(), Set.of(cte.span())).text("SELECT * FROM " + Quote.identifier(cte.name()));
        replaceCte(
                cte, List.of(), followsWrite(cte), new Input(nextHole(), new WriteSql(query.build()), null, List.of()));
    }

    void replaceCte(Part.Cte cte, List<String> columns, boolean afterWrite, Input input) {
        String list = columns.isEmpty()
                ? ""
                : columns.stream().map(Quote::identifier).collect(Collectors.joining(", ", "(", ")"));
        replace(cte, Quote.identifier(cte.name()) + list + " AS (" + WriteSql.hole(input.hole()) + ")");
        (afterWrite ? afterWrites : early).add(input);
        if (afterWrite) {
            ctesAfterWrites.add(cte.span());
        } else {
            earlyNodes.add(cte);
        }
    }

    /** Takes out, where it can, the parts of an item whose columns aren't all known. PostgreSQL describes an input's. */
    void takeUnknown(FromItem item) {
        if (item instanceof FromItem.Join join) {
            takeUnknown(join.left());
            takeUnknown(join.right());
            return;
        }
        Range range = resolution.range(item);
        if (!range.isComplete()
                && !range.name().isEmpty()
                && !edits.containsKey(item.span())
                && contents.isUncorrelated(item)) {
            shareRange(range);
        }
    }

    private void shareRange(Range range) {
        FromItem item = range.item();
        boolean locked = resolution.statement().findAll(Query.class).stream()
                .anyMatch(query -> query.locking().isPresent() && query.span().contains(item.span()));
        if (locked) {
            throw SqlError.refusal(
                    "lock rows of " + range.name() + " in this subquery",
                    "They are on other shards than the rows that the subquery depends on.",
                    "Lock them in a statement of its own, or compare the shard keys.");
        }
        Template.Builder query =
                select(List.of(item), "SELECT " + usedColumns(range) + " FROM ").copy(item.span(), edits());
        String keyword = " WHERE (";
        for (Template filter : filters(range)) {
            query.text(keyword).append(filter).text(")");
            keyword = " AND (";
        }
        share(item, "(", query, ") AS " + Quote.identifier(range.name()));
        WholeRows.typed(resolution, range).forEach(edit -> edits.put(edit.span(), edit));
    }

    private String usedColumns(Range range) {
        List<Binding> bindings = contents.bindings(resolution.statement());
        if (bindings.contains(new Binding.SystemColumn(range, "ctid"))) {
            throw RowPlaces.refusal();
        }
        for (Binding binding : bindings) {
            if (binding instanceof Binding.SystemColumn system && system.range().equals(range)) {
                throw SqlError.refusal(
                        "use " + system.name() + " of " + range.name() + " in this write over several shards",
                        "Its rows are read first and sent to the shards, without their system columns.",
                        "Select the column in a subquery in FROM, under another name.");
            }
        }
        if (contents.isUsedAsValue(range)) {
            return "*, " + Quote.identifier(range.name());
        }
        boolean all = !range.isComplete()
                || bindings.contains(Binding.UNKNOWN)
                || bindings.contains(new Binding.WholeRow(range))
                || resolution.ranges().stream().anyMatch(each -> each.origin() instanceof Range.Joined);
        String used = IntStream.range(0, range.columns().size())
                .filter(i -> bindings.contains(new Binding.Field(range, i)))
                .mapToObj(i -> Quote.identifier(range.columns().get(i)))
                .collect(Collectors.joining(", "));
        return all ? "*" : used.isEmpty() ? "true AS drover_row" : used;
    }

    /** The conditions on a range alone that all its rows must meet to count. */
    private List<Template> filters(Range range) {
        List<Expr> conditions = new ArrayList<>();
        resolution.statement().walk(node -> {
            switch (node) {
                case Query.Select select ->
                    filter(range, select.from().items(), select.where().items(), conditions);
                case Dml.Update update ->
                    filter(range, update.from().items(), update.where().items(), conditions);
                case Dml.Delete delete ->
                    filter(range, delete.using().items(), delete.where().items(), conditions);
                default -> {}
            }
            return true;
        });
        return conditions.stream()
                .flatMap(condition -> condition.conjuncts().stream())
                .flatMap(each -> isFilterOf(range, each)
                        ? Stream.of(Template.builder(resolution.source())
                                .copy(each.span())
                                .build())
                        : narrowing.of(range, each).stream())
                .toList();
    }

    /** Whether a condition depends on nothing but the range's row. */
    boolean isFilterOf(Range range, Expr condition) {
        return condition.findAll(Query.class).isEmpty()
                && !contents.isVolatile(condition)
                && contents.bindings(condition).stream()
                        .allMatch(binding -> binding instanceof Binding.Field field
                                && field.range().equals(range));
    }

    private static void filter(Range range, List<FromItem> from, List<Expr> where, List<Expr> conditions) {
        for (FromItem item : from) {
            if (item.span().equals(range.item().span())) {
                conditions.addAll(where);
            } else if (item instanceof FromItem.Join join
                    && join.alias() == null
                    && join.kind() == FromItem.Join.Kind.INNER) {
                filter(range, List.of(join.left(), join.right()), where, conditions);
            }
        }
    }

    private void share(Node node, String before, Template.Builder query, String after) {
        earlyNodes.add(node);
        replace(node, before + WriteSql.hole(add(query)) + after);
    }

    /** Makes the query an input, and gives its hole. */
    int add(Template.Builder query) {
        int hole = nextHole();
        early.add(new Input(hole, new WriteSql(query.build()), null, List.of()));
        return hole;
    }

    /** Sees the statement without what has been taken out. */
    Contents contents() {
        return contents;
    }

    private void replace(Node node, String sql) {
        edits.put(node.span(), new Template.Edit(node.span(), sql));
    }

    int nextHole() {
        if (early.size() + afterWrites.size() >= MAX_INPUTS) {
            throw SqlError.of(
                    SqlState.STATEMENT_TOO_COMPLEX,
                    "the write has more than " + MAX_INPUTS + " subqueries that read other shards");
        }
        return early.size() + afterWrites.size();
    }

    /** The holes made so far, and more edits. */
    List<Template.Edit> edits(List<Template.Edit> more) {
        return Stream.concat(edits.values().stream(), more.stream()).toList();
    }

    List<Template.Edit> edits() {
        return edits(List.of());
    }

    /** A query from inside the statement, as a statement. */
    Template.Builder whole(Query query, List<Template.Edit> more) {
        boolean wrapped =
                query.with() != null && !needed(List.of(query), Set.of()).isEmpty();
        return select(List.of(query), wrapped ? "SELECT * FROM (" : "")
                .copy(query.span(), edits(more))
                .text(wrapped ? ") q" : "");
    }

    /** The whole statement, with the CTEs that it still needs. */
    WriteSql rest() {
        return rest(List.of());
    }

    /** As {@link #rest()}, with edits that take the place of any holes inside their spans. */
    WriteSql rest(List<Template.Edit> more) {
        Statement statement = resolution.statement();
        Span rest = afterWith(statement);
        Template.Builder sql =
                rest.equals(statement.span()) ? Template.builder(resolution.source()) : select(partsOf(statement), "");
        return new WriteSql(sql.copy(rest, edits(more)).build());
    }

    /** Starts a statement with those of the statement's CTEs that the nodes need, and then the text. */
    Template.Builder select(List<? extends Node> nodes, String text) {
        return prefix(nodes, Set.of()).text(text);
    }

    private Template.Builder prefix(List<? extends Node> nodes, Set<Span> also) {
        Template.Builder sql = Template.builder(resolution.source());
        String separator = with != null && with.recursive() ? "WITH RECURSIVE " : "WITH ";
        for (Part.Cte cte : needed(nodes, also)) {
            if (cte.statement() instanceof Dml && !edits.containsKey(cte.span())) {
                throw SqlError.refusal(
                        "run a WITH query before the write that it reads",
                        "Over several shards, the writes of a WITH run in the order in which they are written.",
                        "Put " + cte.name() + " before the queries that use it.");
            }
            sql.text(separator).copy(cte.span(), edits()).text(" ");
            separator = ", ";
        }
        return sql;
    }

    private List<Part.Cte> needed(List<? extends Node> nodes, Set<Span> also) {
        List<Part.Cte> all = with == null ? List.of() : with.ctes();
        Set<Span> needed = new HashSet<>(also);
        List<Node> unread = new ArrayList<>(nodes);
        all.stream().filter(cte -> also.contains(cte.span())).forEach(unread::add);
        while (!unread.isEmpty()) {
            for (Range.Cte use : ctesNamedIn(unread.removeLast())) {
                if (needed.add(use.definition().span())) {
                    unread.add(use.definition());
                }
            }
        }
        return all.stream().filter(cte -> needed.contains(cte.span())).toList();
    }
}
