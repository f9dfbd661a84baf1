// Previews a rebalance, and starts it.

import { call } from "./api.js";
import { ask } from "./dialog.js";
import { h, replace } from "./dom.js";
import { bytes, sentence, slots } from "./format.js";
import { choice, empty, loading, problem, table } from "./widgets.js";

/**
 * @typedef {{keyspace: string, slots: string, key: string | null, source: string, target: string, bytes: number}} Step
 * @typedef {{done: boolean, error: string | null, message: string | null, steps: Step[]}} Plan
 */

const POLL_MS = 300;

/** @param {Plan} plan */
function show({ error, message, steps }) {
  if (error) return problem(error);
  if (steps.length === 0) return empty(sentence(message ?? "The shards are even already"));
  const total = steps.reduce((sum, step) => sum + step.bytes, 0);
  return h(
    "div",
    {},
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
  const preview = h("div", { class: "preview", "aria-live": "polite" });
  const { dialog, go } = ask(
    "Rebalance",
    "Start",
    () => call("rebalance", { by, dryRun: false }).then(onStart),
    choice("Even out", { size: "By size", load: "By load" }, plan),
    preview,
  );

  /** @param {string} measure */
  async function plan(measure) {
    by = measure;
    go.disabled = true;
    replace(preview, loading());
    try {
      const job = await call("rebalance", { by, dryRun: true });
      while (dialog.open && by === measure) {
        /** @type {Plan} */
        const found = await call("rebalance-plan", { job });
        if (found.done && by === measure) {
          go.disabled = found.error !== null || found.steps.length === 0;
          return replace(preview, show(found));
        }
        await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      }
    } catch (failure) {
      replace(preview, problem(failure));
    }
  }

  plan(by);
}
