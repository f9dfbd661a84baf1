ALTER TABLE accounts ADD email text UNIQUE;
CREATE UNIQUE INDEX ON entries (id);
