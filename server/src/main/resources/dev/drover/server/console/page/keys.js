// The keys that take the most time or room, and what to do about each.

import { call } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { bytes, count, percent } from "./format.js";
import { panel } from "./panel.js";
import { badge, empty, meter, shardName, table } from "./widgets.js";

/**
 * @typedef {{table: string, key: string, shardId: number | null, shard: string, requests: number, writes: number,
 *   loadShare: number, storedBytes: number | null, kind: string | null, remedy: string | null}} Key
 */

/** @param {Key} key */
async function isolate(key) {
  const target = h("select", { id: "target" });
  const { go } = ask(
    "Isolate a key",
    "Move it",
    async () => {
      await call("isolate-key", { table: key.table, key: key.key, to: target.value });
      location.hash = "moves";
    },
    h(
      "p",
      {},
      "Key ",
      h("code", {}, key.key),
      " gets a slot of its own, and its rows move while the application runs.",
    ),
    h("label", { class: "field" }, "To shard", target),
  );
  go.disabled = true;
  /** @type {{name: string, requests: number}[]} */
  const shards = await call("shards");
  const others = shards.filter(({ name }) => name !== key.shard).sort((a, b) => a.requests - b.requests);
  target.append(
    ...others.map(({ name, requests }) => h("option", { value: name }, `${name} (${count(requests)} requests/s)`)),
  );
  go.disabled = others.length === 0;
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
    { title: "Table", cell: (key) => key.table },
    { title: "Shard", cell: (key) => shardName(key.shardId, key.shard) },
    {
      title: "Share of load",
      cell: (key) => h("span", { class: "share" }, meter(key.loadShare, "Share of load"), percent(key.loadShare)),
    },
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

export function keys() {
  const note = "By the time that shards spent on them in the last minute, and by their size.";
  return [panel({ title: "Hot keys", note, load: () => call("keys"), show }).element];
}
