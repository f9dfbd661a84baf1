CREATE TABLE teams (id int PRIMARY KEY, points int NOT NULL);
CREATE TABLE players (id int PRIMARY KEY, points int NOT NULL);
CREATE INDEX ON players (points);
