COPY items (tenant, feeling, feelings, raw) FROM stdin;
1	sad	{sad,NULL}	\\x00ff
2	glad	{}	\N
3	\N	{glad}	\\x
\.
INSERT INTO users (tenant, email) VALUES (11, '11@example.com');
INSERT INTO users (tenant, email) VALUES (12, '12@example.com'), (13, '13@example.com');
INSERT INTO items (tenant, user_id, feelings) SELECT tenant, id, '{glad}' FROM users WHERE tenant > 10;
UPDATE items SET feeling = 'glad' WHERE 'glad' = ANY (feelings);
DELETE FROM items WHERE tenant = 12;
ALTER TYPE feeling ADD VALUE 'fine' BEFORE 'glad';
