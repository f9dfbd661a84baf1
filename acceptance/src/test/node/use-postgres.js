// postgres.js, on items.sql. It prepares and pipelines every statement.
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import postgres from "postgres";
import { SLOW, TENANTS, URL, asleep, stateOf, step } from "./steps.js";

const sql = postgres(URL, { max: 2 });

await step("pipelined reads", () =>
  Promise.all(
    [...TENANTS, ...TENANTS].flatMap((tenant) => [
      sql`SELECT * FROM items WHERE tenant = ${tenant} AND feeling = ANY(${["sad", "glad"]}) ORDER BY id`,
      sql`SELECT max(feelings) FROM items WHERE tenant IN ${sql([tenant, 1, 2])}`,
    ]),
  ),
);

await step("insert of many rows", () => {
  const rows = TENANTS.map((tenant) => ({ tenant, id: 100, feelings: ["glad"], raw: Buffer.from([tenant]) }));
  return sql`INSERT INTO items ${sql(rows)} RETURNING *`;
});

await step("update from values", async () => {
  const names = TENANTS.map((tenant) => [tenant, `name ${tenant}`]);
  const update = sql`
    UPDATE items SET name = v.name FROM (VALUES ${sql(names)}) v (tenant, name)
    WHERE items.tenant = v.tenant::int AND id = 100`;
  return (await update).count;
});

await step("failed pipeline leaves nothing", async () => {
  const emails = [...TENANTS, 0].map((n) => `${n}@example.com`);
  const all = sql.begin((tx) =>
    emails.map((email, n) => tx`INSERT INTO users (tenant, email) VALUES (${n}, ${email})`),
  );
  return [await stateOf(all), await sql`TABLE users`];
});

await step("savepoint", () =>
  sql.begin("isolation level repeatable read", async (tx) => {
    await tx`UPDATE items SET doc = ${sql.json({ seen: true })} WHERE id < ${5}`;
    const state = await stateOf(tx.savepoint((inner) => inner`UPDATE items SET count = count - ${1}`));
    return [state, await tx`SELECT doc, count FROM items ORDER BY id LIMIT ${6}`];
  }),
);

await step("cursor", async () => {
  const pages = [];
  for await (const page of sql`SELECT id FROM items WHERE id < ${12} ORDER BY id`.cursor(4)) {
    pages.push(page);
  }
  return pages;
});

await step("copy", async () => {
  const lines = TENANTS.map((uses) => `wörd${uses}\t${uses}\n`);
  await pipeline(Readable.from(lines), await sql`COPY words FROM STDIN`.writable());
  return (await text(await sql`COPY words TO STDOUT`.readable())).split("\n").sort();
});

await step("listen", async () => {
  /** @type {(payload: string) => void} */
  let heard = () => {};
  const payload = new Promise((resolve) => (heard = resolve));
  await sql.listen("changes", heard);
  await sql.notify("changes", "done");
  return payload;
});

await step("cancel", async () => {
  const slow = sql.unsafe(SLOW).execute();
  const [state] = await Promise.all([stateOf(slow), asleep().then(() => slow.cancel())]);
  return [state, await sql`SELECT count(*) FROM items`];
});

await sql.end();
