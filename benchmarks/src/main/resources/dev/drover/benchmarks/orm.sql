\set user random(1, 10000)
\set tenant :user % 1000
INSERT INTO purchases (tenant_id, user_id, total) VALUES (:tenant, :user, 100) RETURNING id;
