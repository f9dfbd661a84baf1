// Knex's migrations, schema builder and query builder.
import knex from "knex";
import { TENANTS, URL, stateOf, step } from "./steps.js";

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

await step("timeout cancels", async () => {
  const slow = db("items").whereRaw("pg_sleep(600) IS NULL").count().timeout(1000, { cancel: true });
  const outcome = await slow.catch((error) => error.name);
  // This waits for the slow statement's locks, if it still runs.
  await db.transaction((tx) => tx.raw("SET LOCAL lock_timeout = '30s'; LOCK items"));
  return outcome;
});

await db.destroy();
