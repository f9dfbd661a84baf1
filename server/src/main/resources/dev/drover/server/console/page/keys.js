// The keys that take the most time or room, and what to do about each.

import { call, follow } from "./api.js";
import { ask } from "./dialog.js";
import { h, replace } from "./dom.js";
import { bytes, count, percent, tableName } from "./format.js";
import { panel } from "./panel.js";
import { badge, empty, loading, meter, problem, shardName, table } from "./widgets.js";

/**
 * @typedef {{table: string, key: string, shards: {id: number, name: string}[], parts: number, requests: number,
 *   writes: number, loadShare: number, storedBytes: number | null, kind: string | null, remedy: string | null}} Key
 * @typedef {{keyspace: string, fromKey: string | null, shardId: number, shard: string, writes: number,
 *   writeShare: number, warning: string}} Range
 */

/**
 * @param {number} part from 0 to 1
 * @param {string} label
 */
const share = (part, label) => h("span", { class: "share" }, meter(part, label), percent(part));

/** @param {Key} key */
async function isolate(key) {
  const target = h("select", { id: "target" });
  const field = h("div", {}, loading());
  const slot = key.parts > 1 ? `is split, and all ${key.parts} parts go to one shard` : "gets a slot of its own";
  const { dialog, go } = ask(
    "Isolate a key",
    "Move it",
    async () => {
      await follow(await call("isolate-key", { table: key.table, key: key.key, to: target.value }), () => dialog.open);
      if (dialog.open) location.hash = "moves";
    },
    h("p", {}, "Key ", h("code", {}, key.key), ` ${slot}. Its rows move while the application runs.`),
    field,
  );
  go.disabled = true;
  try {
    /** @type {{name: string, requests: number, isDrained: boolean}[]} */
    const shards = await call("shards");
    const others = shards
      .filter(({ name, isDrained }) => !isDrained && key.shards.some((owner) => owner.name !== name))
      .sort((a, b) => a.requests - b.requests);
    if (others.length === 0) return replace(field, empty("No other shard can take it. Add one first."));
    target.append(
      ...others.map(({ name, requests }) => h("option", { value: name }, `${name} (${count(requests)} requests/s)`)),
    );
    replace(field, h("label", { class: "field" }, "To shard", target));
    go.disabled = false;
  } catch (failure) {
    replace(field, problem(failure));
  }
}

/** @param {Key} key */
function owners({ shards, parts }) {
  const names = shards.map(({ id, name }) => shardName(id, name));
  return h("span", { class: "controls" }, ...names, parts > 0 && badge(parts > 1 ? "split" : "isolated", "plain"));
}

/** @param {Key} key */
function isolateButton(key) {
  const id = `isolate ${key.table} ${key.key}`;
  return h("button", { id, "aria-label": `Isolate ${key.key}`, click: () => isolate(key) }, "Isolate…");
}

/** @param {Key[]} all */
function show(all) {
  if (all.length === 0) return empty("No key has been used in the last minute.");
  return table(all, [
    { title: "Key", kind: "code", cell: (key) => key.key },
    { title: "Table", cell: (key) => tableName(key.table) },
    { title: "Shard", cell: owners },
    { title: "Share of load", cell: (key) => share(key.loadShare, "Share of load") },
    { title: "Requests/s", kind: "number", cell: (key) => count(key.requests) },
    { title: "Writes/s", kind: "number", cell: (key) => count(key.writes) },
    { title: "Stored", kind: "number", cell: (key) => bytes(key.storedBytes) },
    {
      title: "Finding",
      kind: "prose",
      cell: (key) => key.kind && h("div", {}, badge(key.kind, "warning"), h("p", { class: "note" }, key.remedy)),
    },
    { title: "Action", cell: isolateButton },
  ]);
}

/** @param {Range[]} all */
function showRanges(all) {
  if (all.length === 0) return empty("No range takes nearly all of its keyspace's writes.");
  return table(all, [
    { title: "From key", kind: "code", cell: (range) => range.fromKey ?? "the lowest" },
    { title: "Keyspace", cell: (range) => tableName(range.keyspace) },
    { title: "Shard", cell: (range) => shardName(range.shardId, range.shard) },
    { title: "Share of writes", cell: (range) => share(range.writeShare, "Share of writes") },
    { title: "Writes/s", kind: "number", cell: (range) => count(range.writes) },
    { title: "Finding", kind: "prose", cell: (range) => h("p", { class: "note" }, range.warning) },
  ]);
}

export function keys() {
  const note = "By the time that shards spent on them in the last minute, and by their size.";
  const ranges = panel({
    title: "Hot ranges",
    note: "Where tables are distributed by range, keys that rise send every insert to one shard.",
    load: () => call("hot-ranges"),
    show: showRanges,
  });
  return [panel({ title: "Hot keys", note, load: () => call("keys"), show }).element, ranges.element];
}
