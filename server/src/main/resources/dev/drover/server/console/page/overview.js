// The shards, their slots and their traffic.

import { call } from "./api.js";
import { chart } from "./chart.js";
import { h } from "./dom.js";
import { bytes, count, duration } from "./format.js";
import { panel } from "./panel.js";
import { slotMap } from "./slot-map.js";
import { badge, choice, empty, shardName } from "./widgets.js";

/**
 * @typedef {{address: string, state: string, lagMs: number | null, problem: string | null}} Replica
 * @typedef {{id: number, name: string, address: string, isHome: boolean, isDrained: boolean, health: string,
 *   version: string | null, problem: string | null, failovers: number, replicas: Replica[], bytes: number | null,
 *   requests: number, errors: number, p99Ms: number | null}} Shard
 * @typedef {{fromMs: number, toMs: number,
 *   shards: {shardId: number, shard: string, requests: number[], p99Ms: (number | null)[]}[]}} History
 */

/** @param {string} state */
const health = (state) =>
  badge(state, state === "up" || state === "streaming" ? "good" : state === "unknown" ? "warning" : "bad");

/** @param {Replica} replica */
function replicaLine({ address, state, lagMs, problem }) {
  const text = [`Replica ${address}`, lagMs !== null && `${duration(lagMs)} behind`, problem];
  return h("p", { class: "note replica" }, text.filter(Boolean).join(" · "), health(state));
}

/** @param {Shard} shard */
function card(shard) {
  const figures = {
    Size: bytes(shard.bytes),
    "Requests/s": count(shard.requests),
    "Errors/s": count(shard.errors),
    p99: duration(shard.p99Ms),
  };
  const marks = [
    shard.isHome && badge("home", "plain"),
    shard.isDrained && badge("drained", "plain"),
    shard.failovers > 0 && badge(`${shard.failovers} failover${shard.failovers > 1 ? "s" : ""}`, "plain"),
  ];
  return h(
    "li",
    { class: "card" },
    h("h3", {}, shardName(shard.id, shard.name), ...marks, health(shard.health)),
    h("p", { class: "note" }, shard.address, shard.version && ` · PostgreSQL ${shard.version}`),
    shard.problem && h("p", { class: "problem" }, shard.problem),
    h("dl", {}, ...Object.entries(figures).map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value)))),
    ...shard.replicas.map(replicaLine),
  );
}

/** @param {History} history */
function charts(history) {
  if (!history.shards.some((shard) => shard.requests.some(Boolean))) return empty("No statement ran in this period.");
  const lines = (/** @type {"requests" | "p99Ms"} */ figure) =>
    history.shards.map((each) => ({ ...each, values: each[figure] }));
  return h(
    "div",
    { class: "charts" },
    chart("Requests a second", history, lines("requests"), count),
    chart("Latency, 99th percentile", history, lines("p99Ms"), duration),
  );
}

function traffic() {
  let minutes = 5;
  const period = choice("Period", { 5: "5 min", 15: "15 min", 60: "1 hour" }, (value) => {
    minutes = Number(value);
    refresh();
  });
  const { element, refresh } = panel({
    title: "Traffic",
    note: "By shard, as all routers see it.",
    controls: [period],
    load: () => call("history", { minutes }),
    show: charts,
  });
  return element;
}

export function overview() {
  const shards = panel({
    title: "Shards",
    note: "Rates are those of the last minute.",
    load: () => call("shards"),
    show: (/** @type {Shard[]} */ all) => h("ul", { class: "cards" }, ...all.map(card)),
  });
  return [shards.element, slotMap(), traffic()];
}
