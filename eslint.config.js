import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

/** The folders of src/, lowest first. A folder imports only from earlier rows. */
const layers = [
  ["base"],
  ["schema"],
  ["client"],
  ["handlers"],
  ["cache"],
  ["engine"],
  ["webhooks"],
  ["operator"],
  ["testing"],
];
const withoutIo = ["schema", "handlers"];

const generator = {
  regex: "(^|/)(codegen|cli)(/|$)|^(ts-morph|openapi-typescript|prettier|typescript|commander)$",
  message: "The runtime must load without the generator and the commands.",
};
const commands = {
  regex: "(^|/)cli(/|$)|^(crdkit/codegen|commander)$",
  message: "The generator must not depend on the commands.",
};
const io = {
  regex: "^node:(fs|net|tls|https?|http2|child_process)|/client/",
  allowTypeImports: true,
  message: "This layer does no I/O.",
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
    [generator, upward, ...(withoutIo.includes(folder) ? [io] : [])],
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
  restrictImports(["src/*.ts"], [generator]),
  layers.flatMap((folders, row) => folders.map((folder) => layerRules(folder, row))),
  restrictImports(["codegen/**"], [commands]),
  restrictImports(["codegen/model/**"], [commands, io]),
);
