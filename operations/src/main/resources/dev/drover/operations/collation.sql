-- The options of CREATE DATABASE that decide how this database sorts and compares text.
SELECT concat_ws(' ',
    'LOCALE_PROVIDER ' || CASE datlocprovider WHEN 'i' THEN 'icu' WHEN 'b' THEN 'builtin' ELSE 'libc' END,
    CASE datlocprovider WHEN 'i' THEN 'ICU_LOCALE ' WHEN 'b' THEN 'BUILTIN_LOCALE ' END
        || quote_literal(coalesce(to_jsonb(d) ->> 'datlocale', to_jsonb(d) ->> 'daticulocale')),
    'ICU_RULES ' || quote_literal(to_jsonb(d) ->> 'daticurules'),
    'LC_COLLATE ' || quote_literal(regexp_replace(datcollate, '\.utf-?8', '.UTF-8', 'i')),
    'LC_CTYPE ' || quote_literal(regexp_replace(datctype, '\.utf-?8', '.UTF-8', 'i')))
FROM pg_database d
WHERE datname = current_database()
