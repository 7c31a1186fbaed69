import { expect, test } from "vitest";
import { readCrds } from "../../codegen/read/crds.js";
import { installProblems } from "../../src/crd/installable.js";
import { crdRefusal, disagree, verdictsOn, verdictsOnMutations } from "../conformance/installable.js";
import { celExpressions } from "../schema/cel-expressions.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { crdWithSpec } from "./support.js";

const text = (maxLength: number) => ({ type: "string", maxLength });
const list = (items: object, maxItems: number) => ({ type: "array", items, maxItems });
const object = (properties: object) => ({ type: "object", properties });
const withRule = (schema: object, rule: string) => ({ ...schema, "x-kubernetes-validations": [{ rule }] });

const subject = object({
  name: text(20),
  namespace: text(7),
  "a-b": { type: "integer" },
  mode: { type: "string", enum: ["fast", "thorough and slow"] },
  port: { "x-kubernetes-int-or-string": true, maxLength: 15 },
  since: { type: "string", format: "date-time" },
  data: { type: "string", format: "byte", maxLength: 90 },
  tags: list(text(30), 7),
  labels: { type: "object", additionalProperties: text(9), maxProperties: 5 },
  routes: list(object({ host: text(11), ports: list({ type: "integer" }, 3) }), 4),
  free: { "x-kubernetes-preserve-unknown-fields": true },
});

const sound = [
  "self.name.matches('^[a-z]+$') && self.mode.contains(self.name)",
  "has(self.__namespace__) ? self.__namespace__ < self.name : self.a__dash__b > 1.5",
  "self.tags.all(a, self.tags.exists_one(b, a == b))",
  "self.tags.map(t, t + '.').filter(t, t.startsWith('a')).size() > 0",
  "self.tags.join(', ').split(',').all(part, part.trim() != self.name)",
  "self.tags.isSorted() && self.tags.indexOf('a') > self.routes[0].ports.sum()",
  "self.labels.all(k, k.matches('^a') && self.labels[k].endsWith(k))",
  "self.labels.all(k, v, v.contains(k)) && self.tags.transformList(i, t, i > 0, t).size() > 1",
  // The server charges the inner loop by the size of `host`.
  "self.routes.all(r, r.ports.all(p, p > size(r.host)))",
  "type(self.port) == string ? self.port.matches('^[a-z]+$') : self.port > 0",
  "self.?name.optMap(n, n.size()).orValue(0) > 0 && self.since < timestamp('2030-01-01T00:00:00Z')",
  "string(self.data) in ['a', 'bc'] || self.name.replace('a', 'bcd').contains('x')",
];
const unsound = [
  "self.nmae == ''",
  "self.free == 1",
  "self.name == 1",
  "self.name.size",
  "self.tags",
  "self.port",
  "self.name == null",
  "self.name.startWith('a')",
  "self.name.all(c, c == 'a')",
  "self.tags.all(t, t)",
  "self.name in ['a', 1]",
  "self.name.matches('(?=a)')",
  "duration('1d') > duration('1h')",
  "'%s %s'.format([self.name]) == ''",
  "has(self.labels['a'])",
  "self.routes[0] == self",
  "self.name ==",
];

/** The rule on each item of a list with so many items. */
const repeated = (schema: object, rule: string, count: number) =>
  crdWithSpec(object({ items: list(withRule(schema, rule), count) }));

/** The most items for which the check passes the rule. */
function mostItems(schema: object, rule: string): number {
  let [fits, tooMany] = [0, 2 ** 24];
  while (tooMany - fits > 1) {
    const middle = (fits + tooMany) >> 1;
    if (installProblems(repeated(schema, rule, middle)).length === 0) fits = middle;
    else tooMany = middle;
  }
  return fits;
}

describeCluster("the installability check and the API server", () => {
  // Older servers have fewer functions and checks, and estimate more coarsely.
  const isCurrent = cluster.version >= "1.34";
  const everyFunction = process.env.ALL_CEL ? celExpressions.flat() : [];

  test.runIf(isCurrent)("put the same price on a rule", async () => {
    const cases = [
      ...sound.map((rule) => [subject, rule] as const),
      ...everyFunction.map((expression) => [text(40), `[${expression}].size() > 0`] as const),
    ];
    for (const [schema, rule] of cases) {
      const count = mostItems(schema, rule);
      expect.soft(await crdRefusal(cluster.client, repeated(schema, rule, count)), rule).toBeUndefined();
      expect
        .soft(await crdRefusal(cluster.client, repeated(schema, rule, count + 1)), rule)
        .toMatch("exceeds budget");
    }
  });

  test("refuse the same rules", async () => {
    for (const rule of unsound.filter((each) => isCurrent || !each.includes(".format("))) {
      const { ours, server } = await verdictsOn(cluster.client, crdWithSpec(withRule(subject, rule)), rule);
      expect
        .soft([ours, server], rule)
        .toEqual([expect.stringMatching("does not compile"), expect.any(String)]);
    }
  });

  test.runIf(isCurrent)("agree on mutations of the examples' CRDs", async () => {
    const examples = await readCrds(["examples/{web-app,iam-role}/crd.yaml"]);
    const crds = [
      ...examples.map(({ document }) => document.value as object),
      crdWithSpec(withRule(subject, sound[2]!)),
    ];
    const verdicts = await verdictsOnMutations(cluster.client, crds, 150, "1");
    expect(verdicts.filter(disagree)).toEqual([]);
    expect(verdicts.filter(({ ours }) => ours).length).toBeGreaterThan(30);
    expect(verdicts.filter(({ ours }) => !ours).length).toBeGreaterThan(30);
  });
});
