import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { validate, type Finding } from "../../cli/index.js";
import { findSchema } from "../../codegen/check/known-kinds.js";
import { readManifests } from "../../codegen/read/manifests.js";
import { isRecord, jsonEqual } from "../../src/base/json.js";
import { ApiError } from "../../src/client/errors.js";
import type { Descriptor } from "../../src/schema/kind.js";
import { validateObject } from "../../src/schema/validate.js";
import { mutate, type Fields } from "./mutate.js";
import { Random } from "./random.js";
import type { Judge } from "./server.js";
import { slip, valuesByField } from "./slips.js";

interface Manifest {
  readonly kind: Descriptor;
  readonly object: Fields;
}

export interface Verdict extends Manifest {
  /** The server's reason, if it refuses the object. */
  readonly refusal: string | undefined;
  readonly errors: readonly Finding[];
}

/** What the server and `validate` say to the built-in objects under a folder, and to `count` changed copies. */
export async function judgeManifests(judge: Judge, dir: string, count: number, seed: string) {
  const originals = await verdictsOn(judge, await builtInsUnder(dir));
  const sound = originals.filter(({ refusal }) => refusal === undefined);
  const others = valuesByField(sound.map(({ object }) => object));
  const random = new Random(seed);
  const mutants: Manifest[] = [];
  while (mutants.length < count && sound.length > 0) {
    const { kind, object: original } = random.pick(sound);
    const object = structuredClone(original);
    const parts = Object.keys(object).filter((key) => !/^(apiVersion|kind|metadata)$/.test(key));
    if (random.chance(0.75)) slip(kind.schema, object, others, random);
    else mutate(kind.schema, object, parts, random);
    // The server would only say that it is not the request's namespace.
    if (isRecord(object.metadata)) delete (object.metadata as Fields).namespace;
    if (!jsonEqual(object, original)) mutants.push({ kind, object });
  }
  return { originals, mutants: await verdictsOn(judge, mutants) };
}

async function builtInsUnder(dir: string): Promise<Manifest[]> {
  const manifests: Manifest[] = [];
  for (const { value } of (await readManifests([dir])).documents) {
    // A create ignores the status.
    const { status, ...object } = structuredClone(value) as Fields;
    const kind = await findSchema({ apiVersion: String(object.apiVersion), kind: String(object.kind) }, []);
    if (!("schema" in kind) || kind.kind === "CustomResourceDefinition") continue;
    if (isRecord(object.metadata)) delete (object.metadata as Fields).namespace;
    manifests.push({ kind, object });
  }
  return manifests;
}

async function verdictsOn(judge: Judge, manifests: readonly Manifest[]): Promise<Verdict[]> {
  if (manifests.length === 0) return [];
  const folder = mkdtempSync(join(tmpdir(), "crdkit-"));
  const file = join(folder, "manifests.json");
  writeFileSync(file, manifests.map(({ object }) => JSON.stringify(object)).join("\n"));
  const { findings } = await validate([file]).finally(() => rmSync(folder, { recursive: true }));

  const verdicts: Verdict[] = [];
  for (const [index, { kind, object }] of manifests.entries()) {
    const refusal = await judge.refusal(kind, "create", object).catch((error) => {
      if (!(error instanceof ApiError)) throw error;
      // A name is found to be taken only once the object is known to be valid.
      return error.reason === "AlreadyExists" ? undefined : error;
    });
    const errors = findings.filter(({ line, severity }) => line === index + 1 && severity === "error");
    verdicts.push({ kind, object, refusal: refusal?.message, errors });
  }
  return verdicts;
}

export const isWronglyRefused = ({ refusal, errors }: Verdict): boolean => !refusal && errors.length > 0;
export const isMissed = ({ refusal, errors }: Verdict): boolean => Boolean(refusal) && errors.length === 0;

/** Prints the disagreements and the figures. True if nothing is wrongly refused, and 90% of refusals are caught. */
export async function checkBuiltIns(
  judge: Judge,
  dir: string,
  count: number,
  seed: string,
): Promise<boolean> {
  const { originals, mutants } = await judgeManifests(judge, dir, count, seed);
  const all = [...originals, ...mutants];
  for (const { refusal } of all.filter(isMissed)) console.log(`missed: ${refusal}`);
  for (const { errors, object } of all.filter(isWronglyRefused)) {
    const [{ kind, path, message }] = errors as [Finding];
    console.log(`FAILED: the server accepts ${kind} ${path}: ${message}\n  ${JSON.stringify(object)}`);
  }

  const figures = (verdicts: readonly Verdict[]) => {
    const refused = verdicts.filter(({ refusal }) => refusal).length;
    const [caught, wronglyRefused] = [
      refused - verdicts.filter(isMissed).length,
      verdicts.filter(isWronglyRefused).length,
    ];
    return { accepted: verdicts.length - refused, wronglyRefused, refused, caught };
  };
  const pastSchema = mutants.filter(({ kind, object }) => validateObject(kind, object).length === 0);
  console.table({
    "as written": figures(originals),
    changed: figures(mutants),
    "changed, within the schema": figures(pastSchema),
  });
  const { refused, caught } = figures(mutants);
  return refused > 0 && caught >= 0.9 * refused && !all.some(isWronglyRefused);
}
