SELECT count(*), sum(points) FROM teams;
