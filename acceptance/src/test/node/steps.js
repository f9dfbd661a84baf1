export const URL = String(process.env.DATABASE_URL);
export const TENANTS = [...Array(10).keys()];
export const SLOW = "SELECT count(*) FROM items WHERE pg_sleep(id) IS NULL";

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
