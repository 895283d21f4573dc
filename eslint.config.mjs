import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["**/testdata/**", "dist/**", "chokepoint-runs/**"] },
  {
    // The scripts that the report and the lab's page run in a browser.
    files: ["internal/report/**/*.js", "internal/lab/web/**/*.js"],
    languageOptions: { globals: globals.browser },
    rules: {
      ...js.configs.recommended.rules,
      eqeqeq: "error",
      "no-eval": "error",
      "no-implied-eval": "error",
      "no-new-func": "error",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
];
