// Moves with their steps and progress.

import { call } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { bytes, clock, count, duration, slots } from "./format.js";
import { panel } from "./panel.js";
import { rebalance } from "./rebalance.js";
import { slotMap } from "./slot-map.js";
import { badge, empty, meter, shardName } from "./widgets.js";

/**
 * @typedef {{id: number, keyspace: string, slots: string, source: string, sourceId: number | null, target: string,
 *   targetId: number | null, state: string, step: string, stage: number, rowsCopied: number, rowsTotal: number | null,
 *   bytesCopied: number, lagBytes: number | null, timeLeftMs: number | null, pauseMs: number | null,
 *   message: string | null, request: string | null, rollbackUntil: string | null, key: string | null}} Move
 */

const STAGES = ["Prepare", "Copy", "Catch up", "Verify", "Cut over", "Rollback window", "Clean up"];
const COPYING = 1;
/** @type {Record<string, "good" | "warning" | "bad" | undefined>} */
const TONES = { done: "good", serving: "good", running: "warning", failed: "bad" };

/**
 * @param {Move} move
 * @param {() => unknown} refresh
 */
function action(move, refresh) {
  const { id, source } = move;
  /** @type {(verb: string, name: string, effect: string) => HTMLElement} */
  const button = (verb, name, effect) => {
    const title = `${verb} move ${id}`;
    const confirm = () => ask(title, title, () => call(name, { id }).then(refresh), h("p", {}, effect));
    return h("button", { id: title, "aria-label": title, disabled: move.request !== null, click: confirm }, `${verb}…`);
  };
  if (move.state === "waiting" || move.state === "running") {
    return button("Cancel", "cancel-move", `The slots stay on ${source}, and what was copied is removed.`);
  }
  const back = `The slots go back to ${source}, with all that was written since the cutover.`;
  return move.rollbackUntil !== null && button("Roll back", "rollback-move", back);
}

/** @param {Move} move */
function progress(move) {
  const stages = STAGES.map((stage, index) =>
    h("li", { class: index < move.stage && "past", "aria-current": index === move.stage && "step" }, stage),
  );
  const copying = move.stage === COPYING && move.rowsTotal !== null;
  return h(
    "div",
    {},
    h("ol", { class: "stages" }, ...stages),
    copying && meter(move.rowsCopied / (move.rowsTotal || 1), "Rows copied"),
  );
}

/**
 * @param {Move} move
 * @param {() => unknown} refresh
 */
function card(move, refresh) {
  const isOpen = move.state === "running" || move.state === "serving";
  const what = move.key === null ? slots(move.slots) : `key ${move.key}`;
  const figures = [
    isOpen && move.step,
    `${count(move.rowsCopied)} rows, ${bytes(move.bytesCopied)} copied`,
    move.state === "running" && move.lagBytes !== null && `${bytes(move.lagBytes)} behind`,
    move.state === "running" && move.timeLeftMs !== null && `${duration(move.timeLeftMs)} left`,
    move.pauseMs !== null && `writes paused for ${duration(move.pauseMs)}`,
    move.rollbackUntil !== null && `can be rolled back until ${clock(move.rollbackUntil)}`,
    isOpen && move.request !== null && `${move.request} asked for`,
  ];
  const title = h(
    "h3",
    {},
    `Move ${move.id}`,
    shardName(move.sourceId, move.source),
    "→",
    shardName(move.targetId, move.target),
  );
  title.append(badge(move.state, TONES[move.state] ?? "plain"));
  return h(
    "li",
    { class: "card" },
    h("header", {}, h("div", {}, title, h("p", { class: "note" }, `${move.keyspace}, ${what}`)), action(move, refresh)),
    isOpen && progress(move),
    h("p", { class: "note" }, figures.filter(Boolean).join(" · ")),
    move.message && h("p", { class: move.state === "failed" && "problem" }, move.message),
  );
}

export function moves() {
  /** @type {() => Promise<void>} */
  const refresh = () => list.refresh();
  const list = panel({
    title: "Moves",
    note: "Those under way, and the last 20.",
    controls: [h("button", { id: "rebalance", class: "primary", click: () => rebalance(refresh) }, "Rebalance…")],
    load: () => call("moves"),
    show: (/** @type {Move[]} */ all) =>
      all.length
        ? h("ul", { class: "list" }, ...all.map((move) => card(move, refresh)))
        : empty("Nothing has moved yet."),
  });
  return [slotMap(), list.element];
}
