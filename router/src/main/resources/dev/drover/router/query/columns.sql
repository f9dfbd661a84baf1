-- The exact type and collation of each column of a query, which doesn't run. A row description gives neither
-- domains nor collations. The arguments are the query, its columns' names, and one VALUES row for each column.
WITH RECURSIVE asked AS (
    SELECT asked.*
    FROM (SELECT) AS one
    LEFT JOIN (%s) AS step(%s) ON false
    CROSS JOIN LATERAL (VALUES %s) AS asked(place, own, modifier, collation_name)
), layer AS (
    SELECT place, own::pg_catalog.oid AS type FROM asked
    UNION ALL
    SELECT place, t.typbasetype FROM layer JOIN pg_catalog.pg_type t ON t.oid = layer.type WHERE t.typtype = 'd'
)
SELECT pg_catalog.format_type(t.oid, -1),
       pg_catalog.format_type(t.oid, asked.modifier),
       -- Stored values need not pass a check that is NOT VALID, so such a domain can't be cast to.
       CASE WHEN asked.own <> t.oid AND NOT EXISTS (
                SELECT FROM layer l JOIN pg_catalog.pg_constraint c ON c.contypid = l.type
                WHERE l.place = asked.place AND NOT c.convalidated)
            THEN pg_catalog.format_type(asked.own, -1) END,
       CASE WHEN t.typcollation <> 0
                 AND NOT (asked.own = t.oid AND t.typcollation = 100 AND asked.collation_name = '"default"')
            THEN asked.collation_name END,
       -- Arrays can't be nested, and the binary forms of the others left out hold OIDs, which differ between shards.
       t.typarray <> 0 AND t.typsend <> 0 AND t.typreceive <> 0 AND t.typcategory <> 'A'
           AND (t.typtype = 'e' OR t.typtype = 'b' AND NOT (t.oid < 10000 AND t.typname LIKE 'reg%%')
                OR t.typtype IN ('r', 'm') AND t.oid < 10000),
       t.typarray,
       t.typtype = 'e' OR t.oid < 10000 AND (t.typcategory IN ('B', 'D', 'N', 'S', 'T') OR t.typname = 'uuid')
FROM asked
JOIN layer USING (place)
JOIN pg_catalog.pg_type t ON t.oid = layer.type AND t.typtype <> 'd'
ORDER BY place
