// The parts that several pages show.

import { Problem } from "./api.js";
import { h } from "./dom.js";
import { sentence } from "./format.js";

/** @import { Child } from "./dom.js" */

const SHARD_COLOURS = 8;

/**
 * A CSS colour, which a shard keeps for as long as it exists.
 * @param {number} shardId
 */
export function shardColour(shardId) {
  const round = Math.floor(shardId / SHARD_COLOURS) % 3;
  const base = `var(--shard-${shardId % SHARD_COLOURS})`;
  return round === 0 ? base : `color-mix(in oklab, ${base} 55%, ${round === 1 ? "white" : "black"})`;
}

/**
 * @param {number | null} id
 * @param {string} name
 */
export function shardName(id, name) {
  const swatch = h("span", { class: "swatch" });
  if (id !== null) swatch.style.background = shardColour(id);
  return h("span", { class: "shard-name" }, swatch, name);
}

/**
 * @param {string} text
 * @param {"good" | "warning" | "bad" | "plain"} tone
 */
export const badge = (text, tone) => h("span", { class: `badge ${tone}` }, text);

/** @param {string} text */
export const empty = (text) => h("p", { class: "empty" }, text);

export const loading = (text = "Loading…") => h("p", { class: "empty loading", role: "status" }, text);

/** @param {unknown} failure */
export function problem(failure) {
  const message = failure instanceof Error ? failure.message : String(failure);
  const notes = failure instanceof Problem && failure.notes;
  return h("div", { class: "problem", role: "alert" }, h("strong", {}, sentence(message)), notes && h("p", {}, notes));
}

/**
 * @param {number} share from 0 to 1
 * @param {string} label
 */
export const meter = (share, label) => h("progress", { max: 1, value: Math.min(share, 1), "aria-label": label });

/**
 * @template R
 * @param {R[]} rows
 * @param {{title: string, kind?: "number" | "code" | "prose", cell: (row: R) => Child}[]} columns
 */
export function table(rows, columns) {
  const titles = columns.map(({ title, kind }) => h("th", { scope: "col", class: kind }, title));
  const lines = rows.map((row) => h("tr", {}, ...columns.map(({ kind, cell }) => h("td", { class: kind }, cell(row)))));
  return h(
    "div",
    { class: "scrolls" },
    h("table", {}, h("thead", {}, h("tr", {}, ...titles)), h("tbody", {}, ...lines)),
  );
}

/**
 * Radio buttons that look like one control.
 * @param {string} label
 * @param {Record<string, string>} titles by value; the first is chosen
 * @param {(value: string) => void} onChoice
 */
export function choice(label, titles, onChoice) {
  const options = Object.entries(titles).map(([value, title], index) =>
    h(
      "label",
      {},
      h("input", { type: "radio", name: label, checked: index === 0, change: () => onChoice(value) }),
      title,
    ),
  );
  return h("div", { class: "choice", role: "radiogroup", "aria-label": label }, ...options);
}
