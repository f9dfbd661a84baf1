// The statements that cross shards, and a box that explains any statement.

import { call } from "./api.js";
import { h, replace } from "./dom.js";
import { count, duration, percent } from "./format.js";
import { panel, section } from "./panel.js";
import { empty, loading, problem, table } from "./widgets.js";

/** @typedef {{role: string, query: string, calls: number, crossShare: number, meanShards: number, meanMs: number}} Shape */

function explainBox() {
  const placeholder = "SELECT * FROM orders WHERE customer_id = 42";
  const sql = h("textarea", { "aria-label": "Statement", rows: 3, spellcheck: "false", required: true, placeholder });
  const answer = h("div", { "aria-live": "polite" });
  const form = h("form", { class: "explain", submit: explain }, sql, h("button", { class: "primary" }, "Explain"));

  /** @param {Event} event */
  async function explain(event) {
    event.preventDefault();
    replace(answer, loading());
    try {
      /** @type {string[]} */
      const lines = await call("explain", { sql: sql.value });
      replace(answer, h("pre", { tabindex: 0 }, lines.join("\n")));
    } catch (failure) {
      replace(answer, problem(failure));
    }
  }

  sql.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  return section(
    "Explain a statement",
    "Shows which shards it would reach, without running it. Ctrl+Enter works too.",
    [],
    form,
    answer,
  );
}

/** @param {Shape[]} shapes */
function show(shapes) {
  if (shapes.length === 0) return empty("Every statement so far has stayed on one shard.");
  return table(shapes, [
    { title: "Statement", kind: "code", cell: (shape) => shape.query },
    { title: "Role", cell: (shape) => shape.role },
    { title: "Calls", kind: "number", cell: (shape) => count(shape.calls) },
    { title: "Crossing", kind: "number", cell: (shape) => percent(shape.crossShare) },
    { title: "Shards", kind: "number", cell: (shape) => count(shape.meanShards) },
    { title: "Mean time", kind: "number", cell: (shape) => duration(shape.meanMs) },
  ]);
}

export function statements() {
  const note = "The 50 that took the most time. A condition on the shard key keeps a statement on one shard.";
  return [
    explainBox(),
    panel({ title: "Statements that cross shards", note, load: () => call("statements"), show }).element,
  ];
}
