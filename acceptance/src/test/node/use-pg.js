// node-postgres, on items.sql.
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import pg from "pg";
import copy from "pg-copy-streams";
import Cursor from "pg-cursor";
import { SLOW, TENANTS, URL, asleep, stateOf, step } from "./steps.js";

const pool = new pg.Pool({ connectionString: URL, max: 4 });
const db = await pool.connect();

await step("named statements", () =>
  Promise.all(
    TENANTS.map(async (tenant) => {
      const sql = "SELECT * FROM items WHERE tenant = $1 AND feeling = ANY($2) ORDER BY id";
      return (await pool.query({ name: "keyed", text: sql, values: [tenant, ["sad", "glad"]] })).rows;
    }),
  ),
);

await step("binary values", async () => {
  const query = { text: "SELECT id, name FROM items WHERE raw > $1 ORDER BY id LIMIT 3", binary: true };
  return (await db.query(query, [Buffer.from([0, 0, 0, 9])])).rows;
});

await step("transaction", async () => {
  await db.query("BEGIN");
  const insert = "INSERT INTO users (tenant, email, feeling) VALUES ($1, $2, $3), ($4, $5, $3) RETURNING email";
  const { rows } = await db.query(insert, [1, "a@example.com", "glad", 42, "b@example.com"]);
  await db.query("SAVEPOINT before");
  const state = await stateOf(db.query(insert, [2, "c@example.com", "sad", 3, "a@example.com"]));
  await db.query("ROLLBACK TO before; COMMIT");
  return [rows, state, (await db.query("SELECT count(*) FROM users")).rows];
});

await step("rows as JSON", async () => {
  const words = JSON.stringify(TENANTS.map((uses) => ({ word: `wörd${uses}`, uses })));
  const added = await db.query("INSERT INTO words SELECT * FROM json_populate_recordset(NULL::words, $1)", [words]);
  return [added.rowCount, (await db.query("SELECT json_agg(w ORDER BY uses) FROM words w")).rows];
});

await step("cursor", async () => {
  const cursor = db.query(new Cursor("SELECT id, feelings FROM items WHERE id > $1 ORDER BY id", [3]));
  const pages = [await cursor.read(4), await cursor.read(4)];
  await cursor.close();
  return pages;
});

await step("copy", async () => {
  const lines = TENANTS.flatMap((tenant) => [`${tenant},100,"two\n`, `lines","{sad,glad}"\r\n`]);
  await pipeline(Readable.from(lines), db.query(copy.from("COPY items (tenant, id, name, feelings) FROM STDIN CSV")));
  return text(db.query(copy.to("COPY (SELECT * FROM items WHERE id = 100 ORDER BY tenant) TO STDOUT")));
});

await step("pipeline", async () => {
  const config = { connectionString: URL, pipeline: true };
  const eager = new pg.Client(config);
  await eager.connect();
  const insert = "INSERT INTO users (tenant, email) VALUES ($1, $2)";
  const states = [...TENANTS, 0].map((n, tenant) => stateOf(eager.query(insert, [tenant, `${n}@example.com`])));
  const count = eager.query("SELECT count(*) FROM users").then(({ rows }) => rows);
  return Promise.all([...states, count]).finally(() => eager.end());
});

await step("cancel", async () => {
  const slow = stateOf(db.query(SLOW));
  await asleep();
  await pool.query("SELECT pg_cancel_backend($1)", [Reflect.get(db, "processID")]);
  return slow;
});

await step("statement timeout", async () => {
  const impatient = new pg.Client({ connectionString: URL, statement_timeout: 200 });
  await impatient.connect();
  return stateOf(impatient.query(SLOW)).finally(() => impatient.end());
});

db.release();
await pool.end();
