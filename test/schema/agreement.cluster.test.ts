import { expect, test } from "vitest";
import { agrees, describeTrial, runTrials, tryValue } from "../conformance/differential.js";
import { hardSchemas } from "./hard-schemas.js";
import { describeModelledServer, installKind, judge } from "./judge.js";

const count = Number(process.env.AGREEMENT_VALUES ?? 150);
const seed = process.env.AGREEMENT_SEED ?? "1";

describeModelledServer("the validator and the API server", () => {
  test.concurrent.for(Object.entries(hardSchemas))(
    "agree on creates, updates and status writes of %s",
    async ([name, schema]) => {
      const trials = await runTrials(judge, await installKind(name, schema), [], count, seed);
      expect(trials.filter((trial) => !agrees(trial)).map(describeTrial)).toEqual([]);
      expect(new Set(trials.map(({ refusal }) => refusal === undefined))).toEqual(new Set([true, false]));
    },
  );

  test.concurrent("agree on values of the wrong type that the server lets pass", async () => {
    const field = (format) => ({ type: "string", format });
    const spec = {
      type: "object",
      properties: { checked: field("date-time"), unchecked: field("invented"), count: { type: "integer" } },
    };
    const kind = await installKind("Quirk", { type: "object", properties: { spec } });
    for (const spec of [
      { checked: ["a"] },
      { checked: [{ a: 1 }] },
      { unchecked: [] },
      { count: 2 ** 31 + 0.5 },
      { count: 1e6 + 0.5 },
      { count: -1.0000000001 },
      { count: 1e-12 },
    ]) {
      const trial = await tryValue(judge, kind, "create", {
        apiVersion: kind.apiVersion,
        kind: kind.kind,
        metadata: { name: "a" },
        spec,
      });
      expect(agrees(trial), describeTrial(trial)).toBe(true);
    }
  });
});
