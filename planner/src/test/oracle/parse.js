// Reads a JSON array of SQL strings. Prints a line for each: PostgreSQL's tree without positions, or its error.
import { json } from "node:stream/consumers";
import { hasSqlDetails, loadModule, parseSync } from "libpg-query";

/** @type {(key: string, value: unknown) => unknown} */
const withoutPositions = (key, value) => (/location$|list_start$|list_end$|^stmt_len$/.test(key) ? undefined : value);

await loadModule();
for (const sql of /** @type {string[]} */ (await json(process.stdin))) {
  try {
    console.log(JSON.stringify(parseSync(sql), withoutPositions));
  } catch (error) {
    if (!hasSqlDetails(error)) throw error;
    console.log(JSON.stringify({ error: error.message }));
  }
}
