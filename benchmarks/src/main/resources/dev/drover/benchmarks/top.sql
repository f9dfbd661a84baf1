SELECT id, points FROM players ORDER BY points DESC LIMIT 10;
