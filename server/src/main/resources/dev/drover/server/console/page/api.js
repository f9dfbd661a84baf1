// Calls to the router, as the role that has signed in.

/** @typedef {{token: string, role: string, database: string}} SignIn */

const STORED_AS = "drover.sign-in";

/** What the router or PostgreSQL refused, in their words. */
export class Problem extends Error {
  /** @param {{message: string, detail?: string, hint?: string}} fields */
  constructor(fields) {
    super(fields.message);
    this.notes = [fields.detail, fields.hint].filter(Boolean).join(" ");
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
