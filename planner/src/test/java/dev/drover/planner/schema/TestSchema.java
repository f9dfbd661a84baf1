package dev.drover.planner.schema;

import dev.drover.planner.placement.KeyType;
import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.placement.Oids;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.ShardMap;
import dev.drover.planner.placement.Slots;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Builds schemas without a database. Columns are written as "name type", with "!" after the type for NOT NULL. */
public final class TestSchema {
    public static final Keyspace CUSTOMERS = new Keyspace(1, "customers", KeyType.INTEGER);
    public static final Keyspace STOCK = new Keyspace(2, "stock", KeyType.INTEGER);
    public static final Keyspace TENANTS = new Keyspace(3, "tenants", KeyType.TEXT);

    private static final String BUILT_IN_TYPES = "bool=16 bigint=20 smallint=21 int=23 text=25 float8=701 text[]=1009 "
            + "varchar=1043 date=1082 timestamptz=1184 numeric=1700 uuid=2950 jsonb=3802";

    private final Map<QualifiedName, Relation> relations = new LinkedHashMap<>();
    private final List<Routine> routines = new ArrayList<>();
    private int nextOid = 20_000;

    /** The shop's five tables, an undistributed table "settings", and the common built-in functions. */
    public static TestSchema shop() {
        return new TestSchema()
                .table("products", "product_id int!, name text!, category text, price numeric!", Distribution.REFERENCE)
                .primaryKey("products", "product_id")
                .distributed(
                        "customers",
                        "customer_id bigint!, name text!, email text!, country text, tier int, joined date!, profile jsonb",
                        CUSTOMERS)
                .primaryKey("customers", "customer_id")
                .distributed(
                        "orders",
                        "customer_id bigint!, order_id bigint!, status text!, total numeric, note text, tags text[], "
                                + "created_at timestamptz!",
                        CUSTOMERS)
                .primaryKey("orders", "customer_id", "order_id")
                .foreignKey("orders", "customers", ForeignKey.Action.NO_ACTION, "customer_id")
                .distributed(
                        "order_items",
                        "customer_id bigint!, order_id bigint!, line_no int!, product_id int, quantity int!, "
                                + "unit_price numeric!",
                        CUSTOMERS)
                .primaryKey("order_items", "customer_id", "order_id", "line_no")
                .foreignKey("order_items", "orders", ForeignKey.Action.CASCADE, "customer_id", "order_id")
                .foreignKey("order_items", "products", ForeignKey.Action.NO_ACTION, "product_id")
                .distributed("stock", "product_id int!, on_hand int!", STOCK)
                .primaryKey("stock", "product_id")
                .table("settings", "name text!, value text", Distribution.LOCAL)
                .builtIn(
                        Routine.Kind.AGGREGATE,
                        Routine.Volatility.IMMUTABLE,
                        false,
                        "count sum avg min max array_agg string_agg jsonb_agg json_agg bool_and bool_or every stddev "
                                + "stddev_pop stddev_samp var_pop var_samp variance percentile_cont percentile_disc mode")
                .builtIn(
                        Routine.Kind.WINDOW,
                        Routine.Volatility.IMMUTABLE,
                        false,
                        "row_number rank dense_rank lag lead ntile first_value last_value")
                .builtIn(Routine.Kind.FUNCTION, Routine.Volatility.IMMUTABLE, true, "generate_series unnest jsonb_each")
                .builtIn(
                        Routine.Kind.FUNCTION,
                        Routine.Volatility.IMMUTABLE,
                        false,
                        "length lower upper round abs md5 repeat substr")
                .builtIn(
                        Routine.Kind.FUNCTION,
                        Routine.Volatility.STABLE,
                        false,
                        "now date_trunc to_char to_json current_setting concat format")
                .builtIn(
                        Routine.Kind.FUNCTION,
                        Routine.Volatility.VOLATILE,
                        false,
                        "random gen_random_uuid clock_timestamp nextval currval lastval setval setseed set_config pg_sleep "
                                + "pg_notify pg_advisory_lock pg_advisory_xact_lock pg_table_size query_to_xml");
    }

    /** Shards s1, s2 and so on, with every keyspace spread evenly. s1 is home. */
    public static ShardMap map(int shardCount) {
        List<Shard> shards = IntStream.rangeClosed(1, shardCount)
                .mapToObj(id -> new Shard(id, "s" + id))
                .toList();
        int[] owners = IntStream.range(0, Slots.COUNT)
                .map(slot -> 1 + slot * shardCount / Slots.COUNT)
                .toArray();
        return new ShardMap(1, shards, 1, Map.of(1, owners, 2, owners, 3, owners, 4, owners));
    }

    public static QualifiedName name(String name) {
        int dot = name.indexOf('.');
        return new QualifiedName(dot < 0 ? "public" : name.substring(0, dot), name.substring(dot + 1));
    }

    /** A table whose key is its first column. */
    public TestSchema distributed(String name, String columns, Keyspace keyspace) {
        return table(name, columns, new Distribution.Distributed(keyspace, columns.substring(0, columns.indexOf(' '))));
    }

    public TestSchema table(String name, String columns, Distribution distribution) {
        return relation(name, Relation.Kind.TABLE, columns, distribution, null);
    }

    public TestSchema view(String name, String columns, String definition) {
        Relation.View view = new Relation.View(definition, "owner", false, false);
        return relation(name, Relation.Kind.VIEW, columns, Distribution.LOCAL, view);
    }

    public TestSchema primaryKey(String table, String... columns) {
        Relation old = get(table);
        UniqueKey key = new UniqueKey(table + "_pkey", List.of(columns), true, false, false);
        return change(
                old,
                new Relation.Constraints(List.of(key), old.constraints().foreignKeys(), List.of(), List.of(), false),
                old.behavior());
    }

    /** A foreign key to the primary key of {@code referenced}. */
    public TestSchema foreignKey(String table, String referenced, ForeignKey.Action onDelete, String... columns) {
        Relation old = get(table);
        List<ForeignKey> keys = new ArrayList<>(old.constraints().foreignKeys());
        List<String> target =
                get(referenced).constraints().uniqueKeys().getFirst().columns();
        keys.add(new ForeignKey(
                table + "_" + referenced + "_fkey",
                List.of(columns),
                name(referenced),
                target,
                ForeignKey.Action.NO_ACTION,
                onDelete,
                true));
        return change(
                old,
                new Relation.Constraints(old.constraints().uniqueKeys(), keys, List.of(), List.of(), false),
                old.behavior());
    }

    public TestSchema behavior(String table, Relation.Behavior behavior) {
        return change(get(table), get(table).constraints(), behavior);
    }

    /** A volatile function that returns a bigint. */
    public TestSchema function(String name, String parameters, String language, String body) {
        return function(name, parameters, language, body, null);
    }

    public TestSchema function(
            String name, String parameters, String language, String body, Routine.@Nullable Declared declared) {
        return routine(new Routine(
                nextOid++,
                name(name),
                Routine.Kind.FUNCTION,
                Routine.Volatility.VOLATILE,
                columns(parameters).stream()
                        .map(c -> new Routine.Parameter(c.name(), c.typeOid(), c.typeSql(), false, false))
                        .toList(),
                new Routine.Result(Oids.INT8, "bigint", false, List.of()),
                new Routine.Code(language, body, false, Map.of(), false, false, null, List.of(), null),
                declared));
    }

    public TestSchema routine(Routine routine) {
        routines.add(routine);
        return this;
    }

    /** Built-ins that take any arguments; their names are separated by spaces. */
    public TestSchema builtIn(Routine.Kind kind, Routine.Volatility volatility, boolean set, String names) {
        List<Routine.Parameter> any = List.of(new Routine.Parameter("", 2276, "\"any\"", true, true));
        Routine.Result result = new Routine.Result(Oids.INT8, "bigint", set, List.of());
        for (String name : names.split(" ", -1)) {
            routine(new Routine(nextOid++, name("pg_catalog." + name), kind, volatility, any, result, null, null));
        }
        return this;
    }

    public Schema build() {
        return new Schema(1, relations.values(), routines, List.of(), List.of(), List.of());
    }

    private Relation get(String table) {
        return Objects.requireNonNull(relations.get(name(table)), table);
    }

    private TestSchema relation(
            String name, Relation.Kind kind, String columns, Distribution distribution, Relation.@Nullable View view) {
        relations.put(
                name(name),
                new Relation(
                        nextOid++,
                        name(name),
                        kind,
                        columns(columns),
                        distribution,
                        null,
                        view,
                        Relation.Constraints.NONE,
                        Relation.Behavior.NONE));
        return this;
    }

    private TestSchema change(Relation old, Relation.Constraints constraints, Relation.Behavior behavior) {
        relations.put(
                old.name(),
                new Relation(
                        old.oid(),
                        old.name(),
                        old.kind(),
                        old.columns(),
                        old.distribution(),
                        old.parent(),
                        old.view(),
                        constraints,
                        behavior));
        return this;
    }

    /** Reads "name type[!][=default]" items. */
    private static List<Column> columns(String list) {
        return Pattern.compile("(\\w+) ([\\w\\[\\]]+)(!?)(?:=([^,]+))?")
                .matcher(list)
                .results()
                .map(m -> new Column(
                        m.group(1),
                        oid(m.group(2)),
                        m.group(2),
                        -1,
                        null,
                        m.group(4),
                        Column.Generation.NONE,
                        !m.group(3).isEmpty()))
                .toList();
    }

    private static int oid(String type) {
        return Stream.of(BUILT_IN_TYPES.split(" ", -1))
                .filter(entry -> entry.startsWith(type + "="))
                .mapToInt(entry -> Integer.parseInt(entry.substring(type.length() + 1)))
                .findFirst()
                .orElseThrow();
    }
}
