-- The foreign keys that the queries follow. Without these, plain PostgreSQL takes minutes for queries 17 and 20.
CREATE INDEX ON partsupp (ps_partkey, ps_suppkey);
CREATE INDEX ON partsupp (ps_suppkey);
CREATE INDEX ON orders (o_custkey);
CREATE INDEX ON lineitem (l_partkey, l_suppkey);
VACUUM ANALYZE region, nation, part, supplier, partsupp, customer, orders, lineitem;
