// A keyspace's slots as a grid, coloured by owner and shaded by size or heat.

import { call } from "./api.js";
import { h, replace, svg } from "./dom.js";
import { bytes, percent } from "./format.js";
import { panel } from "./panel.js";
import { choice, empty, shardColour, shardName } from "./widgets.js";

/**
 * @typedef {{first: number, last: number, shardId: number, shard: string}} Run
 * @typedef {{by: string, keyspaces: {id: number, title: string}[], keyspaceId: number | null, owned: Run[],
 *   arriving: Run[], values: [number, number][], labels: [number, string][]}} Slots
 */

const COLUMNS = 128;
const SHADES = 12;
/** @type {Record<string, number | undefined>} */
const ARROWS = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -COLUMNS, ArrowDown: COLUMNS };

const range = (/** @type {Run} */ { first, last }) => Array.from({ length: last - first + 1 }, (_, i) => first + i);

/**
 * @param {number} slot
 * @param {number} inset
 */
function square(slot, inset) {
  const side = 1 - 2 * inset;
  return `M${(slot % COLUMNS) + inset} ${Math.floor(slot / COLUMNS) + inset}h${side}v${side}h${-side}z`;
}

/**
 * One path for each colour and shade, as thousands of elements would make each redraw slow.
 * @param {Run[]} runs
 * @param {(slot: number) => number} shade from 0 to 1
 * @param {number} inset
 */
function paths(runs, shade, inset) {
  return [...Map.groupBy(runs, (run) => run.shardId)].flatMap(([shardId, ofShard]) =>
    [...Map.groupBy(ofShard.flatMap(range), (slot) => Math.ceil(shade(slot) * SHADES))].map(([level, slots]) => {
      const d = slots.map((slot) => square(slot, inset)).join("");
      const path = svg("path", { d, "fill-opacity": 0.1 + (0.9 * level) / SHADES });
      path.style.fill = shardColour(shardId);
      return path;
    }),
  );
}

/**
 * @param {Slots} map
 * @param {{slot: number | null}} cursor outlives a redraw
 */
function grid(map, cursor) {
  const values = new Map(map.values);
  const labels = new Map(map.labels);
  const most = map.values.reduce((max, [, value]) => Math.max(max, value), 0);
  const total = map.values.reduce((sum, [, value]) => sum + value, 0);
  const lastSlot = Math.max(...map.owned.map((run) => run.last));
  const rows = Math.floor(lastSlot / COLUMNS) + 1;
  const amount = (/** @type {number} */ value) =>
    map.by === "size" ? bytes(value) : `${percent(total && value / total)} of the load`;
  const shade = (/** @type {number} */ slot) =>
    map.by === "owner" ? 1 : most && Math.sqrt((values.get(slot) ?? 0) / most);
  const mark = svg("path", { class: "cursor" });
  const readout = h("p", { class: "note", "aria-live": "polite" });

  /** @param {number | null} slot */
  function point(slot) {
    const holds = (/** @type {Run} */ run) => slot !== null && run.first <= slot && slot <= run.last;
    const owner = map.owned.find(holds);
    const target = map.arriving.find(holds);
    cursor.slot = owner ? slot : null;
    mark.setAttribute("d", slot !== null && owner ? square(slot, 0) : "");
    if (slot === null || !owner) return replace(readout, "Point at a slot, or use the arrow keys.");
    const parts = [`Slot ${slot} on ${owner.shard}`, labels.get(slot), target && `moving to ${target.shard}`];
    replace(readout, [...parts, map.by !== "owner" && amount(values.get(slot) ?? 0)].filter(Boolean).join(" · "));
  }

  const picture = svg(
    "svg",
    { id: "slot-grid", viewBox: `0 0 ${COLUMNS} ${rows}`, tabindex: 0, role: "application", "aria-label": "Slots" },
    ...paths(map.owned, shade, 0.06),
    ...paths(map.arriving, () => 1, 0.25),
    mark,
  );
  picture.addEventListener("pointermove", (event) => {
    const box = picture.getBoundingClientRect();
    const cell = box.width / COLUMNS;
    point(Math.floor((event.clientY - box.top) / cell) * COLUMNS + Math.floor((event.clientX - box.left) / cell));
  });
  picture.addEventListener("keydown", (event) => {
    const step = ARROWS[event.key];
    if (step === undefined) return;
    event.preventDefault();
    point(cursor.slot === null ? 0 : Math.min(Math.max(cursor.slot + step, 0), lastSlot));
  });
  point(cursor.slot);

  const legend = [...Map.groupBy(map.owned, (run) => run.shard)].map(([shard, runs]) => {
    const slots = runs.flatMap(range);
    const sum = slots.reduce((so, slot) => so + (values.get(slot) ?? 0), 0);
    const figure = map.by === "owner" ? `${slots.length.toLocaleString("en")} slots` : amount(sum);
    return h("li", {}, shardName(runs[0].shardId, shard), h("span", { class: "note" }, figure));
  });
  return h("div", { class: "slots" }, picture, h("footer", {}, h("ul", { class: "legend" }, ...legend), readout));
}

export function slotMap() {
  const wanted = { by: "owner", keyspaceId: /** @type {number | null} */ (null) };
  const cursor = { slot: null };
  const keyspaces = h("select", { "aria-label": "Keyspace", hidden: true });
  let offered = "";

  /** @param {Partial<typeof wanted>} change */
  function want(change) {
    Object.assign(wanted, change);
    refresh();
  }

  /** @param {Slots} map */
  function show(map) {
    if (JSON.stringify(map.keyspaces) !== offered) {
      offered = JSON.stringify(map.keyspaces);
      const options = map.keyspaces.map(({ id, title }) =>
        h("option", { value: id, selected: id === map.keyspaceId }, title),
      );
      replace(keyspaces, ...options);
      keyspaces.hidden = options.length === 0;
    }
    return map.owned.length
      ? grid(map, cursor)
      : empty("No table is distributed yet. Call create_distributed_table on one.");
  }

  keyspaces.addEventListener("change", () => want({ keyspaceId: Number(keyspaces.value) }));
  const { element, refresh } = panel({
    title: "Slot map",
    note: "Each square is a slot, in its owner's colour. A dot shows where it is moving.",
    controls: [keyspaces, choice("Shade by", { owner: "Owner", size: "Size", heat: "Heat" }, (by) => want({ by }))],
    load: () => call("slots", wanted),
    show,
  });
  return element;
}
