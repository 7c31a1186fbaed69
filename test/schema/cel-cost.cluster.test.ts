import { expect, test } from "vitest";
import { tryValue } from "../conformance/differential.js";
import { describeModelledServer, installKind, judge } from "./judge.js";
import { integer, specProblems } from "./support.js";

const numbers = (length: number) => Array.from({ length }, (_, index) => index);

test("a rule stops at the server's cost limit, and so do the rules after it", () => {
  const rules = [{ rule: "self.all(a, self.all(b, self.all(c, a + b + c >= 0)))" }, { rule: "false" }];
  expect(specProblems({ type: "array", items: integer, rules }, numbers(1000))).toEqual([
    expect.stringContaining("cost limit"),
  ]);
});

describeModelledServer("the validator and the API server agree on the cost limit", () => {
  // The first length is the largest that the server takes.
  test.for([
    ["Nested", "self.all(a, self.all(b, a - b < 1000))", 377, 450],
    ["Searching", "self.all(a, a in self)", 997, 1000],
  ] as const)("%s loops", async ([name, rule, fits, passes]) => {
    const spec = { type: "array", maxItems: 1000, items: integer, "x-kubernetes-validations": [{ rule }] };
    const kind = await installKind(name, { type: "object", properties: { spec } });
    const verdicts = async (length: number) => {
      const value = {
        apiVersion: kind.apiVersion,
        kind: kind.kind,
        metadata: { name: "a" },
        spec: numbers(length),
      };
      const { refusal, problems } = await tryValue(judge, kind, "create", value);
      return [refusal !== undefined, problems.length > 0];
    };
    expect(await verdicts(fits)).toEqual([false, false]);
    expect(await verdicts(passes)).toEqual([true, true]);
  });
});
