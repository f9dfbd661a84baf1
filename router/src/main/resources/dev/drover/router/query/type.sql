-- How values of type $1, with modifier $2, can travel between shards. The first two columns name its base type.
WITH RECURSIVE layer AS (
    SELECT $1::pg_catalog.oid AS type
    UNION ALL
    SELECT t.typbasetype FROM layer JOIN pg_catalog.pg_type t ON t.oid = layer.type WHERE t.typtype = 'd'
)
SELECT pg_catalog.format_type(t.oid, -1),
       pg_catalog.format_type(t.oid, $2::pg_catalog.int4),
       -- Stored values need not pass a check that is NOT VALID, so such a domain can't be cast to.
       CASE WHEN $1 <> t.oid AND NOT EXISTS (
                SELECT FROM layer l JOIN pg_catalog.pg_constraint c ON c.contypid = l.type WHERE NOT c.convalidated)
            THEN pg_catalog.format_type($1, -1) END,
       -- The collation that needs no restoring; NULL if the type has none.
       CASE WHEN t.typcollation = 0 THEN NULL WHEN $1 = t.oid AND t.typcollation = 100 THEN '"default"' ELSE '' END,
       -- Arrays can't be nested, and the binary forms of the others left out hold OIDs, which differ between shards.
       -- Binary XML is read as the session's xmloption says.
       t.typarray <> 0 AND t.typsend <> 0 AND t.typreceive <> 0 AND t.typcategory <> 'A'
           AND t.oid <> 'pg_catalog.xml'::pg_catalog.regtype
           AND (t.typtype = 'e' OR t.typtype = 'b' AND NOT (t.oid < 10000 AND t.typname LIKE 'reg%')
                OR t.typtype IN ('r', 'm') AND t.oid < 10000),
       t.typarray,
       t.typtype = 'e' OR t.oid < 10000 AND (t.typcategory IN ('B', 'D', 'N', 'S', 'T') OR t.typname = 'uuid')
FROM layer
JOIN pg_catalog.pg_type t ON t.oid = layer.type AND t.typtype <> 'd'
