-- Known by their comments, so that a user's table of a similar name is never swept.
SELECT c.oid::regclass::text AS name, substr(d.description, length('Drover starter: ') + 1) AS kind
FROM pg_class c
JOIN pg_description d ON d.classoid = 'pg_class'::regclass AND d.objoid = c.oid AND d.objsubid = 0
WHERE c.relname LIKE 'drover%' AND d.description LIKE 'Drover starter: %'
  AND pg_table_is_visible(c.oid) AND has_table_privilege(c.oid, 'SELECT')
