// Previews a rebalance, and starts it.

import { call, follow, Problem } from "./api.js";
import { ask } from "./dialog.js";
import { h, replace } from "./dom.js";
import { bytes, sentence, slots } from "./format.js";
import { choice, empty, loading, problem, table } from "./widgets.js";

/**
 * @typedef {{keyspace: string, slots: string, key: string | null, source: string, target: string, bytes: number}} Step
 * @typedef {{obstacles: string[], message: string | null, steps: Step[]}} Plan
 */

/** @param {Plan} plan */
function show({ obstacles, message, steps }) {
  if (steps.length === 0) return empty(sentence(message ?? "The shards are even already"));
  const total = steps.reduce((sum, step) => sum + step.bytes, 0);
  return h(
    "div",
    {},
    obstacles.length > 0 && problem(new Problem({ message: "these are in the way", detail: obstacles.join("\n") })),
    table(steps, [
      { title: "Keyspace", cell: (step) => step.keyspace },
      { title: "What", cell: (step) => (step.key === null ? slots(step.slots) : `Key ${step.key}`) },
      { title: "From", cell: (step) => step.source },
      { title: "To", cell: (step) => step.target },
      { title: "To copy", kind: "number", cell: (step) => bytes(step.bytes) },
    ]),
    h("p", { class: "note" }, `${bytes(total)} would move while the application runs. `, message),
  );
}

/** @param {() => unknown} onStart */
export function rebalance(onStart) {
  let by = "size";
  let latest = 0;
  const preview = h("div", { class: "preview", "aria-live": "polite" });
  const { dialog, go } = ask(
    "Rebalance",
    "Start",
    async () => {
      await follow(await call("rebalance", { by, dryRun: false }), () => dialog.open);
      onStart();
    },
    choice("Even out", { size: "By size", load: "By load" }, plan),
    preview,
  );

  /** @param {string} measure */
  async function plan(measure) {
    const turn = ++latest;
    const isWanted = () => dialog.open && turn === latest;
    by = measure;
    go.disabled = true;
    replace(preview, loading());
    try {
      const job = await call("rebalance", { by, dryRun: true });
      await follow(job, isWanted);
      /** @type {Plan} */
      const found = await call("rebalance-plan", { job });
      if (!isWanted()) return;
      go.disabled = found.obstacles.length > 0 || found.steps.length === 0;
      replace(preview, show(found));
    } catch (failure) {
      if (isWanted()) replace(preview, problem(failure));
    }
  }

  plan(by);
}
