package dev.drover.planner.route;

import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The functions of PostgreSQL and its extensions that depend on the server they run on, or change the session. */
final class BuiltIns {
    static final Set<String> CATALOG_CALLS = Set.of(
            "create_distributed_table",
            "create_reference_table",
            "create_distributed_function",
            "create_time_partitions",
            "drop_old_time_partitions",
            "alter_distributed_table",
            "undistribute_table");

    /** They hand over changes for other shards. A client that took those would keep them from arriving. */
    static final Set<String> CARRIERS = Set.of("take_reference_changes", "take_entries", "take_leaving_rows");

    /** Drover's functions that a router writes into statements, mostly in place of PostgreSQL's of the same names. */
    static final Set<String> STAND_INS = Set.of(
            "note_written",
            "was_written",
            "was_written_at",
            "place_of",
            "conflicts_twice",
            "lost_match",
            "merges_changed_row",
            "next_identity",
            "exact_text",
            "setval",
            "currval",
            "lastval",
            "now",
            "transaction_timestamp",
            "statement_timestamp",
            "current_timestamp",
            "current_date",
            "current_time",
            "localtimestamp",
            "localtime");

    private static final Pattern RUNS_SQL = Pattern.compile(
            "(query|table|cursor|schema|database)_to_xml(_and_xmlschema)?|ts_stat|crosstab\\d?|connectby|xpath_table");

    /** Functions whose prefix says that they are about the server, but which only look at their arguments. */
    private static final Pattern ANYWHERE = Pattern.compile("pg_(typeof|column_size|column_compression|size_pretty"
            + "|size_bytes|collation_for|input_is_valid|input_error_info|client_encoding|trigger_depth|basetype"
            + "|encoding_to_char|char_to_encoding|sleep.*)");

    /** Each shard has a true answer of its own, and a client that names no table means the home shard's. */
    private static final Pattern HOME_BY_DEFAULT = Pattern.compile(
            "pg_(backend_pid|has_role|get_serial_sequence"
                    + "|current_xact_id.*|is_in_recovery)|txid_current(_if_assigned)?|has_.*_privilege|to_reg.*|format_type"
                    + "|(obj|col|shobj)_description|inet_(server|client)_.*|current_(database|schemas?)|version|currval|lastval");

    private static final Pattern HOME =
            Pattern.compile("pg_.*|txid_.*|lo_.*|loread|lowrite|setval|nextval|next_identity|brin_.*|gin_clean.*");

    private static final Pattern ADVISORY = Pattern.compile("pg_(try_)?advisory_.*");

    private BuiltIns() {}

    static boolean runsSql(String name, int arguments) {
        return RUNS_SQL.matcher(name).matches() || (name.equals("ts_rewrite") && arguments == 2);
    }

    static Footprint footprint(String name) {
        if (HOME_BY_DEFAULT.matcher(name).matches()) {
            return Footprint.HOME_BY_DEFAULT;
        }
        return HOME.matcher(name).matches() && !ANYWHERE.matcher(name).matches() ? Footprint.HOME : Footprint.ANYWHERE;
    }

    /** Whether it changes something that a commit keeps. */
    static boolean writes(String name) {
        return name.startsWith("lo_") || name.equals("lowrite") || name.equals("pg_notify");
    }

    static Effects.@Nullable Kind effect(String name) {
        if (ADVISORY.matcher(name).matches()) {
            return name.contains("_xact_")
                    ? Effects.Kind.TRANSACTION_ADVISORY_LOCK
                    : Effects.Kind.SESSION_ADVISORY_LOCK;
        }
        return switch (name) {
            case "pg_notify" -> Effects.Kind.NOTIFY;
            case "nextval", "next_identity", "setval" -> Effects.Kind.ADVANCES_SEQUENCE;
            case "currval", "lastval" -> Effects.Kind.READS_SEQUENCE_STATE;
            case "setseed" -> Effects.Kind.SETS_SEED;
            case "dblink_connect", "dblink_connect_u", "set_limit" -> Effects.Kind.OPAQUE;
            default -> null;
        };
    }
}
