import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { globSync } from "tinyglobby";
import { beforeAll, describe, expect, test } from "vitest";
import { compile } from "../support/compile.js";

const pages = globSync(["README.md", "docs/*.md", "examples/*/README.md"]).sort();
const read = (page: string) => readFileSync(page, "utf8");
const prose = (page: string) => read(page).replace(/^```[^]*?^```/gm, "");

/** A sample that starts with a `// name.ts` line can be imported under that name by the others on its page. */
const samples = pages.flatMap((page) =>
  [...read(page).matchAll(/^```ts\n([^]*?)^```/gm)].map(({ 1: code, index }) => {
    const line = read(page).slice(0, index).split("\n").length;
    const name = /^\/\/ ([\w./-]+\.ts)\n/.exec(code)?.[1] ?? `line-${line}.ts`;
    const file = join(page, name);
    const toRoot = "../".repeat(file.split("/").length);
    const source = code.replace(/"\.\.?\/(generated|examples)\//g, `"${toRoot}$1/`);
    return { place: `${page}:${line}`, file, source: `${source}\nexport {};` };
  }),
);

describe("code samples", () => {
  let errors: Record<string, string[]>;
  beforeAll(() => {
    errors = compile(Object.fromEntries(samples.map(({ file, source }) => [file, source])));
  });

  test.each(samples)("$place compiles", ({ file }) => {
    expect(errors[file]).toEqual([]);
  });
});

test.each(pages)("every link in %s leads somewhere", (page) => {
  const anchors = (file: string) =>
    [...prose(file).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = [...prose(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].filter(
    ([, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return !existsSync(target) || (anchor !== undefined && !anchors(target).includes(anchor));
    },
  );
  expect(broken.map(([link]) => link)).toEqual([]);
});

test("the README lists every page of the manual", () => {
  const manual = pages.filter((page) => page.startsWith("docs/"));
  expect(manual.filter((page) => !read("README.md").includes(`](${page})`))).toEqual([]);
});
