// fixtures/0.1/program is an operator as a user of that release wrote it. It never changes.
import { manifests } from "crdkit/codegen";
import { globSync } from "tinyglobby";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { compile } from "../support/compile.js";
import { Hosting } from "./fixtures/0.1/program/hosting.js";
import { namespace, siteOperator } from "./fixtures/0.1/program/operator.js";
import * as unitTests from "./fixtures/0.1/program/unit-tests.js";
import releasedRbac from "./fixtures/0.1/rbac.json" with { type: "json" };

test("a program written for 0.1 still compiles", () => {
  const cwd = "test/release/fixtures/0.1/program";
  const files = globSync("**/*.ts", { cwd }).map((file) => [file, readFileSync(`${cwd}/${file}`, "utf8")]);
  const errors = compile(Object.fromEntries(files));
  expect(errors).toHaveProperty(["unit-tests.ts"]);
  expect(Object.entries(errors).filter(([, found]) => found.length > 0)).toEqual([]);
});

test.each(Object.entries(unitTests))("its own test %s still passes", async (_, run) => {
  await expect((async () => run())()).resolves.toBeUndefined();
});

test("it is given no right that 0.1 did not give it", () => {
  const rightsIn = (roles: readonly any[]): string[] =>
    roles.flatMap(({ metadata, rules = [] }) =>
      rules.flatMap(({ verbs, ...rule }) =>
        verbs.map((verb) => `${verb} ${JSON.stringify(rule)} in ${metadata.namespace ?? "the cluster"}`),
      ),
    );
  const operator = siteOperator({ hosting: new Hosting(), note() {} });
  const rights = rightsIn(manifests(operator, { namespace, rbacOnly: true }));
  expect(rights).not.toEqual([]);
  expect(rightsIn(releasedRbac)).toEqual(expect.arrayContaining(rights));
});
