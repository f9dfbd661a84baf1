package dev.drover.acceptance.generator;

import static dev.drover.acceptance.generator.Scope.concat;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.router.resource.SqlFile;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * The relations of tables.sql and views.sql, in the mixes that queries draw from.
 *
 * @param colocated one keyspace and a reference table, where most can be pushed down
 * @param scopable those, and the views over them
 */
record Tables(List<Relation> colocated, List<Relation> scopable, List<Relation> all) {
    private static final List<String> KEYSPACE = List.of("account", "entry", "event", "early", "sparse", "vacant");
    private static final Map<String, String> OTHER_KEYS = Map.of("part", "id", "label", "s", "token", "u");

    /** Plain PostgreSQL gets a schema "scoped" too, whose views show what a key scope does. */
    static Tables create(Endpoint router, Endpoint oracle) throws IOException, SQLException {
        String views = SqlFile.read(Tables.class, "views.sql");
        for (Endpoint database : List.of(router, oracle)) {
            database.psql("-q")
                    .input(SqlFile.read(Tables.class, "tables.sql") + "\n" + views + "\nANALYZE;")
                    .run()
                    .orFail();
        }
        StringBuilder scoped = new StringBuilder("CREATE SCHEMA scoped; SET search_path = scoped, public;");
        for (String table : KEYSPACE) {
            scoped.append("CREATE VIEW %s AS SELECT * FROM public.%s WHERE k = current_setting('drover.key')::bigint;"
                    .formatted(table, table));
        }
        oracle.execute(scoped + views);
        List<Relation> colocated = describe(oracle, concat(KEYSPACE, List.of("account", "entry", "entry", "kind")));
        List<Relation> scopable = concat(
                colocated,
                describe(oracle, List.of("swapped", "per_key", "per_word", "joined", "stacked", "first_five")));
        List<Relation> others =
                describe(oracle, List.of("part", "part", "label", "token", "token", "token", "kind", "memo", "memo"));
        return new Tables(colocated, scopable, concat(scopable, others));
    }

    /** The same words work on both sides, since Drover's has no schema "scoped". */
    static String enterScope(String key) {
        return "SET LOCAL drover.keyspace = 'account'; SET LOCAL drover.key = '" + key
                + "'; SET LOCAL search_path = scoped, public";
    }

    private static List<Relation> describe(Endpoint oracle, List<String> names) throws SQLException {
        List<Relation> relations = new ArrayList<>();
        for (String name : names) {
            List<Term> columns = oracle.rows("""
                            SELECT attname, typname FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
                            WHERE attrelid = '%s'::regclass AND attnum > 0 ORDER BY attnum""".formatted(name)).stream()
                    .map(row -> new Term(row.get(0), Type.of(row.get(1)), row.get(0)))
                    .toList();
            List<Term> id = named(columns, "id");
            relations.add(new Relation(
                    name, columns, named(columns, OTHER_KEYS.getOrDefault(name, "k")), id.isEmpty() ? columns : id));
        }
        return relations;
    }

    private static List<Term> named(List<Term> columns, String name) {
        return columns.stream().filter(column -> column.name().equals(name)).toList();
    }
}
