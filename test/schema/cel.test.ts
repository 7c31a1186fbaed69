import { expect, test } from "vitest";
import { rulesLeftToServer } from "../../src/schema/cel/index.js";
import type { CelRule, Schema } from "../../src/schema/schema.js";
import { integer, object, specProblems, text } from "./support.js";

const ruled = (...rules: CelRule[]): Schema =>
  object({ max: integer, "a.b": object({ c: text }) }, { rules });

test("a rule's message comes from messageExpression, and its path from fieldPath", () => {
  const schema = ruled({
    rule: "self.max < 3",
    messageExpression: "'over by ' + string(self.max - 2)",
    fieldPath: "['a.b'].c",
  });
  expect(specProblems(schema, { max: 5 })).toEqual(['spec["a.b"].c: over by 3']);
});

test.for(["string(1 / 0)", "' '", "'two\\nlines'", "unknown()"])(
  "message stands in for the messageExpression %s",
  (messageExpression) => {
    expect(specProblems(ruled({ rule: "false", message: "fixed", messageExpression }), {})).toEqual([
      "spec: fixed",
    ]);
  },
);

test("a rule that only mentions oldSelf in a string also runs on a create", () => {
  expect(specProblems(ruled({ rule: "'oldSelf' == ''" }), {})).toHaveLength(1);
});

test("a rule with a function or syntax from a later Kubernetes passes, and is listed", () => {
  const rules = [{ rule: "self.max.isPrime()" }, { rule: "self ~ 1" }];
  const schema = object({ list: { type: "array", items: ruled(...rules, { rule: "self.max > 0" }) } });
  expect(specProblems(schema, { list: [{ max: 4 }] })).toEqual([]);
  expect(rulesLeftToServer(schema)).toEqual(rules.map(({ rule }) => ({ path: ["list", "[]"], rule })));
});

// Servers before 1.35 refuse new CRDs that use these, so they are not in the comparison with the server.
test.for([
  "[3, 1, 2].sort() == [1, 2, 3]",
  "['bb', 'ccc', 'a'].sortBy(word, size(word)) == ['a', 'bb', 'ccc']",
  "[1, 2, 1].distinct().reverse() == [2, 1]",
  "[[1], [2, 3]].flatten().slice(1, 3) == [2, 3]",
  "lists.range(3) == [0, 1, 2]",
])("%s", (rule) => {
  expect(specProblems(ruled({ rule }, { rule: `!(${rule})`, message: "negated" }), {})).toEqual([
    "spec: negated",
  ]);
});
