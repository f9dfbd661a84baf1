// Figures as people read them. A missing one is a dash.

/** @typedef {number | null | undefined} Figure */

const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const PLAIN = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const BYTE_UNITS = ["B", "kB", "MB", "GB", "TB", "PB"];

/** @param {(value: number) => string} format */
const orDash = (format) => (/** @type {Figure} */ value) => (typeof value === "number" ? format(value) : "–");

export const count = orDash((value) => SHORT.format(value < 10 ? Math.round(value * 10) / 10 : Math.round(value)));

export const percent = orDash((share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(share * 100)}%`));

export const bytes = orDash((value) => {
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), BYTE_UNITS.length - 1);
  return `${PLAIN.format(value / 1024 ** power)} ${BYTE_UNITS[power]}`;
});

export const duration = orDash((ms) => {
  if (ms < 1000) return `${PLAIN.format(Math.round(ms * 100) / 100)} ms`;
  if (ms < 120_000) return `${PLAIN.format(ms / 1000)} s`;
  return ms < 7_200_000 ? `${Math.round(ms / 60_000)} min` : `${PLAIN.format(ms / 3_600_000)} h`;
});

/** @param {string | number} moment */
export const clock = (moment) => new Date(moment).toLocaleTimeString([], { hour: "2-digit", minute: "2-digit" });

/** @param {string} runs such as 0-1023,2048, which are counted instead if there are many */
export function slots(runs) {
  const bounds = runs.split(",").map((run) => run.split("-").map(Number));
  const total = bounds.reduce((sum, [first, last = first]) => sum + last - first + 1, 0);
  return bounds.length > 3 ? `${total.toLocaleString("en")} slots` : `${total > 1 ? "slots" : "slot"} ${runs}`;
}

/** @param {string} qualified */
export const tableName = (qualified) => qualified.replace(/^public\./, "");

/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1) + (/[.?!]\s*$/.test(text) ? "" : ".");
