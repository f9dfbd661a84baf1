CREATE TABLE teams (id int PRIMARY KEY, points int NOT NULL);
CREATE TABLE players (id int PRIMARY KEY, points int NOT NULL);
CREATE INDEX ON players (points);
CREATE TABLE users (id bigserial PRIMARY KEY, tenant_id bigint NOT NULL, email text UNIQUE);
CREATE TABLE purchases (id bigserial PRIMARY KEY, tenant_id bigint NOT NULL, user_id bigint NOT NULL REFERENCES users, total int NOT NULL);
CREATE INDEX ON purchases (user_id);
