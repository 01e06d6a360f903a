import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["page/vendor"] },
  js.configs.recommended,
  { files: ["page/**/*.js"], languageOptions: { globals: globals.browser } },
  // These also send functions to the page.
  { files: ["**/*.mjs"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
