package dev.drover.planner.write;

import dev.drover.planner.query.Step;
import dev.drover.planner.resolve.Range;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.route.TableSet;
import dev.drover.planner.sql.Name;
import dev.drover.planner.sql.Part;
import dev.drover.planner.sql.Query;
import java.util.List;

/**
 * The rows that a query locks before they are fetched. PostgreSQL locks each as it is fetched, and then passes over one that
 * the transaction has changed since the query began.
 *
 * @param tables those whose rows it may lock so
 * @param checkable whether a changed row would be one of those that it returns, or that OFFSET skips
 * @param skippable whether it is enough to leave out a returned row that is no longer current
 */
public record EarlyLocks(TableSet tables, boolean checkable, boolean hasOffset, boolean skippable) {
    /** For a query with this plan. */
    public static EarlyLocks of(Resolution resolution, Step plan) {
        List<Query> locking = resolution.withViews().stream()
                .flatMap(each -> each.statement().findAll(Query.class).stream())
                .filter(query -> query.locking().isPresent())
                .toList();
        if (locking.isEmpty() || plan instanceof Step.Scatter) {
            return new EarlyLocks(TableSet.NONE, false, false, false);
        }
        if (!(resolution.statement() instanceof Query query && locking.equals(List.of(query)))) {
            return new EarlyLocks(tables(resolution, List.of()), false, false, false);
        }
        List<Part.Locking> locks = query.locking().items();
        List<String> names = locks.stream().anyMatch(lock -> lock.of().isEmpty())
                ? List.of()
                : locks.stream()
                        .flatMap(lock -> lock.of().stream())
                        .map(Name::name)
                        .toList();
        boolean streams = plan instanceof Step.Share share && share.body() instanceof Step.Scatter;
        // Under KEY SHARE, another transaction may have made the change.
        boolean ownChange = locks.stream().allMatch(lock -> lock.strength() != Part.Locking.Strength.KEY_SHARE);
        return new EarlyLocks(
                streams ? TableSet.NONE : tables(resolution, names),
                true,
                query.offset().isPresent(),
                ownChange && !query.limit().isPresent());
    }

    /** The tables with these names, or all if there are none or one isn't a table's. */
    private static TableSet tables(Resolution resolution, List<String> names) {
        List<Range> named = resolution.ranges().stream()
                .filter(range -> names.contains(range.name()))
                .toList();
        boolean plain = !named.isEmpty() && named.stream().allMatch(range -> range.origin() instanceof Range.Stored);
        return (plain ? named.stream() : resolution.withViews().stream().flatMap(each -> each.ranges().stream()))
                .map(range -> TableSet.of(range, resolution.names().schema()))
                .reduce(TableSet.NONE, TableSet::union);
    }
}
