-- What a router adds to clients' queries on PostgreSQL's catalogs, so that they see their schema as they wrote it.
-- None of these functions may read a view, which pg_dump forbids in its session.

CREATE FUNCTION drover.own_trigger_functions() RETURNS SETOF oid LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT p.oid FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace
    WHERE prorettype = 'trigger'::regtype AND nspname IN ('drover', 'drover_index');
END;

-- A twin's index that a user's foreign key has come to rely on is the user's too.
CREATE FUNCTION drover.own_indexes() RETURNS SETOF oid LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT coalesce(relid, c.oid) FROM pg_class c LEFT JOIN pg_partition_tree(c.oid) ON true
    WHERE relkind IN ('i', 'I') AND (relname LIKE '%\_drover' OR relname LIKE 'drover\_identity\_%')
      AND c.oid NOT IN (SELECT conindid FROM pg_constraint WHERE conparentid = 0 AND (contype <> 'f' OR conname NOT LIKE '%\_drover'));
END;

CREATE FUNCTION drover.own_index_names(OUT schema name, OUT name name) RETURNS SETOF record LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid IN (SELECT drover.own_indexes());
END;

CREATE FUNCTION drover.pg_get_viewdef(view oid, pretty boolean DEFAULT false) RETURNS text LANGUAGE sql STABLE
RETURN CASE WHEN drover.is_gathering(view) THEN drover.users_query(pg_catalog.pg_get_viewdef(view))
    ELSE pg_catalog.pg_get_viewdef(view, pretty) END;
CREATE FUNCTION drover.pg_get_viewdef(view oid, wrap_column int) RETURNS text LANGUAGE sql STABLE
RETURN CASE WHEN drover.is_gathering(view) THEN drover.pg_get_viewdef(view) ELSE pg_catalog.pg_get_viewdef(view, wrap_column) END;
CREATE FUNCTION drover.pg_get_viewdef(view text, pretty boolean DEFAULT false) RETURNS text LANGUAGE sql STABLE
RETURN drover.pg_get_viewdef(view::regclass::oid, pretty);

-- The rest is for pg_dump, whose output must restore where there is no Drover ---------------------------------------

-- pg_dump passes over all that is in a schema whose name starts with pg_.
CREATE FUNCTION drover.dumped_schema_name(schema name) RETURNS name LANGUAGE sql IMMUTABLE
RETURN CASE WHEN schema IN ('drover', 'drover_index') THEN ('pg_' || schema)::name ELSE schema END;

CREATE FUNCTION drover.pg_get_expr(expression pg_node_tree, relation oid) RETURNS text LANGUAGE sql STABLE
RETURN (
    SELECT CASE WHEN written <> 'drover.uuidv7()' THEN written
        WHEN to_regprocedure('pg_catalog.uuidv7()') IS NOT NULL THEN 'uuidv7()'
        ELSE $$encode(set_bit(set_bit(overlay(uuid_send(gen_random_uuid()) PLACING $$
            || $$substr(int8send((extract(epoch FROM clock_timestamp()) * 1000)::int8), 3) FROM 1), 52, 1), 53, 1), 'hex')::uuid$$ END
    FROM pg_catalog.pg_get_expr(expression, relation) written);

CREATE FUNCTION drover.dumped_identity(t oid, present "char") RETURNS "char"
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN coalesce((SELECT own FROM drover.lent_identity WHERE relation = t AND lent = present), present);

CREATE FUNCTION drover.dumped_identity(t oid, index oid, present boolean) RETURNS boolean
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN coalesce((SELECT own_index IS NOT DISTINCT FROM index FROM drover.lent_identity WHERE relation = t), present);

CREATE FUNCTION drover.undivided(s pg_sequence, OUT seqmin bigint, OUT seqmax bigint, OUT seqstart bigint) LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT coalesce(min_value, (s).seqmin), coalesce(max_value, (s).seqmax),
           CASE WHEN min_value < (s).seqmin THEN min_value ELSE (s).seqstart END
    FROM (SELECT) one LEFT JOIN drover.divided_sequence ON sequence = (s).seqrelid;
END;

-- The highest value that a divided sequence may have given. drawn is a list of each shard's drover.last_values.
-- A range that no shard draws on any more counts as spent.
CREATE FUNCTION drover.highest_drawn(source regclass, drawn jsonb) RETURNS bigint
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN CASE WHEN has_sequence_privilege(drover.caller(), source, 'SELECT') AND source IN (SELECT sequence FROM drover.divided_sequence) THEN greatest(
    (SELECT max((each ->> drover.qualified_name(source))::bigint) FROM jsonb_array_elements(drawn) each),
    (SELECT max(last_value) FROM drover.sequence_range r
     WHERE sequence = source AND (shard_id NOT IN (SELECT id FROM drover.shard) OR EXISTS (
         SELECT FROM drover.sequence_range later
         WHERE (later.sequence, later.shard_id) = (r.sequence, r.shard_id) AND later.first_value > r.first_value)))) END;

-- Takes the place of PostgreSQL's, once the router has exported each shard's snapshot.
CREATE FUNCTION drover.pg_export_snapshot(id text) RETURNS text LANGUAGE sql STABLE RETURN id;
