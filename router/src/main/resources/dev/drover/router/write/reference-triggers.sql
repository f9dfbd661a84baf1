-- Makes a table play its part on this shard: 'home', 'copy' or 'none'. Its owner calls this after any DDL.
CREATE FUNCTION drover.attach_reference(root regclass, part text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    leaf regclass;
    own record;
    was_copy boolean;
    hides_rows boolean;
BEGIN
    FOR leaf IN SELECT drover.reference_leaves(root) LOOP
        was_copy := EXISTS (SELECT FROM pg_trigger WHERE tgrelid = leaf AND tgname = 'drover_reference_guard');
        FOR own IN
            SELECT wanted.*, tgenabled FROM (VALUES
                ('drover_reference_record', 'home', 'AFTER INSERT OR UPDATE OR DELETE', 'ROW', 'record_reference_change'),
                ('drover_reference_record_truncate', 'home', 'BEFORE TRUNCATE', 'STATEMENT', 'record_reference_change'),
                ('drover_reference_guard', 'copy', 'BEFORE INSERT OR UPDATE OR DELETE', 'ROW', 'guard_reference_copy'),
                ('drover_reference_guard_truncate', 'copy', 'BEFORE TRUNCATE', 'STATEMENT', 'guard_reference_copy')
            ) wanted(name, side, events, level, routine) LEFT JOIN pg_trigger ON tgrelid = leaf AND tgname = wanted.name
        LOOP
            IF own.side <> part AND own.tgenabled IS NOT NULL THEN
                EXECUTE format('DROP TRIGGER %I ON %s', own.name, leaf);
            ELSIF own.side = part AND own.tgenabled IS DISTINCT FROM 'A' THEN
                EXECUTE format('CREATE OR REPLACE TRIGGER %I %s ON %s FOR EACH %s EXECUTE FUNCTION drover.%I()',
                    own.name, own.events, leaf, own.level, own.routine);
                EXECUTE format('ALTER TABLE %s ENABLE ALWAYS TRIGGER %I', leaf, own.name);
            END IF;
        END LOOP;
        -- The user's triggers have run at home, and the rows arrive as they left them.
        FOR own IN
            SELECT tgname FROM pg_trigger WHERE tgrelid = leaf AND NOT tgisinternal AND tgname !~ '^(zzz_)?drover_'
            AND CASE part WHEN 'copy' THEN tgenabled <> 'D' ELSE was_copy AND tgenabled = 'D' END
        LOOP
            EXECUTE format('ALTER TABLE %s %s TRIGGER %I',
                leaf, CASE part WHEN 'copy' THEN 'DISABLE' ELSE 'ENABLE' END, own.tgname);
        END LOOP;
        hides_rows := part = 'copy' AND (SELECT relforcerowsecurity FROM pg_class WHERE oid = leaf);
        IF hides_rows <> EXISTS (SELECT FROM pg_policy WHERE polrelid = leaf AND polname = 'drover_reference') THEN
            EXECUTE format(CASE WHEN hides_rows
                THEN 'CREATE POLICY drover_reference ON %s USING ((SELECT drover.delivering_reference_changes()))'
                ELSE 'DROP POLICY drover_reference ON %s' END, leaf);
        END IF;
    END LOOP;
END $$;

GRANT EXECUTE ON FUNCTION drover.attach_reference TO PUBLIC;
