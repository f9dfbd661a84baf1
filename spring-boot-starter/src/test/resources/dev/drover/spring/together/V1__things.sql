CREATE TABLE things (id int PRIMARY KEY);
SELECT create_distributed_table('things', 'id');
INSERT INTO things SELECT generate_series(1, 50);
