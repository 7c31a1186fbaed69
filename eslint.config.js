import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import { createNodeResolver, importX } from "eslint-plugin-import-x";
import ts from "typescript-eslint";

/** The folders of src/, lowest first. A folder imports only from earlier rows. */
const layers = [
  ["base"],
  ["schema"],
  ["crd", "client"],
  ["handlers"],
  ["core", "cache"],
  ["engine"],
  ["webhooks"],
  ["operator"],
  ["testing", "define"],
];
const withoutIo = ["schema", "crd", "handlers", "core", "define"];

const generator = {
  regex: "(^|/)(codegen|cli)(/|$)|^(ts-morph|openapi-typescript|prettier|typescript|commander)$",
  message: "The runtime must load without the generator and the commands.",
};
const commands = {
  regex: "(^|/)cli(/|$)|^(crdkit/codegen|commander)$",
  message: "The generator must not depend on the commands.",
};
const io = {
  regex:
    "^(node:)?(fs|net|tls|dns|dgram|https?|http2|child_process)(/|$)|/client/(?!errors\\.js$)|/base/files\\.js$",
  allowTypeImports: true,
  message: "This layer does no I/O.",
};

const clock = "The core is pure: take the time, and anything random, as an argument.";
const timers = ["setTimeout", "setInterval", "setImmediate"];
const cancellers = ["clearTimeout", "clearInterval", "clearImmediate"];
const impureGlobals = [...timers, ...cancellers, "queueMicrotask", "performance", "process", "crypto"];
const impureModules = [
  { regex: "^(node:)?(timers|perf_hooks|process)(/|$)|/base/timers\\.js$", message: clock },
  { regex: "/base/backoff\\.js$", importNames: ["backoffDelay"], message: clock },
  { regex: "^(node:)?crypto$", allowImportNames: ["createHash", "hash"], message: clock },
].map((pattern) => ({ ...pattern, allowTypeImports: true }));
const pure = {
  "no-restricted-globals": [
    "error",
    {
      globals: [
        ...impureGlobals.map((name) => ({ name, message: clock })),
        { name: "fetch", message: io.message },
      ],
      checkGlobalObject: true,
    },
  ],
  "no-restricted-properties": [
    "error",
    { object: "Date", property: "now", message: clock },
    { object: "Math", property: "random", message: clock },
    { object: "AbortSignal", property: "timeout", message: clock },
  ],
  "no-restricted-syntax": [
    "error",
    { selector: "NewExpression[callee.name='Date'][arguments.length=0]", message: clock },
    { selector: "CallExpression[callee.name='Date']", message: clock },
    {
      selector: ":function[async=true], AwaitExpression",
      message: "The core is pure: return an effect, and let the engine wait for it.",
    },
  ],
};

function restrictImports(files, patterns) {
  return { files, rules: { "@typescript-eslint/no-restricted-imports": ["error", { patterns }] } };
}

function layerRules(folder, row) {
  const above = layers.slice(row).flatMap((names) => names.filter((name) => name !== folder));
  const upward = {
    regex: `^(\\.\\./)+(${[...above, "index\\.js", "generated-v1\\.js"].join("|")})(/|$)`,
    message: `src/${folder} may import only from lower layers.`,
  };
  return restrictImports(
    [`src/${folder}/**`],
    [
      generator,
      upward,
      ...(withoutIo.includes(folder) ? [io] : []),
      ...(folder === "core" ? impureModules : []),
    ],
  );
}

export default defineConfig(
  { ignores: ["dist", ".scratch", "templates", "test/**/fixtures"] },
  js.configs.recommended,
  ts.configs.recommended,
  {
    files: ["{src,codegen,cli,examples,bench,scripts}/**/*.ts"],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { "@typescript-eslint/explicit-module-boundary-types": "error" },
  },
  { rules: { "@typescript-eslint/no-unused-vars": ["error", { ignoreRestSiblings: true }] } },
  { files: ["test/**"], rules: { "@typescript-eslint/no-explicit-any": "off" } },
  {
    files: ["{src,codegen,cli}/**/*.ts"],
    plugins: { "import-x": importX },
    settings: {
      "import-x/extensions": [".ts"],
      "import-x/resolver-next": [createNodeResolver({ extensionAlias: { ".js": [".ts", ".js"] } })],
    },
    rules: {
      "import-x/no-cycle": ["error", { includeTypes: true, ignoreExternal: true }],
      "import-x/no-self-import": "error",
    },
  },
  { files: ["src/core/**"], rules: pure },
  restrictImports(["src/*.ts"], [generator]),
  layers.flatMap((folders, row) => folders.map((folder) => layerRules(folder, row))),
  restrictImports(["codegen/**"], [commands]),
  restrictImports(["codegen/model/**"], [commands, io]),
);
