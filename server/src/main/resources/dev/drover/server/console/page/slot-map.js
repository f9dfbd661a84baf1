// A keyspace's slots as a grid, coloured by owner and shaded by size or heat.

import { call } from "./api.js";
import { h, replace, svg } from "./dom.js";
import { bytes, percent, tableName } from "./format.js";
import { panel } from "./panel.js";
import { choice, empty, shardColour, shardName } from "./widgets.js";

/**
 * @typedef {{first: number, last: number, shardId: number, shard: string}} Run
 * @typedef {{by: string, keyspaces: {id: number, tables: string[]}[], keyspaceId: number | null, owned: Run[],
 *   arriving: Run[], values: [number, number][], labels: [number, string][]}} Slots
 */

const MOST_COLUMNS = 128;
const FEWEST_COLUMNS = 32;
const SHADES = 12;
const MOST_NAMED = 24;

const range = (/** @type {Run} */ { first, last }) => Array.from({ length: last - first + 1 }, (_, i) => first + i);

/**
 * Hash slots come first, then ranges in their order, then single keys. The numbers of the last two have gaps.
 * @param {Slots} map
 */
function layout(map) {
  const owners = new Map(map.owned.flatMap((run) => range(run).map((slot) => [slot, run])));
  const labels = new Map(map.labels);
  const hashed = [...owners.keys()].filter((slot) => !labels.has(slot)).sort((a, b) => a - b);
  const named = [...labels.keys()].filter((slot) => owners.has(slot));
  const slots = [...hashed, ...named];
  const places = new Map(slots.map((slot, place) => [slot, place]));
  const columns = slots.length > 8 * FEWEST_COLUMNS ? MOST_COLUMNS : FEWEST_COLUMNS;

  /**
   * @param {number} slot
   * @param {number} inset
   */
  function square(slot, inset) {
    const place = places.get(slot);
    const side = 1 - 2 * inset;
    return place === undefined
      ? ""
      : `M${(place % columns) + inset} ${Math.floor(place / columns) + inset}h${side}v${side}h${-side}z`;
  }

  return { owners, labels, named, slots, places, columns, square };
}

/**
 * One path for each colour and shade, as thousands of elements would make each redraw slow.
 * @param {Run[]} runs
 * @param {(slot: number) => number} shade from 0 to 1
 * @param {(slot: number) => string} outline
 */
function paths(runs, shade, outline) {
  return [...Map.groupBy(runs, (run) => run.shardId)].flatMap(([shardId, ofShard]) =>
    [...Map.groupBy(ofShard.flatMap(range), (slot) => Math.ceil(shade(slot) * SHADES))].map(([level, slots]) => {
      const path = svg("path", { d: slots.map(outline).join(""), "fill-opacity": 0.1 + (0.9 * level) / SHADES });
      path.style.fill = shardColour(shardId);
      return path;
    }),
  );
}

/**
 * @param {Slots} map
 * @param {{slot: number | undefined}} cursor outlives a redraw
 */
function grid(map, cursor) {
  const { owners, labels, named, slots, places, columns, square } = layout(map);
  const values = new Map(map.values);
  const most = map.values.reduce((max, [, value]) => Math.max(max, value), 0);
  const total = map.values.reduce((sum, [, value]) => sum + value, 0);
  const rows = Math.ceil(slots.length / columns);
  const amount = (/** @type {number} */ value) =>
    map.by === "size" ? bytes(value) : `${percent(total && value / total)} of the load`;
  const shade = (/** @type {number} */ slot) =>
    map.by === "owner" ? 1 : most && Math.sqrt((values.get(slot) ?? 0) / most);
  const mark = svg("path", { class: "cursor" });
  const readout = h("p", { class: "note", "aria-live": "polite" });

  /** @param {number | undefined} slot */
  function point(slot) {
    const owner = owners.get(slot ?? -1);
    cursor.slot = owner && slot;
    mark.setAttribute("d", square(slot ?? -1, 0));
    if (slot === undefined || !owner) return replace(readout, "Point at a slot, or use the arrow keys.");
    const target = map.arriving.find((run) => run.first <= slot && slot <= run.last);
    const parts = [`Slot ${slot} on ${owner.shard}`, labels.get(slot), target && `moving to ${target.shard}`];
    replace(readout, [...parts, map.by !== "owner" && amount(values.get(slot) ?? 0)].filter(Boolean).join(" · "));
  }

  const picture = svg(
    "svg",
    { id: "slot-grid", viewBox: `0 0 ${columns} ${rows}`, tabindex: 0, role: "application", "aria-label": "Slots" },
    ...paths(map.owned, shade, (slot) => square(slot, 0.06)),
    ...paths(
      map.arriving,
      () => 1,
      (slot) => square(slot, 0.25),
    ),
    mark,
  );
  picture.addEventListener("pointermove", (event) => {
    const box = picture.getBoundingClientRect();
    const cell = box.width / columns;
    const row = Math.floor((event.clientY - box.top) / cell);
    point(slots[row * columns + Math.floor((event.clientX - box.left) / cell)]);
  });
  picture.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    const place = places.get(cursor.slot ?? -1);
    point(slots[place === undefined ? 0 : Math.min(Math.max(place + step, 0), slots.length - 1)]);
  });
  point(cursor.slot);

  /** @type {(run: Run, note: string) => HTMLElement} */
  const entry = (run, note) => h("li", {}, shardName(run.shardId, run.shard), h("span", { class: "note" }, note));
  const legend = [...Map.groupBy(map.owned, (run) => run.shard).values()].map((runs) => {
    const owned = runs.flatMap(range);
    const sum = owned.reduce((so, slot) => so + (values.get(slot) ?? 0), 0);
    const number = `${owned.length.toLocaleString("en")} slot${owned.length > 1 ? "s" : ""}`;
    return entry(runs[0], map.by === "owner" ? number : amount(sum));
  });
  const names = named.slice(0, MOST_NAMED).map((slot) => {
    const figure = map.by === "owner" ? "" : ` · ${amount(values.get(slot) ?? 0)}`;
    return entry(/** @type {Run} */ (owners.get(slot)), labels.get(slot) + figure);
  });
  const more = named.length > MOST_NAMED && h("li", { class: "note" }, `and ${named.length - MOST_NAMED} more`);
  return h(
    "div",
    { class: "slots" },
    picture,
    h("footer", {}, h("ul", { class: "legend" }, ...legend), readout),
    named.length > 0 && h("ul", { class: "legend named", "aria-label": "Ranges and single keys" }, ...names, more),
  );
}

export function slotMap() {
  const wanted = { by: "owner", keyspaceId: /** @type {number | null} */ (null) };
  const cursor = { slot: undefined };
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
      const options = map.keyspaces.map(({ id, tables }) =>
        h("option", { value: id, selected: id === map.keyspaceId }, tables.map(tableName).join(", ")),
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
