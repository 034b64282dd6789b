import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

export default [
  { ignores: ["target", "**/.sdk", "**/.wasmill"] },
  js.configs.recommended,
  ...typescript.configs.recommended,
  { files: ["host/dashboard/**", "tests/browser/**"], languageOptions: { globals: globals.browser } },
  { ignores: ["host/dashboard/**"], languageOptions: { globals: globals.node } },
];
