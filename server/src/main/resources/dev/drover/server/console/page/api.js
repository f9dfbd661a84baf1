// Calls to the router, as the role that has signed in.

/** @typedef {{token: string, role: string, database: string}} SignIn */

const STORED_AS = "drover.sign-in";
const POLL_MS = 300;

/** What the router or PostgreSQL refused, in their words. */
export class Problem extends Error {
  /** @param {{message: string, detail?: string, hint?: string}} fields */
  constructor(fields) {
    super(fields.message);
    this.notes = [fields.detail, fields.hint].filter(Boolean).join("\n");
  }
}

/** @returns {SignIn | null} */
export function signedIn() {
  return JSON.parse(sessionStorage.getItem(STORED_AS) ?? "null");
}

/** @param {SignIn | null} signIn */
export function remember(signIn) {
  sessionStorage.setItem(STORED_AS, JSON.stringify(signIn));
  dispatchEvent(new Event("sign-in-change"));
}

/**
 * @template T
 * @param {string} name
 * @param {object} values
 * @returns {Promise<T>}
 */
export async function call(name, values = {}) {
  const token = signedIn()?.token;
  const response = await fetch(`api/${name}`, {
    method: "POST",
    headers: { "Content-Type": "application/json", Authorization: `Bearer ${token ?? ""}` },
    body: JSON.stringify(values),
  }).catch(() => {
    throw new Problem({ message: "the router does not answer" });
  });
  if (response.ok) return response.json();
  if (response.status === 401 && token === signedIn()?.token) remember(null);
  const isJson = response.headers.get("Content-Type") === "application/json";
  throw new Problem(isJson ? await response.json() : { message: await response.text() });
}

/**
 * Waits for a job's end, and throws its error if it has one.
 * @param {number} job
 * @param {() => boolean} isWanted the wait ends early without it, and the job goes on
 */
export async function follow(job, isWanted) {
  while (isWanted()) {
    /** @type {{done: boolean, message: string | null, detail?: string, hint?: string}} */
    const { done, message, ...notes } = await call("job", { job });
    if (done && message !== null) throw new Problem({ message, ...notes });
    if (done) return;
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}
