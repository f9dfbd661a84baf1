package dev.drover.planner.route;

import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.placement.SlotSet;
import dev.drover.planner.resolve.Resolution;
import dev.drover.planner.sql.Lexer;
import dev.drover.planner.sql.Parser;
import dev.drover.planner.sql.Shape;
import dev.drover.planner.sql.Source;
import dev.drover.planner.sql.Template;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Hides the rows that a shard holds without owning them from the statements that one plan sends it. It works on their
 * final text, so no kind of plan can miss it. Safe to share between threads.
 */
public final class OwnershipFilter {
    private static final int MAX_KEPT = 64;

    private final PlanContext context;
    private final Map<Key, Optional<Template>> kept = new ConcurrentHashMap<>();

    private record Key(Shape shape, int keyspaceId, SlotSet hidden) {}

    public OwnershipFilter(PlanContext context) {
        this.context = context;
    }

    /**
     * The statement, blind to some slots.
     *
     * @param hidden by keyspace's id
     * @throws dev.drover.planner.SqlError a refusal, if a view keeps the rows' keys out of reach
     */
    public String apply(String sql, boolean standardConformingStrings, Map<Integer, SlotSet> hidden) {
        String filtered = sql;
        for (Keyspace keyspace : context.schema().keyspaces()) {
            SlotSet slots = hidden.get(keyspace.id());
            if (slots != null) {
                Source source = Lexer.split(filtered, standardConformingStrings).getFirst();
                filtered = template(source, keyspace, slots)
                        .map(template -> template.render(source))
                        .orElse(filtered);
            }
        }
        return filtered;
    }

    private Optional<Template> template(Source source, Keyspace keyspace, SlotSet hidden) {
        if (source.text().length() > Plan.MAX_KEPT_CHARS) {
            return rewrite(source, keyspace, hidden);
        }
        if (kept.size() >= MAX_KEPT) {
            kept.clear();
        }
        return kept.computeIfAbsent(
                new Key(source.shape(), keyspace.id(), hidden), key -> rewrite(source, keyspace, hidden));
    }

    private Optional<Template> rewrite(Source source, Keyspace keyspace, SlotSet hidden) {
        KeyedRows owned = new KeyedRows(
                context,
                keyspace,
                "owned" + keyspace.id(),
                "over several shards while its rows are being moved",
                true,
                (key, bucketHash) -> "NOT " + hidden.sql(keyspace.keyType(), key, bucketHash));
        return Optional.ofNullable(owned.rewrite(Resolution.of(source, Parser.parse(source), context.names())));
    }
}
