import js from "@eslint/js";
import hooks from "eslint-plugin-react-hooks";
import globals from "globals";

const client = "src/dsh_subagent_templates/plugin/client/**/*.js";

export default [
  { ignores: [".venv/", "dist/"] },
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error" } },
  { ignores: [client], languageOptions: { globals: globals.node } },
  {
    files: [client],
    languageOptions: { globals: globals.browser },
    plugins: { "react-hooks": hooks },
    rules: { "react-hooks/rules-of-hooks": "error", "react-hooks/exhaustive-deps": "error" },
  },
];
