package dev.drover.router.session;

import dev.drover.planner.route.SoleKey;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.sql.Dml;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.sql.Source;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What postgres_fdw can't send as one UPDATE or DELETE, it reads through a cursor that locks the rows, and then writes
 * by ctid. A ctid names no shard, but if that cursor is confined to one key, the write can be confined to it too.
 */
final class ForeignWrites {
    private static final Pattern BY_PLACE =
            Pattern.compile("((?:UPDATE|DELETE FROM) [^']* WHERE ctid = \\$1)( RETURNING [^']*)?");

    private ForeignWrites() {}

    /** The statement with its key spelt out, or null if it isn't such a write or has no one key. */
    static @Nullable Run confine(Run run, List<Run> lockingCursors) {
        Matcher write = BY_PLACE.matcher(run.source().text());
        if (!run.isForPostgresFdw() || !(run.plan().statement() instanceof Dml dml) || !write.matches()) {
            return null;
        }
        Relation table = run.plan().resolution().range(dml.table()).relation();
        if (table == null || !table.isDistributed()) {
            return null;
        }
        List<@Nullable SoleKey> keys = lockingCursors.stream()
                .filter(cursor -> cursor.plan().relations().stream().anyMatch(read -> read.oid() == table.oid()))
                .<@Nullable SoleKey>map(
                        cursor -> SoleKey.of(cursor.plan().footprint(), cursor.map(), cursor.arguments()))
                .distinct()
                .toList();
        SoleKey key = keys.size() == 1 ? keys.getFirst() : null;
        if (key == null || key.keyspace().id() != table.keyspace().id()) {
            return null;
        }
        String sql =
                write.group(1) + " AND " + Quote.identifier(table.keyColumn().name()) + " = " + Quote.literal(key.key())
                        + run.source().text().substring(write.end(1));
        return run.inner(Source.of(sql), run.parameters(), run.resultFormats());
    }
}
