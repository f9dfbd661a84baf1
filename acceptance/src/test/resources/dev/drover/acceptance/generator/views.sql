CREATE VIEW swapped AS SELECT k AS n, n AS k, s, id FROM entry WHERE d IS NOT NULL;
CREATE VIEW per_key AS SELECT k, count(*) AS n, sum(d) AS d FROM entry GROUP BY k;
CREATE VIEW per_word AS SELECT s, min(k) AS k, count(DISTINCT n) AS n FROM entry GROUP BY s;
CREATE VIEW joined AS SELECT e.k, a.s, e.n, a.day FROM account a LEFT JOIN event e ON e.k = a.k AND e.n > 0;
CREATE VIEW stacked AS SELECT k, n FROM account UNION ALL SELECT k, n FROM sparse UNION ALL SELECT k, n FROM kind;
CREATE VIEW first_five AS SELECT * FROM swapped ORDER BY id DESC LIMIT 5;
