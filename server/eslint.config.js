import js from "@eslint/js";
import globals from "globals";

const MARKUP = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
  property,
  message: "Keys, names and SQL must stay text.",
}));

export default [
  js.configs.recommended,
  { languageOptions: { globals: globals.browser }, rules: { "no-restricted-properties": ["error", ...MARKUP] } },
  { files: ["src/test/**"], languageOptions: { globals: globals.node } },
];
