// The frame: signing in, the pages and the theme.

import { call, remember, signedIn } from "./api.js";
import { checks } from "./checks.js";
import { h, replace } from "./dom.js";
import { keys } from "./keys.js";
import { moves } from "./moves.js";
import { overview } from "./overview.js";
import { statements } from "./statements.js";
import { problem } from "./widgets.js";

/** @type {Record<string, () => HTMLElement[]>} */
const PAGES = { Overview: overview, Keys: keys, Statements: statements, Moves: moves, Checks: checks };
const THEME = "drover.theme";

const brand = () => h("h1", { class: "brand" }, h("img", { src: "icon.svg", alt: "" }), "Drover");

function signInForm() {
  const role = h("input", { autocomplete: "username", autocapitalize: "none", spellcheck: "false", required: true });
  const password = h("input", { type: "password", autocomplete: "current-password", required: true });
  const button = h("button", { class: "primary" }, "Sign in");
  const error = h("div");

  /** @param {Event} event */
  async function submit(event) {
    event.preventDefault();
    button.disabled = true;
    try {
      remember(await call("sign-in", { role: role.value, password: password.value }));
    } catch (failure) {
      replace(error, problem(failure));
      button.disabled = false;
      password.select();
    }
  }

  const form = h(
    "form",
    { submit },
    brand(),
    h("p", { class: "note" }, "Sign in with a database role. You can see and do what that role can."),
    h("label", { class: "field" }, "Role", role),
    h("label", { class: "field" }, "Password", password),
    error,
    button,
  );
  replace(document.body, h("main", { class: "sign-in" }, form));
  role.focus();
}

function themePicker() {
  const options = ["System", "Light", "Dark"].map((name) => {
    const value = name.toLowerCase();
    return h("option", { value, selected: value === localStorage.getItem(THEME) }, `${name} theme`);
  });
  const picker = h("select", { id: "theme", "aria-label": "Theme" }, ...options);
  picker.addEventListener("change", () => {
    localStorage.setItem(THEME, picker.value);
    document.documentElement.dataset.theme = picker.value;
  });
  return picker;
}

function render() {
  const who = signedIn();
  if (!who) return signInForm();
  const current = Object.keys(PAGES).find((name) => location.hash === `#${name.toLowerCase()}`) ?? "Overview";
  const links = Object.keys(PAGES).map((name) =>
    h("a", { id: `to-${name}`, href: `#${name.toLowerCase()}`, "aria-current": name === current && "page" }, name),
  );
  const signOut = () => call("sign-out").finally(() => remember(null));
  const account = h(
    "div",
    { class: "controls" },
    h("span", { class: "note" }, `${who.role} @ ${who.database}`),
    themePicker(),
    h("button", { click: signOut }, "Sign out"),
  );
  document.title = `${current} · Drover`;
  replace(
    document.body,
    h("header", { class: "bar" }, brand(), h("nav", {}, ...links), account),
    h("main", {}, ...PAGES[current]()),
  );
}

document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? "system";
addEventListener("hashchange", render);
addEventListener("sign-in-change", render);
render();
