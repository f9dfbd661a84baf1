-- What every shard has: its identity, and views of its own objects.

CREATE SCHEMA drover;
GRANT USAGE ON SCHEMA drover TO PUBLIC;

-- A router whose epoch is older than this one may open no connection here.
CREATE TABLE drover.this_shard (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    shard_id int NOT NULL,
    name     text NOT NULL,
    epoch    bigint NOT NULL DEFAULT 0
);
GRANT SELECT ON drover.this_shard TO PUBLIC;

CREATE FUNCTION drover.is_home() RETURNS boolean LANGUAGE sql STABLE
RETURN (SELECT shard_id = 0 FROM drover.this_shard);

-- Unlike current_user, this stays the same inside a SECURITY DEFINER function.
CREATE FUNCTION drover.caller() RETURNS oid LANGUAGE sql STABLE
RETURN (SELECT oid FROM pg_roles WHERE rolname = coalesce(nullif(current_setting('role'), 'none'), session_user));

CREATE FUNCTION drover.refuse(what text, reason text, way_out text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE feature_not_supported USING MESSAGE = 'Drover can''t ' || what, DETAIL = reason, HINT = way_out;
END $$;

CREATE VIEW drover.lasting_namespace AS
SELECT oid, nspname FROM pg_namespace WHERE nspname !~ '^pg_(toast|temp_)';
GRANT SELECT ON drover.lasting_namespace TO PUBLIC;

-- The OIDs that differ from server to server, by name: all, or those of some objects, or those that have some names.
CREATE FUNCTION drover.local_oids(objects oid[] DEFAULT NULL, names json DEFAULT NULL) RETURNS json
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_custom_plan AS $$
BEGIN
    IF names IS NOT NULL THEN
        objects := ARRAY(
            SELECT unnest(ARRAY[
                (SELECT oid FROM pg_class WHERE relname = path[2]::name AND relnamespace = schema),
                (SELECT oid FROM pg_type WHERE typname = path[2]::name AND typnamespace = schema)])
            FROM json_array_elements_text(names) name, parse_ident(name) path, to_regnamespace(quote_ident(path[1])) schema);
    END IF;
    RETURN json_build_object(
        'relations', (
            SELECT coalesce(json_object_agg(format('%I.%I', n.nspname, c.relname), c.oid::int4), '{}')
            FROM pg_class c JOIN drover.lasting_namespace n ON n.oid = c.relnamespace
            WHERE c.oid >= 16384 AND c.relkind NOT IN ('i', 'I') AND (objects IS NULL OR c.oid = ANY (objects))),
        'types', (
            SELECT coalesce(json_object_agg(format('%I.%I', n.nspname, t.typname), t.oid::int4), '{}')
            FROM pg_type t JOIN drover.lasting_namespace n ON n.oid = t.typnamespace
            WHERE t.oid >= 16384 AND (objects IS NULL OR t.oid = ANY (objects))));
END $$;

-- The users' relations and their columns, for comparing two shards.
CREATE VIEW drover.outline AS
SELECT format('%I.%I', n.nspname, c.relname) AS relation, c.oid, c.relkind,
       (SELECT string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), ', ' ORDER BY attnum)
        FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) AS columns
FROM pg_class c JOIN drover.lasting_namespace n ON n.oid = c.relnamespace
WHERE c.oid >= 16384 AND n.nspname <> 'drover' AND NOT (c.relkind = 'i' AND starts_with(c.relname, 'drover_identity_'))
  AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e');
GRANT SELECT ON drover.outline TO PUBLIC;

CREATE VIEW drover.user_trigger AS
SELECT tgrelid, tgname, tgfoid, tgtype, tgenabled, tgattr, tgoldtable, tgnewtable FROM pg_trigger
WHERE NOT tgisinternal AND (SELECT pronamespace::regnamespace::text FROM pg_proc WHERE oid = tgfoid) NOT IN ('drover', 'drover_index');
GRANT SELECT ON drover.user_trigger TO PUBLIC;

CREATE FUNCTION drover.outline_digest() RETURNS text LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN (SELECT coalesce(sum(hashtextextended(concat(relation, columns), 0)), 0)::text FROM drover.outline);

-- The admin finishes a role's prepared transactions after a crash, and PostgreSQL lets it only as that role.
CREATE FUNCTION drover.admit_admin(role name) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    admin regrole := (SELECT nspowner FROM pg_namespace WHERE nspname = 'drover');
BEGIN
    IF NOT (SELECT rolsuper FROM pg_roles WHERE rolname = role) AND NOT pg_has_role(admin, role,
        CASE WHEN current_setting('server_version_num')::int >= 160000 THEN 'SET' ELSE 'MEMBER' END)
    THEN
        EXECUTE format('GRANT %I TO %s', role, admin);
    END IF;
EXCEPTION WHEN insufficient_privilege OR invalid_grant_operation THEN
    RAISE WARNING 'Drover cannot recover the commits of role "%" after a crash', role
        USING HINT = format('Run GRANT %I TO %s.', role, admin);
END $$;

-- A table's indexes, for building on one shard what another has.
CREATE FUNCTION drover.describe_indexes(relation regclass) RETURNS json
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN to_json(ARRAY(
    SELECT json_build_object('name', relname, 'definition', pg_get_indexdef(indexrelid), 'valid', indisvalid)
    FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE indrelid = relation ORDER BY indexrelid));

-- Numbers the rows that a transaction notes for Drover. A sequence would change the client's lastval. The count starts from
-- the clock, so that it goes on rising after RESET ALL.
CREATE FUNCTION drover.next_position() RETURNS bigint LANGUAGE sql
RETURN set_config('drover.position', coalesce(nullif(current_setting('drover.position', true), '')::bigint + 1,
    (date_part('epoch', clock_timestamp()) * 1000000)::bigint)::text, true)::bigint;
