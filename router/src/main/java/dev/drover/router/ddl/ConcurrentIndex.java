package dev.drover.router.ddl;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.sql.Quote;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * CREATE INDEX CONCURRENTLY, which no transaction can span. The home shard has the index first, and the others then copy
 * its definition, so after a failure the same statement finishes the work.
 */
final class ConcurrentIndex {
    private final Shards shards;
    private final DdlText statement;

    private record Index(String name, String definition, boolean valid) {}

    ConcurrentIndex(Shards shards, DdlText statement) {
        this.shards = shards;
        this.statement = statement;
    }

    /** @param followShards learns of shards that were added while the home shard built the index */
    String create(Runnable followShards) {
        Optional<PlacedTable> table = findTable();
        List<Index> before = table.map(found -> indexes(shards.home(), found)).orElse(List.of());
        try {
            shards.execution().executeAlone(shards.home(), statement.words().text());
        } catch (SqlError e) {
            if (!e.is(SqlState.DUPLICATE_TABLE) || table.isEmpty() || !finishes(table.get(), named(before))) {
                throw e;
            }
            return "CREATE INDEX";
        }
        followShards.run();
        if (table.isPresent()) {
            List<Index> made = indexes(shards.home(), table.get()).stream()
                    .filter(index -> before.stream().noneMatch(old -> old.name().equals(index.name())))
                    .toList();
            check(table.get(), made);
            complete(table.get(), made.isEmpty() ? named(before) : made);
        }
        return "CREATE INDEX";
    }

    Optional<PlacedTable> findTable() {
        return statement.targets().stream()
                .map(name -> "drover.describe_tables(ARRAY[" + Shards.relation(name) + "])")
                .flatMap(call -> Stream.of(shards.aloneOn(shards.home()).read(call, PlacedTable[].class)))
                .findFirst();
    }

    private boolean finishes(PlacedTable table, List<Index> named) {
        return complete(table, named)
                || (!named.isEmpty() && !OnlineIndex.unfinished(shards, table).isEmpty());
    }

    /** The index that the statement names. */
    private List<Index> named(List<Index> indexes) {
        Words words = statement.words();
        List<List<String>> names = words.names(words.after(0, "concurrently"));
        return indexes.stream()
                .filter(index -> names.contains(List.of(index.name())))
                .toList();
    }

    private void check(PlacedTable table, List<Index> made) {
        try {
            shards.aloneOn(shards.home()).evaluate("drover.check_tables(ARRAY[" + table.regclass() + "], false)");
        } catch (SqlError e) {
            if (e.is(SqlState.FEATURE_NOT_SUPPORTED)) {
                made.forEach(index -> drop(shards.home(), table, index));
            }
            throw e;
        }
    }

    /** Builds the home shard's valid indexes where they are missing or invalid, and tells whether any was. */
    private boolean complete(PlacedTable table, List<Index> wanted) {
        boolean built = false;
        for (Shard shard : shards.others()) {
            try {
                List<Index> present = indexes(shard, table);
                for (Index index : wanted) {
                    if (index.valid() && !present.contains(index)) {
                        check(table, List.of());
                        if (present.stream().anyMatch(other -> other.name().equals(index.name()))) {
                            drop(shard, table, index);
                        }
                        shards.execution()
                                .executeAlone(
                                        shard, index.definition().replaceFirst(" INDEX ", " INDEX CONCURRENTLY "));
                        built = true;
                    }
                }
            } catch (SqlError e) {
                throw e.with(
                        SqlError.HINT,
                        "The index is unfinished on shard " + shard.name()
                                + ". Run the statement again, with the index's name, to finish it; or drop the index.");
            }
        }
        return built;
    }

    private void drop(Shard shard, PlacedTable table, Index index) {
        shards.execution()
                .executeAlone(shard, "DROP INDEX CONCURRENTLY " + Quote.qualified(table.schema(), index.name()));
    }

    private List<Index> indexes(Shard shard, PlacedTable table) {
        return List.of(shards.aloneOn(shard).read("drover.describe_indexes(" + table.regclass() + ")", Index[].class));
    }
}
