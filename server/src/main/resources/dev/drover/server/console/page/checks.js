// What should be empty: differences between the shards' schemas, and commits in doubt.

import { call } from "./api.js";
import { clock } from "./format.js";
import { panel } from "./panel.js";
import { empty, table } from "./widgets.js";

/**
 * @typedef {{shard: string, object: string, difference: string}} Drift
 * @typedef {{shard: string, name: string, preparedAt: string, decidedBy: string | null, reason: string}} Commit
 */

/** @param {Drift[]} all */
function showDrift(all) {
  if (all.length === 0) return empty("No shard's schema is known to differ from the home shard's.");
  return table(all, [
    { title: "Shard", cell: (drift) => drift.shard },
    { title: "Object", kind: "code", cell: (drift) => drift.object },
    { title: "Difference", kind: "prose", cell: (drift) => drift.difference },
  ]);
}

/** @param {Commit[]} all */
function showCommits(all) {
  if (all.length === 0) return empty("No commit is in doubt.");
  return table(all, [
    { title: "Shard", cell: (commit) => commit.shard },
    { title: "Transaction", kind: "code", cell: (commit) => commit.name },
    { title: "Since", cell: (commit) => clock(commit.preparedAt) },
    { title: "Decided by", cell: (commit) => commit.decidedBy },
    { title: "Why it waits", kind: "prose", cell: (commit) => commit.reason },
  ]);
}

export function checks() {
  const drift = panel({
    title: "Schema drift",
    note: "DDL that bypasses the router leaves shards different. They are compared once a minute.",
    load: () => call("drift"),
    show: showDrift,
  });
  const commits = panel({
    title: "Commits in doubt",
    note: "Their rows stay locked until the deciding shard is back. Routers then settle them.",
    load: () => call("in-doubt"),
    show: showCommits,
  });
  return [drift.element, commits.element];
}
