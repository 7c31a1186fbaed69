import { defineCrd } from "crdkit/crd";
import { expect, test } from "vitest";
import { isList, isRecord, jsonEqual } from "../../src/base/json.js";
import { ApiError } from "../../src/client/errors.js";
import { crdsInObject } from "../../src/crd/bundle.js";
import { withDefaults } from "../../src/schema/defaults.js";
import { validateObject } from "../../src/schema/validate.js";
import { crdRefusal } from "../conformance/installable.js";
import { Random } from "../conformance/random.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { build, randomDefinition } from "./random-definitions.js";

const count = Number(process.env.DEFINITIONS ?? 30);
const seed = process.env.SEED ?? "1";
const valuesEach = 12;
/** Definitions are installed as the versions of one CRD, since each new CRD makes the server pause. */
const batch = 50;
const keepsEverything = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
const storage = { name: "v0", served: false, storage: true, schema: { openAPIV3Schema: keepsEverything } };

/** Zod drops a field that it does not know, where a strict write is refused. */
function keepsAll(given: unknown, parsed: any): boolean {
  if (!isRecord(given) && !isList(given)) return true;
  return Object.entries(given).every(([key, value]) => key in parsed && keepsAll(value, parsed[key]));
}

function defineOrRefuse(group: string, number: number) {
  const { source, value } = randomDefinition(new Random(`${seed} ${number}`));
  const spec = build(`z.object({ it: ${source} })`);
  try {
    return { source, value, spec, crd: defineCrd({ group, kind: "Trial", version: `v${number + 1}`, spec }) };
  } catch (error) {
    expect((error as Error).message, source).toMatch(/^(Trial: spec\.it\S* .*\n?)+$/);
    return undefined;
  }
}

describeCluster("a random zod definition", () => {
  test(
    "is refused with a path, or the server installs it and agrees with zod and the validator",
    { timeout: 120_000 + count * 1000 },
    async () => {
      const tally = { defined: 0, valid: 0, invalid: 0, defaulted: 0 };
      for (let start = 0; start < count; start += batch) {
        const group = `b${start}.define.example.com`;
        const numbers = Array.from({ length: Math.min(batch, count - start) }, (_, i) => start + i);
        const trials = numbers.flatMap((number) => defineOrRefuse(group, number) ?? []);
        for (const { crd, source } of trials)
          expect(await crdRefusal(cluster.client, crd), source).toBeUndefined();
        const versions = [
          storage,
          ...trials.map(({ crd }) => ({ ...(crd.spec.versions as object[])[0], storage: false })),
        ];
        await cluster.installCrds({ ...trials[0]!.crd, spec: { ...trials[0]!.crd.spec, versions } });

        for (const { source, value, spec, crd } of trials) {
          tally.defined++;
          const { definition } = crdsInObject(crd, source, {}).crds[0]!.versions[0]!;
          for (let i = 0; i < valuesEach; i++) {
            const given = JSON.parse(JSON.stringify({ it: value() }));
            const body = {
              apiVersion: definition.apiVersion,
              kind: "Trial",
              metadata: { name: "a" },
              spec: given,
            };
            const path = `/apis/${definition.apiVersion}/namespaces/default/trials?dryRun=All&fieldValidation=Strict`;
            const stored = await cluster.request("POST", path, body).catch((error) => {
              if (!(error instanceof ApiError && [400, 422].includes(error.code))) throw error;
              return { reason: error.message };
            });
            const parsed = spec.safeParse(given);
            const ours = validateObject(definition, body).length === 0;
            expect
              .soft(
                {
                  zod: parsed.success && keepsAll(given, parsed.data) ? parsed.data : undefined,
                  validator: ours ? withDefaults(definition.schema, body).spec : undefined,
                },
                `${source} on ${JSON.stringify(given.it)}: ${stored.reason}`,
              )
              .toEqual({ zod: stored.spec, validator: stored.spec });
            tally[stored.spec ? "valid" : "invalid"]++;
            if (stored.spec && !jsonEqual(stored.spec, given)) tally.defaulted++;
          }
        }
        await cluster.request(
          "DELETE",
          `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/trials.${group}`,
        );
      }
      if (process.env.DEFINITIONS) console.log(count, "definitions", tally);
      expect(tally.defined).toBeGreaterThan(count / 3);
      expect(Math.min(tally.valid, tally.invalid)).toBeGreaterThan(tally.defined * 2);
      expect(tally.defaulted).toBeGreaterThan(0);
    },
  );
});
