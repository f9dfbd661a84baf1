// Asks before an action, and shows why it failed if it does.

import { h, replace } from "./dom.js";
import { loading, problem } from "./widgets.js";

/** @import { Child } from "./dom.js" */

/**
 * @param {string} title
 * @param {string} verb the button that goes ahead
 * @param {() => Promise<unknown>} act
 * @param {Child[]} content
 */
export function ask(title, verb, act, ...content) {
  const opener = document.activeElement?.id;
  const error = h("div");
  const go = h("button", { class: "primary", click: goAhead }, verb);
  const back = h("button", { autofocus: true, click: () => dialog.close() }, "Close");
  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog",
    { "aria-label": title, close: onClose },
    h("h2", {}, title),
    ...content,
    error,
    h("footer", {}, back, go),
  );

  async function goAhead() {
    go.disabled = true;
    replace(error, loading("Waiting for the cluster. This goes on if you close the dialog."));
    try {
      await act();
      dialog.close();
    } catch (failure) {
      replace(error, problem(failure));
      go.disabled = false;
    }
  }

  function onClose() {
    dialog.remove();
    if (opener) document.getElementById(opener)?.focus();
  }

  document.body.append(dialog);
  dialog.showModal();
  return { dialog, go };
}
