// A line over time for each shard.

import { h, svg } from "./dom.js";
import { clock } from "./format.js";
import { shardColour } from "./widgets.js";

/** @typedef {{shardId: number, shard: string, values: (number | null)[]}} Line */

const WIDTH = 560;
const HEIGHT = 190;
const LEFT = 58;
const RIGHT = WIDTH - 28;
const TOP = 10;
const BOTTOM = HEIGHT - 24;
const TICKS = [0, 0.25, 0.5, 0.75, 1];

/** @param {number} most */
function roundUp(most) {
  const unit = 10 ** Math.floor(Math.log10(most || 1));
  return ([1, 2, 4, 6, 8, 10].find((steps) => steps * unit >= most) ?? 10) * unit;
}

/**
 * @param {string} title
 * @param {{fromMs: number, toMs: number}} period the values divide it evenly; a null is a gap
 * @param {Line[]} lines
 * @param {(value: number) => string} format
 */
export function chart(title, { fromMs, toMs }, lines, format) {
  const top = roundUp(Math.max(0, ...lines.flatMap((line) => line.values.map((value) => value ?? 0))));
  const x = (/** @type {number} */ share) => LEFT + share * (RIGHT - LEFT);
  const y = (/** @type {number} */ share) => BOTTOM - share * (BOTTOM - TOP);
  const axes = TICKS.flatMap((share) => [
    svg("line", { x1: LEFT, x2: RIGHT, y1: y(share), y2: y(share) }),
    svg("text", { x: LEFT - 8, y: y(share) + 4, "text-anchor": "end" }, format(top * share)),
    share * 2 === Math.round(share * 2) &&
      svg("text", { x: x(share), y: HEIGHT - 4, "text-anchor": "middle" }, clock(fromMs + share * (toMs - fromMs))),
  ]);
  const paths = lines.map(({ shardId, shard, values }) => {
    const steps = values.map((value, i) => {
      if (value === null) return "";
      const point = `${x(i / (values.length - 1)).toFixed(1)} ${y(value / top).toFixed(1)}`;
      return (values[i - 1] ?? null) === null ? `M${point}h0` : `L${point}`;
    });
    const path = svg("path", { d: steps.join("") }, svg("title", {}, shard));
    path.style.stroke = shardColour(shardId);
    return path;
  });
  const latest = lines.map(
    ({ shard, values }) => `${shard} ${format(values.findLast((value) => value !== null) ?? 0)}`,
  );
  const label = `${title}. Latest: ${latest.join(", ")}`;
  return h(
    "figure",
    {},
    h("figcaption", {}, title),
    svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label }, ...axes, ...paths),
  );
}
