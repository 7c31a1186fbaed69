import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";

test("each test that the guarantees name exists under that name", () => {
  const links = [
    ...readFileSync("docs/guarantees.md", "utf8").matchAll(/\[([^\]]+)\]\((\.\.\/test\/[^)]+)\)/g),
  ];
  const missing = links.filter(
    ([, title, file]) => !readFileSync(join("docs", file!), "utf8").includes(title!),
  );
  expect(links.length).toBeGreaterThan(30);
  expect(missing.map(([link]) => link)).toEqual([]);
});
