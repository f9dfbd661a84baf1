-- These routines write and read images of rows, and so get settings under which text loses nothing.
DO $$
DECLARE
    routine text;
BEGIN
    FOREACH routine IN ARRAY ARRAY[
        'set_copies_aside', 'put_copies_back', 'record_reference_change', 'apply_reference_changes', 'record_leaving_row',
        'insert_arriving_rows']
    LOOP
        EXECUTE format('ALTER FUNCTION drover.%I SET search_path = pg_catalog, pg_temp SET DateStyle = ISO, YMD '
            'SET IntervalStyle = postgres SET TimeZone = UTC SET extra_float_digits = 3 SET bytea_output = hex '
            'SET lc_monetary = "C" SET xmloption = content SET array_nulls = on', routine);
    END LOOP;
END $$;
