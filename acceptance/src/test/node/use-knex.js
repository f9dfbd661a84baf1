// Knex's migrations, schema builder and query builder.
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import knex from "knex";
import copy from "pg-copy-streams";
import { TENANTS, URL, asleep, stateOf, step } from "./steps.js";

/** @type {Record<string, import("knex").Knex.Migration>} */
const MIGRATIONS = {
  tables: {
    up: ({ schema }) =>
      schema
        .createTable("users", (table) => {
          table.increments();
          table.integer("tenant").notNullable();
          table.string("email").unique();
          table.enu("feeling", ["sad", "glad"], { useNative: true, enumName: "mood" });
          table.timestamps(true, true);
        })
        .createTable("items", (table) => {
          table.bigIncrements();
          table.integer("tenant").notNullable();
          table.integer("user_id").references("users.id").onDelete("CASCADE");
          table.integer("price");
          table.specificType("tags", "text[]");
          table.specificType("feelings", "mood[]");
          table.binary("raw");
        })
        .raw("SELECT create_distributed_table('users', 'tenant')")
        .raw("SELECT create_distributed_table('items', 'tenant', colocate_with => 'users')"),
    down: ({ schema }) => schema.dropTable("items").dropTable("users").raw("DROP TYPE mood"),
  },
  changes: {
    up: ({ schema }) =>
      schema.alterTable("items", (table) => {
        table.decimal("price", 10, 2).notNullable().alter();
        table.jsonb("doc").defaultTo("{}");
        table.index(["price"]);
      }),
    down: ({ schema }) => schema.alterTable("items", (table) => table.dropColumn("doc")),
  },
};

const db = knex({
  client: "pg",
  connection: URL,
  migrations: {
    migrationSource: {
      getMigrations: async () => Object.keys(MIGRATIONS),
      getMigrationName: String,
      getMigration: async (name) => MIGRATIONS[String(name)],
    },
  },
});

await step("migrations", async () => [await db.migrate.latest(), await db.migrate.rollback(), await db.migrate.up()]);

await step("inserts", () =>
  db.transaction(async (tx) => {
    const users = await tx("users").insert(
      TENANTS.map((tenant) => ({ tenant, email: `${tenant}@example.com`, feeling: tenant % 2 ? "sad" : undefined })),
      ["id", "tenant"],
    );
    const items = users.flatMap(({ id, tenant }) =>
      [1, 2, 3].map((n) => ({ tenant, user_id: id, price: tenant * 10 + n, tags: [`t${n}`] })),
    );
    return tx.batchInsert("items", items, 8).returning("price");
  }),
);

await step("migration of rows", async () => [await db.migrate.latest(), await db("items").columnInfo()]);

await step("queries", async () => {
  const joined = () => db("users").join("items", "users.id", "user_id");
  return [
    await joined().select("feeling").sum("price").countDistinct("email").groupBy("feeling").orderBy("feeling"),
    await joined().select("email", "tags").whereIn("users.tenant", [1, 2, 3]).orderBy("price").limit(4).offset(2),
    await db("items").where("price", ">", db("items").avg("price")).count().first(),
  ];
});

await step("writes", async () => {
  const user = { tenant: 4, email: "4@example.com", feeling: "glad" };
  return [
    await db("users").insert(user, ["feeling"]).onConflict("email").merge(),
    await stateOf(db("users").insert({ ...user, tenant: 5 })),
    await db("items")
      .whereIn("user_id", db("users").select("id").where({ feeling: "sad" }))
      .increment("price", 5),
    await db("users").where("email", "<", "2").del(),
    await db("items").sum("price"),
  ];
});

await step("named statements", async () => {
  const changes = { raw: Buffer.from([0, 255]), feelings: ["glad", null] };
  await db("items").where("tags", "&&", ["t1", "t2"]).update(changes);
  const read = () => db("items").whereRaw("? = ANY(feelings)", ["glad"]).where("raw", changes.raw).orderBy("price");
  return Promise.all(
    TENANTS.flatMap((tenant) => [
      read().select("price", "tags", "feelings", "raw").where({ tenant }).options({ name: "keyed" }),
      read().select("tenant").where("tenant", ">", tenant).options({ name: "binary", binary: true }),
    ]),
  );
});

await step("copy", () =>
  db.transaction(async (tx) => {
    const driver = await tx.client.acquireConnection();
    const lines = TENANTS.map((tenant) => `${tenant},guest${tenant}@example.com,sad\n`);
    await pipeline(Readable.from(lines), driver.query(copy.from("COPY users (tenant, email, feeling) FROM STDIN CSV")));
    return text(driver.query(copy.to(`COPY (${tx("users").select("email", "feeling").orderBy("email")}) TO STDOUT`)));
  }),
);

await step("changed tenant", async () => {
  const guests = await db("users").whereLike("email", "guest%").orderBy("email");
  const moved = await Promise.all(
    guests.map((guest) =>
      db("users")
        .where({ id: guest.id })
        .update({ ...guest, tenant: guest.tenant + 1 }, ["tenant", "feeling"]),
    ),
  );
  const again = guests.map((guest) => ({ ...guest, feeling: "glad" }));
  return [moved, await db("users").insert(again, ["tenant", "feeling"]).onConflict("id").merge()];
});

await step("savepoint", () =>
  db.transaction(async (tx) => {
    const raised = await tx("items")
      .update({ price: tx.raw("price + users.tenant") })
      .updateFrom("users")
      .where("users.id", tx.ref("user_id"));
    const inner = tx.transaction(async (nested) => {
      await nested("items").using(["users"]).where("users.id", tx.ref("user_id")).del();
      await nested("users").where({ email: "guest1@example.com" }).update({ email: "4@example.com" });
    });
    return [raised, await inner.catch((error) => [error.code, error.constraint]), await tx("items").sum("price")];
  }),
);

await step("timeout cancels", async () => {
  // Knex cancels only on a timer, which might go off before the statement has begun.
  const cancel = db.client.cancelQuery.bind(db.client);
  db.client.cancelQuery = (/** @type {unknown} */ connection) => asleep().then(() => cancel(connection));
  const slow = db("items").whereRaw("pg_sleep(600) IS NULL").count().timeout(1, { cancel: true });
  const outcome = await slow.catch((error) => error.name);
  // This waits for the slow statement's locks, if it still runs.
  await db.transaction((tx) => tx.raw("SET LOCAL lock_timeout = '30s'; LOCK items"));
  return outcome;
});

await db.destroy();
