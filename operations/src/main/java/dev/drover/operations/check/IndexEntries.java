package dev.drover.operations.check;

import dev.drover.operations.Member;
import dev.drover.operations.rows.Comparer;
import dev.drover.operations.rows.Cut;
import dev.drover.operations.rows.Rows;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.JsonSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * Whether a global index has an entry for each of its table's rows, and no other. The two sides are summed over all
 * shards in buckets. Only the buckets that differ are brought together, in a temporary table on the home shard.
 */
record IndexEntries(int id, String name, String table, int tableKeyspaceId, String entries, int keyspaceId)
        implements Subject {
    static final String ALL = """
            SELECT json_build_object('id', id, 'name', format('%s.%I', relnamespace::regnamespace, index_name),
                'table', relation::text, 'tableKeyspaceId', p.keyspace_id, 'entries', entries::text, 'keyspaceId', g.keyspace_id)
            FROM drover.global_index g JOIN drover.placed_table p USING (relation) JOIN pg_class c ON c.oid = relation
            WHERE ready ORDER BY id""";

    private static final int SHOWN = 3;
    private static final int BATCH = 1000;

    private record Sql(String wanted, String present, String keyColumn) {}

    private record Sides(Rows wanted, Rows present) {}

    @Override
    public List<String> tables() {
        return List.of(table, entries);
    }

    @Override
    public List<Problem> inspect(Cut cut) {
        Map<Member, Sides> sides = new LinkedHashMap<>();
        for (Member member : cut.members()) {
            Optional<Sides> found = sides(cut, member);
            if (found.isEmpty()) {
                return List.of(Problem.of(
                        "schema",
                        member.name(),
                        name,
                        null,
                        "The shard lacks the index, its table's guard or its entries' table.",
                        "Mend what \"drover schema check\" shows. Then run \"drover check --repair\"."));
            }
            sides.put(member, found.get());
        }
        List<Problem> problems = new ArrayList<>();
        if (gatherDifferences(cut, sides)) {
            describe(cut, "> 0", "rows without entry", "Look-ups miss these rows, and their values can be taken again")
                    .ifPresent(problems::add);
            describe(cut, "< 0", "entries without row", "These values can't be taken")
                    .ifPresent(problems::add);
        }
        return problems;
    }

    /** The cut must keep writers off the table. An entry whose value another row has stays missing. */
    void repair(Cut cut) {
        if (inspect(cut).stream().allMatch(problem -> problem.shard() != null)) {
            return;
        }
        String present = sql(cut.home()).orElseThrow().present();
        String items = "unnest(?::text[]::" + entries + "[]) item";
        String columns = cut.home().value("""
                SELECT string_agg(attname, ', ' ORDER BY attnum) FROM pg_attribute
                WHERE attrelid = ?::regclass AND attnum > 0 AND attname <> 'identity'""", entries);
        apply(
                cut,
                "< 0",
                (shard, owned, images) -> shard.execute(
                        "DELETE FROM " + entries + " WHERE locator IN (SELECT locator FROM " + items + ") AND " + owned
                                + " AND " + present + " = ANY (?::text[])",
                        images,
                        images));
        apply(
                cut,
                "> 0",
                (shard, owned, images) -> shard.execute(
                        "INSERT INTO " + entries + " (" + columns + ") SELECT " + columns + " FROM " + items + " WHERE "
                                + owned + " ON CONFLICT DO NOTHING",
                        (Object) images));
        cut.members().reversed().forEach(member -> cut.on(member).script("COMMIT"));
    }

    @FunctionalInterface
    private interface Change {
        void make(AdminSession shard, String ownedEntries, String[] images);
    }

    private void apply(Cut cut, String sign, Change change) {
        cut.home().script("DECLARE items CURSOR FOR SELECT image FROM pg_temp.difference WHERE net " + sign);
        String fetch = "FETCH " + BATCH + " FROM items";
        for (List<String> images = cut.home().column(fetch);
                !images.isEmpty();
                images = cut.home().column(fetch)) {
            for (Member member : cut.members()) {
                change.make(
                        cut.on(member),
                        Owners.ownedRows(cut, entries, keyspaceId, member),
                        images.toArray(String[]::new));
            }
        }
        cut.home().script("CLOSE items");
    }

    private Optional<Sql> sql(AdminSession shard) {
        return shard.column("""
                        SELECT drover.index_sides(id) FROM drover.global_index
                        WHERE id = ? AND relation IN (SELECT relation FROM drover.guarded_table)
                          AND entries IN (SELECT relation FROM drover.guarded_table)""", id).stream().findFirst().map(json -> JsonSource.MAPPER.readValue(json, Sql.class));
    }

    private Optional<Sides> sides(Cut cut, Member member) {
        return sql(cut.on(member))
                .map(sql -> new Sides(
                        new Rows(
                                table,
                                sql.wanted(),
                                Owners.ownedRows(cut, table, tableKeyspaceId, member) + " AND " + sql.wanted()
                                        + " IS NOT NULL",
                                bucket(sql.keyColumn()),
                                false),
                        new Rows(
                                entries,
                                sql.present(),
                                Owners.ownedRows(cut, entries, keyspaceId, member),
                                bucket("key"),
                                false)));
    }

    private static String bucket(String key) {
        return "(hashtext(" + key + "::text COLLATE \"C\") & 1023)";
    }

    /** Fills pg_temp.difference at home, unless the sums agree. */
    private boolean gatherDifferences(Cut cut, Map<Member, Sides> sides) {
        Map<Integer, Comparer.Sum> wanted = new HashMap<>();
        Map<Integer, Comparer.Sum> present = new HashMap<>();
        sides.forEach((member, its) -> {
            Comparer.sums(cut.on(member), its.wanted())
                    .forEach((bucket, sum) -> wanted.merge(bucket, sum, Comparer.Sum::plus));
            Comparer.sums(cut.on(member), its.present())
                    .forEach((bucket, sum) -> present.merge(bucket, sum, Comparer.Sum::plus));
        });
        Optional<Comparer.Difference> difference =
                Comparer.difference(sides.values().iterator().next().wanted(), wanted, present);
        if (difference.isEmpty()) {
            return false;
        }
        String buckets = difference.get().groups().stream().map(String::valueOf).collect(Collectors.joining(", "));
        cut.home()
                .script(
                        "DROP TABLE IF EXISTS pg_temp.side, pg_temp.difference; CREATE TEMP TABLE side (image text COLLATE \"C\", sign int)");
        sides.forEach((member, its) -> {
            String query = select(its.wanted(), 1, buckets) + " UNION ALL " + select(its.present(), -1, buckets);
            cut.on(member).script("SET LOCAL enable_seqscan = on");
            if (member.id() == 0) {
                cut.home().script("INSERT INTO pg_temp.side " + query);
            } else {
                cut.on(member).copyTo(cut.home(), "COPY (" + query + ") TO STDOUT", "COPY pg_temp.side FROM STDIN");
            }
        });
        cut.home()
                .script(
                        "CREATE TEMP TABLE difference AS SELECT image, sum(sign) AS net FROM pg_temp.side GROUP BY image HAVING sum(sign) <> 0");
        return true;
    }

    private static String select(Rows rows, int sign, String buckets) {
        return "SELECT " + rows.columns() + ", " + sign + rows.within(rows.group() + " IN (" + buckets + ")");
    }

    private Optional<Problem> describe(Cut cut, String sign, String problem, String meaning) {
        long count = cut.home().number("SELECT coalesce(sum(abs(net)), 0) FROM pg_temp.difference WHERE net " + sign);
        List<String> examples = cut.home()
                .column("SELECT left(regexp_replace(image, '^\\([^,]*,', '('), 200) FROM pg_temp.difference WHERE net "
                        + sign + " ORDER BY 1 LIMIT " + SHOWN);
        return count == 0
                ? Optional.empty()
                : Optional.of(Problem.of(
                        problem,
                        null,
                        name,
                        count,
                        meaning + ". As (key, values): " + String.join(", ", examples)
                                + (count > SHOWN ? " and more." : "."),
                        Problem.REPAIR + " If two rows have one value, change or delete one of them first."));
    }
}
