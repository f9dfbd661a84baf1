import { setTimeout } from "node:timers/promises";
import pg from "pg";

export const URL = String(process.env.DATABASE_URL);
export const TENANTS = [...Array(10).keys()];
export const SLOW = String(process.env.SLOW);

/**
 * Prints what a step saw. The line must be the same through a router as on one PostgreSQL.
 * @param {string} name
 * @param {() => Promise<unknown>} work
 */
export async function step(name, work) {
  console.log(`${name}: ${await work().then(JSON.stringify, (error) => `FAILED ${error} ${error.detail}`)}`);
}

/**
 * The SQLSTATE with which the work fails.
 * @param {Promise<unknown>} work
 */
export function stateOf(work) {
  return work.then(
    () => "no error",
    (error) => error.code,
  );
}

/** Waits until a pg_sleep is seen to run, since a cancel that comes before its statement does nothing. */
export async function asleep() {
  const db = new pg.Client(URL);
  await db.connect();
  while (!(await db.query(String(process.env.ASLEEP))).rows[0].exists) {
    await setTimeout(25);
  }
  await db.end();
}
