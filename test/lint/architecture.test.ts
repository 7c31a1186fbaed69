import { resolve } from "node:path";
import { ESLint } from "eslint";
import { describe, expect, test } from "vitest";
import { folder } from "../read/support.js";

/** What the project's rules on structure say of the first of these files. */
async function complaints(files: Record<string, string>) {
  const dir = folder({ "package.json": "{}", ...files });
  const eslint = new ESLint({
    cwd: dir.path(),
    overrideConfigFile: resolve("eslint.config.js"),
    overrideConfig: { languageOptions: { parserOptions: { projectService: false } } },
    ruleFilter: ({ ruleId }) => /no-restricted|import-x/.test(ruleId),
  });
  const [{ messages }] = await eslint.lintFiles(Object.keys(files)[0]);
  return messages.map(({ message }) => message);
}

describe.each(["src/engine", "codegen/read", "cli"])("a cycle in %s", (place) => {
  test.each([
    ["values", (next: string) => `import { value } from "./${next}.js"; export const value = 1;`],
    ["types", (next: string) => `import type { T } from "./${next}.js"; export type T = 1;`],
    ["inline types", (next: string) => `import { type T } from "./${next}.js"; export type T = 1;`],
    ["exported types", (next: string) => `export type { T } from "./${next}.js";`],
    ["dynamic imports", (next: string) => `export const load = () => import("./${next}.js");`],
  ])("of %s is refused", async (_, link) => {
    const chain = { [`${place}/a.ts`]: link("b"), [`${place}/b.ts`]: link("c") };
    expect(await complaints({ ...chain, [`${place}/c.ts`]: link("a") })).toEqual([
      expect.stringContaining("cycle"),
    ]);
    expect(await complaints({ ...chain, [`${place}/c.ts`]: "export {};" })).toEqual([]);
  });
});

test.each([
  ["codegen/check", "../../cli/load.js", "must not depend on the commands"],
  ["codegen/model", "../../cli/load.js", "must not depend on the commands"],
  ["src/testing", "../../cli/load.js", "must load without"],
  ["src/crd", "../../codegen/words.js", "must load without"],
  ["src/crd", "prettier", "must load without"],
  ["src/crd", "node:fs/promises", "no I/O"],
  ["src/crd", "../base/files.js", "no I/O"],
  ["src/schema", "../crd/crd.js", "lower layers"],
  ["src/client", "../crd/crd.js", "lower layers"],
  ["src/core", "../cache/store.js", "lower layers"],
  ["src/cache", "../core/plan.js", "lower layers"],
  ["src/core", "../client/client.js", "no I/O"],
  ["src/core", "node:timers/promises", "pure"],
  ["src/core", "../base/timers.js", "pure"],
])("%s may not import %s", async (place, module, reason) => {
  expect(await complaints({ [`${place}/a.ts`]: `import { a } from "${module}";` })).toEqual([
    expect.stringContaining(reason),
  ]);
});

test.each([
  "Date.now()",
  "new Date()",
  "Date()",
  "performance.now()",
  "process.hrtime()",
  "setTimeout(f, 1)",
  "globalThis.setInterval(f, 1)",
  "Math.random()",
  "crypto.randomUUID()",
  'import { randomUUID } from "node:crypto"',
  'import { backoffDelay } from "../base/backoff.js"',
  "async function f() {}",
  "const f = async () => {}",
])("the core may not have %s, and the engine may", async (code) => {
  expect(await complaints({ "src/core/a.ts": code })).toEqual([expect.stringContaining("pure")]);
  expect(await complaints({ "src/engine/a.ts": code })).toEqual([]);
});

test("the core may compute with a time that it is given, and with digests", async () => {
  const code = 'import { createHash } from "node:crypto"; new Date(now); Date.parse(text);';
  expect(await complaints({ "src/core/a.ts": code })).toEqual([]);
});
