-- Statements that make the foreign tables again, but for the known ones, with all that IMPORT FOREIGN SCHEMA can give them.

CREATE FUNCTION drover.options_clause(options text[]) RETURNS text LANGUAGE sql STABLE
RETURN (SELECT 'OPTIONS (' || string_agg(format('%I %L', option_name, option_value), ', ') || ')' FROM pg_options_to_table(options));

CREATE FUNCTION drover.foreign_table_definitions(known oid[]) RETURNS json LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN to_json(ARRAY(
    SELECT format('CREATE FOREIGN TABLE %s (%s) SERVER %I %s', ftrelid::regclass, (
        SELECT string_agg(concat_ws(' ', quote_ident(attname), format_type(atttypid, atttypmod), drover.options_clause(attfdwoptions),
            'COLLATE ' || nullif(attcollation, typcollation)::regcollation,
            CASE attgenerated WHEN '' THEN 'DEFAULT ' || pg_get_expr(adbin, adrelid)
                ELSE format('GENERATED ALWAYS AS (%s) %s', pg_get_expr(adbin, adrelid), CASE attgenerated WHEN 's' THEN 'STORED' END) END,
            CASE WHEN attnotnull THEN 'NOT NULL' END), ', ' ORDER BY attnum)
        FROM pg_attribute JOIN pg_type t ON t.oid = atttypid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
        WHERE attrelid = ftrelid AND attnum > 0 AND NOT attisdropped), srvname, drover.options_clause(ftoptions))
    FROM pg_foreign_table JOIN pg_foreign_server s ON s.oid = ftserver WHERE ftrelid <> ALL (known) ORDER BY ftrelid));
