// A titled part of a page that keeps itself up to date, and has its own loading and error states.

import { h, replace } from "./dom.js";
import { loading, problem } from "./widgets.js";

/** @import { Child } from "./dom.js" */

const REFRESH_MS = 2000;

/**
 * @param {string} title
 * @param {string} note
 * @param {Child[]} controls
 * @param {Child[]} content
 */
export function section(title, note, controls, ...content) {
  const heading = h("div", {}, h("h2", {}, title), h("p", { class: "note" }, note));
  const header = h("header", {}, heading, h("div", { class: "controls" }, ...controls));
  return h("section", { "aria-label": title }, header, ...content);
}

/** @param {Element} element */
function isSelectedIn(element) {
  const selection = getSelection();
  return selection?.isCollapsed === false && element.contains(selection.anchorNode);
}

/**
 * Loads until its element leaves the page. After a failure the last figures stay, dimmed, under the error.
 * @template T
 * @param {{title: string, note: string, controls?: Child[], load: () => Promise<T>, show: (data: T) => Child}} parts
 * @returns {{element: HTMLElement, refresh: () => Promise<void>}}
 */
export function panel({ title, note, controls = [], load, show }) {
  const error = h("div");
  const body = h("div", { class: "body" }, loading());
  const element = section(title, note, controls, error, body);
  let shown = "";
  let failed = "";
  let latest = 0;
  let timer = 0;

  async function refresh() {
    const turn = ++latest;
    clearTimeout(timer);
    try {
      const data = await load();
      if (turn !== latest) return;
      const text = JSON.stringify(data);
      // A redraw would drop the text that someone is selecting.
      if (text !== shown && !isSelectedIn(body)) {
        replace(body, show(data));
        shown = text;
      }
      failed = "";
      replace(error);
    } catch (failure) {
      if (turn !== latest) return;
      if (String(failure) !== failed) replace(error, problem(failure));
      if (!shown) replace(body);
      failed = String(failure);
    }
    body.classList.toggle("stale", failed !== "");
    schedule();
  }

  function schedule() {
    timer = setTimeout(() => element.isConnected && (document.hidden ? schedule() : refresh()), REFRESH_MS);
  }

  refresh();
  return { element, refresh };
}
