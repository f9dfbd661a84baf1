package dev.drover.planner.write;

import dev.drover.planner.SqlError;
import dev.drover.planner.resolve.Binding;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.route.Footprint;
import dev.drover.planner.route.Pruning;
import dev.drover.planner.route.WriteTarget;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.FromItem;
import dev.drover.planner.sql.Node;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Span;
import dev.drover.planner.sql.Template;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Plans an UPDATE, DELETE or MERGE that must act on an earlier moment than that of its own snapshot. Every other table
 * that it reads becomes an input, and so does the list of the rows that it matched at that moment. It then writes just
 * those, and still tests its conditions on their latest versions, as PostgreSQL does after a concurrent update.
 */
public final class Pinning {
    /** How the query of a {@link WritePlan.KeyCheck} begins. */
    public static final String KEY_CHECK = "SELECT drover.require_same_keys(";

    /** All that a write reads. */
    static final Sharing.Need EVERY_TABLE = new Sharing.Need(Pinning::isTable, true);

    private final Resolution resolution;
    private final Dml dml;
    private final boolean changesKey;
    private final Range named;
    private final Sharing sharing;
    private final TargetRows rows;

    private Pinning(Resolution resolution, Dml dml, boolean changesKey) {
        this.changesKey = changesKey;
        this.resolution = resolution;
        this.dml = dml;
        named = resolution.range(dml.table());
        sharing = new Sharing(resolution, this::joinedToTarget);
        rows = new TargetRows(resolution, dml, sharing);
        sharing.take(Sharing.partsOf(dml), EVERY_TABLE);
        // The list is a query over several shards, in which every name must be known.
        if (dml.findAll(Expr.Column.class).stream()
                .anyMatch(column ->
                        column.qualifier().isEmpty() || resolution.binding(column) instanceof Binding.Unknown)) {
            WritingCtes.otherItems(dml).forEach(sharing::takeUnknown);
        }
    }

    /** Whether the plan's steps would read tables in more than one snapshot on a shard, or in unrelated ones on several. Of a choice, it judges the first. */
    public static boolean readsInSteps(Resolution resolution, WritePlan plan) {
        return switch (plan) {
            case WritePlan.Move move -> true;
            case WritePlan.ByRights choice ->
                readsInSteps(resolution, choice.options().getFirst().plan());
            case WritePlan.Naming naming -> readsInSteps(resolution, naming.plan());
            case WritePlan.Refused refused -> false;
            case WritePlan.Shared shared -> tableReads(resolution) > 1 || MergePlanner.needsMatching(resolution);
            case WritePlan.Values values -> values.keysReadTables() && tableReads(resolution) > 1;
            case WritePlan.Feed feed ->
                resolution.statement() instanceof Dml.Insert insert
                        && InsertPlanner.tail(insert).stream().anyMatch(part -> readsTables(resolution, part));
            case WritePlan.Scatter scatter -> false;
            case WritePlan.Broadcast broadcast -> false;
            case WritePlan.Refresh refresh -> false;
        };
    }

    /** In how many places the statement reads tables. The target of an INSERT isn't read in a snapshot. */
    public static int tableReads(Resolution resolution) {
        List<Span> filled = resolution.statement().findAll(Dml.Insert.class).stream()
                .map(insert -> insert.table().span())
                .toList();
        return (int) resolution.statement().findAll(FromItem.Table.class).stream()
                .filter(item -> !filled.contains(item.span()))
                .filter(item -> !(resolution.range(item).origin() instanceof Range.Cte use
                        && use.definition().statement() instanceof Dml))
                .filter(item -> readsTables(resolution, item))
                .count();
    }

    static boolean readsTables(Resolution resolution, Node node) {
        return new Contents(resolution).hasRange(node, Pinning::isTable);
    }

    private static boolean isTable(Range range) {
        return range.origin() instanceof Range.Stored || range.origin() instanceof Range.Unlisted;
    }

    static WritePlan plan(Resolution resolution, Dml dml, boolean changesKey, Pruning pruning) {
        Pinning plain = new Pinning(resolution, dml, changesKey);
        WriteTarget target = WriteTarget.of(plain.named);
        if (target == null || target.relation().kind() == Relation.Kind.FOREIGN_TABLE) {
            return plain.shared(List.of(), null);
        }
        Relation table = target.relation();
        Footprint footprint = table.isDistributed() ? pruning.footprint(target.table()) : Footprint.HOME;
        List<WritePlan.Option> options = Listings.of(plain.rows, table).stream()
                .map(listing -> new WritePlan.Option(
                        listing.rightsSql(),
                        new Pinning(resolution, dml, changesKey).confine(table, footprint, listing)))
                .toList();
        return new WritePlan.ByRights(
                footprint,
                options,
                new WritePlan.Refused(
                        SqlError.refusal(
                                "run this write to " + plain.named.relation()
                                        + " in several steps under READ COMMITTED",
                                "With what this role may read and lock there, it can't tell the rows that it began with from newer ones.",
                                "Write to a table or view that has a primary key, with SELECT on that and UPDATE on any column; or use REPEATABLE READ.")));
    }

    private WritePlan shared(List<Template.Edit> edits, WritePlan.@Nullable Check check) {
        return new WritePlan.Shared(sharing.inputs(), sharing.rest(edits), WritePlanner.reply(dml), check, true);
    }

    /** Of a table that is compared with the target for equality, only the rows that go with the target's matter. */
    private Optional<Template> joinedToTarget(Range range, Expr condition) {
        if (dml instanceof Dml.Merge
                || !(condition instanceof Expr.Operator equal && Alignment.isEquality(equal))
                || !(equal.left() instanceof Expr.Column left && equal.right() instanceof Expr.Column right)) {
            return Optional.empty();
        }
        Expr.Column own = sharing.isFilterOf(range, left) ? left : right;
        Expr.Column theirs = sharing.isFilterOf(range, left) ? right : left;
        List<Expr> filters = rows.where().items().stream()
                .flatMap(whole -> whole.conjuncts().stream())
                .filter(each -> sharing.isFilterOf(named, each))
                .toList();
        if (filters.isEmpty()
                || !sharing.isFilterOf(range, own)
                || !(resolution.binding(theirs) instanceof Binding.Field field
                        && field.range().equals(named))
                || !(isJoined(range) || staysWithRow(field))) {
            return Optional.empty();
        }
        Template.Builder sql = builder()
                .copy(own.span())
                .text(" IN (SELECT ")
                .copy(theirs.span())
                .text(" FROM ")
                .copy(dml.table().span())
                .text(" WHERE true");
        filters.forEach(each -> rows.require(sql, each));
        return Optional.of(sql.text(")").build());
    }

    /** After a concurrent update PostgreSQL keeps the joined row, but runs a subquery again with the new values. */
    private boolean isJoined(Range range) {
        return WritingCtes.otherItems(dml).stream()
                .anyMatch(item -> item.span().equals(range.item().span()));
    }

    private boolean staysWithRow(Binding.Field field) {
        WriteTarget target = WriteTarget.of(named);
        return target != null
                && (target.keyPlaces().contains(field.index())
                        || rows.key(target.relation()).contains(named.columns().get(field.index())));
    }

    private WritePlan confine(Relation table, Footprint footprint, Listings.Listing listing) {
        String identity = listing.identitySql();
        int picked = sharing.add(matching(identity));
        // A change of key looks at each row twice.
        int locked = changesKey ? sharing.add(locking(identity, picked)) : picked;
        WritePlan.Check check = switch (listing.proof()) {
            case FOLLOW -> new WritePlan.KeyCheck(keyCheck(table, picked), footprint);
            case LOCK ->
                new WritePlan.Recount(
                        census(listing, picked),
                        footprint,
                        new WriteSql(builder()
                                .text("SELECT pg_catalog.count(*) FROM (")
                                .append(locking(identity, picked).build())
                                .text(") locked")
                                .build()),
                        isRepeatable(),
                        listing.identity() == Listings.Identity.VALUES);
            case COUNT -> new WritePlan.Remainder(census(listing, picked), footprint, picked, Listings.deletes(dml));
        };
        return shared(rows.confinedTo(among(identity, locked)), check);
    }

    private Template.Builder locking(String identity, int picked) {
        return matching(identity).text(" AND " + among(identity, picked) + rows.locking());
    }

    /** A query for the rows that the write may touch. Volatile conditions are left to the write. */
    private Template.Builder matching(String values) {
        return dml instanceof Dml.Merge merge && actsOnUnmatched(merge)
                ? rows.all(Template.of(values), List.of())
                : rows.matching(Template.of(values), List.of());
    }

    /** Counts and sums up the listed rows. One that is known by its key counts even if it no longer matches, unless it must. */
    private WriteSql census(Listings.Listing listing, int picked) {
        String totals = "pg_catalog.count(*), pg_catalog.sum(" + Listings.hash(listing.identitySql()) + ")";
        Template.Builder sql;
        if (rows.mustKeepMatches()) {
            sql = rows.matching(Template.of(totals), List.of());
        } else {
            sql = listing.identity() == Listings.Identity.KEY
                    ? rows.all(Template.of(totals), List.of())
                    : matching(totals);
        }
        return new WriteSql(
                sql.text(" AND " + among(listing.identitySql(), picked)).build());
    }

    private boolean isRepeatable() {
        Contents contents = new Contents(resolution);
        return Stream.<Node>concat(dml.findAll(Query.class).stream(), dml.findAll(FromItem.class).stream())
                .noneMatch(contents::isVolatile);
    }

    static boolean actsOnUnmatched(Dml.Merge merge) {
        return merge.whens().stream().anyMatch(when -> when.match() == Part.MergeWhen.Match.NOT_MATCHED_BY_SOURCE);
    }

    /** It reads the table itself, as a view has no ctid. */
    private WriteSql keyCheck(Relation table, int picked) {
        String name = table.name().sql();
        String columns = String.join(
                ", ",
                rows.keyColumns(table).stream()
                        .map(column -> Quote.qualified("t", column))
                        .toList());
        String key = "ROW(" + columns + ")::pg_catalog.text";
        return new WriteSql(Template.of(KEY_CHECK + Quote.literal(name) + ", " + Quote.literal(key)
                + ", pg_catalog.array_agg(t.tableoid), pg_catalog.array_agg(t.ctid), pg_catalog.array_agg(" + key
                + " COLLATE pg_catalog.\"C\")) FROM " + name + " t WHERE " + among(columns, picked)));
    }

    private static String among(String identity, int hole) {
        return "(" + identity + ") IN (" + WriteSql.hole(hole) + ")";
    }

    private Template.Builder builder() {
        return Template.builder(resolution.source());
    }
}
