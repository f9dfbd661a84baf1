package dev.drover.planner.write;

import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.route.Analysis;
import dev.drover.planner.route.Footprint;
import dev.drover.planner.route.WriteTarget;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Expr;
import dev.drover.planner.sql.FromItem;
import dev.drover.planner.sql.Node;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Template;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The rows of distributed tables for which a statement would wait: those that it updates, deletes or locks. If one of them
 * leaves its shard meanwhile, the shard takes it for deleted.
 */
public record Contention(List<Claim> claims) {
    private static final int PLACES = 0;

    /**
     * One use of a table.
     *
     * @param bystanders counts the row versions in a list that the statement's conditions rule out; null if it has none
     */
    public record Claim(Relation table, @Nullable WriteSql bystanders) {}

    public static Contention of(Analysis analysis) {
        List<Claim> claims = new ArrayList<>();
        for (Resolution part : analysis.resolution().withViews()) {
            boolean isClients = part.equals(analysis.resolution());
            part.statement().walk(node -> {
                claims(part, node, isClients).forEach(claims::add);
                return true;
            });
        }
        return new Contention(claims.stream().distinct().toList());
    }

    /** Each claim's table, wherever the statement may touch it. */
    public Footprint within(Footprint whole) {
        return Footprint.union(whole.parts().stream()
                .filter(part ->
                        claims.stream().anyMatch(claim -> claim.table.keyspace().equals(part.keyspace())))
                .map(part -> Footprint.of(part.keyspace(), part.keys()))
                .toList());
    }

    private static Stream<Claim> claims(Resolution resolution, Node node, boolean isClients) {
        return switch (node) {
            case Dml.Update update -> written(resolution, update, update.where().items());
            case Dml.Delete delete -> written(resolution, delete, delete.where().items());
            case Dml.Merge merge ->
                written(resolution, merge, Pinning.actsOnUnmatched(merge) ? List.of() : List.of(merge.on()));
            case Query query -> locked(resolution, query, isClients);
            default -> Stream.empty();
        };
    }

    private static Stream<Claim> written(Resolution resolution, Dml dml, List<Expr> conditions) {
        WriteTarget target = WriteTarget.of(resolution.range(dml.table()));
        return target == null ? Stream.empty() : on(resolution, target.table(), conditions);
    }

    /** SKIP LOCKED would as well have passed over the row a moment earlier. */
    private static Stream<Claim> locked(Resolution resolution, Query query, boolean isClients) {
        List<Part.Locking> locks = query.locking().items().stream()
                .filter(lock -> lock.waiting() != Part.Locking.Wait.SKIP_LOCKED)
                .toList();
        if (locks.isEmpty()) {
            return Stream.empty();
        }
        if (!(query.body() instanceof Query.Select select)) {
            return allIn(resolution, query.body());
        }
        return select.from().items().stream()
                .flatMap(Contention::leaves)
                .filter(item -> locks.stream().anyMatch(lock -> mayName(lock, item)))
                .flatMap(item -> isClients && item instanceof FromItem.Table && isStored(resolution.range(item))
                        ? on(resolution, resolution.range(item), select.where().items())
                        : allIn(resolution, item));
    }

    private static boolean isStored(Range range) {
        return range.origin() instanceof Range.Stored;
    }

    private static Stream<FromItem> leaves(FromItem item) {
        return item instanceof FromItem.Join join && join.alias() == null
                ? Stream.concat(leaves(join.left()), leaves(join.right()))
                : Stream.of(item);
    }

    private static boolean mayName(Part.Locking lock, FromItem item) {
        return lock.of().isEmpty()
                || !(item instanceof FromItem.Table table)
                || lock.of().stream().anyMatch(name -> name.name().equals(table.visibleName()));
    }

    private static Stream<Claim> allIn(Resolution resolution, Node node) {
        return node.findAll(FromItem.Table.class).stream()
                .map(resolution::range)
                .flatMap(range -> range.origin() instanceof Range.View view
                        ? allIn(view.definition(), view.definition().statement())
                        : on(resolution, range, List.of()));
    }

    private static Stream<Claim> on(Resolution resolution, Range range, List<Expr> conditions) {
        if (!Contents.isDistributed(range)) {
            return Stream.empty();
        }
        Sharing sharing = new Sharing(resolution);
        List<Expr> filters = conditions.stream()
                .flatMap(whole -> whole.conjuncts().stream())
                .filter(each -> resolution.ranges().contains(range) && sharing.isFilterOf(range, each))
                .toList();
        if (filters.isEmpty()) {
            return Stream.of(new Claim(Alignment.table(range), null));
        }
        String name = Quote.identifier(range.name());
        Template.Builder sql = Template.builder(resolution.source())
                .text("SELECT pg_catalog.count(*) FROM ")
                .copy(range.item().span())
                .text(" WHERE (" + name + ".tableoid, " + name + ".ctid) IN (" + WriteSql.hole(PLACES) + ") AND (true");
        filters.forEach(each -> sql.text(" AND (").copy(each.span()).text(")"));
        return Stream.of(new Claim(
                Alignment.table(range), new WriteSql(sql.text(") IS NOT TRUE").build())));
    }

    /** The same change of key, whose DELETE leaves word of each row for the statements that would have waited for it. */
    static WritePlan.Move leavingWord(Resolution resolution, Range target, WritePlan.Move move) {
        WritePlan.Input leaving = move.leaving();
        String name = Quote.identifier(target.name());
        List<WriteSql> values = new ArrayList<>(leaving.returning());
        values.set(
                0,
                new WriteSql(Template.builder(resolution.source())
                        .text("CASE WHEN drover.note_departure(" + name + ".tableoid, " + name + ".ctid) THEN ")
                        .append(values.getFirst().template())
                        .text(" END")
                        .build()));
        return new WritePlan.Move(
                new WritePlan.Input(leaving.hole(), leaving.query(), leaving.write(), values),
                move.footprint(),
                move.staying(),
                move.intake());
    }
}
