import { isList, isRecord, valueAt } from "../../src/base/json.js";
import type { Descriptor } from "../../src/schema/kind.js";
import { formatPath, type Problem } from "../../src/schema/problem.js";
import { validateObject } from "../../src/schema/validate.js";
import { generate } from "./generate.js";
import { type Fields, mutate, mutateMetadata } from "./mutate.js";
import { Random } from "./random.js";
import { type Judge, namespace, type Write } from "./server.js";
import { oddStrings } from "./strings.js";

/** One value, and what each side said of it. */
export interface Trial {
  readonly kind: Descriptor;
  readonly write: Write;
  readonly value: Fields;
  readonly old?: Fields | undefined;
  readonly problems: readonly Problem[];
  /** Undefined if the server accepts the value. */
  readonly refusal: string | undefined;
}

export const agrees = ({ problems, refusal }: Trial): boolean =>
  problems.length > 0 === (refusal !== undefined);

export function describeTrial({ kind, write, problems, refusal }: Trial): string {
  const ours = problems.map(({ path, message }) => `${formatPath(path)}: ${message}`).join("; ");
  return `${write} of ${kind.kind} ${kind.apiVersion}\n  crdkit: ${ours.slice(0, 400) || "valid"}\n  server: ${refusal?.slice(-400) ?? "valid"}`;
}

export async function tryValue(
  judge: Judge,
  kind: Descriptor,
  write: Write,
  value: Fields,
  old?: Fields,
): Promise<Trial> {
  const problems =
    write === "status" ? statusProblems(kind, value, old) : validateObject(kind, value, { old });
  const refusal = (await judge.refusal(kind, write, value))?.status.message;
  return { kind, write, value, old, problems, refusal };
}

/** The runtime's check, and what `Kind.validate` adds to it: rules that the stored spec cannot even be run through. */
function statusProblems(kind: Descriptor, value: Fields, old: Fields | undefined): Problem[] {
  const inStoredPart = validateObject(kind, value, { old }).filter(
    ({ path, rule }) => rule === "cel" && path.length > 0 && path[0] !== "status",
  );
  return [...validateObject(kind, value, { old, subresource: "status" }), ...inStoredPart];
}

/** How many writes start from the same object. */
const writesPerObject = 6;

/** Tries `count` values of one kind, drawn from its schema and from changed samples. */
export async function runTrials(
  judge: Judge,
  kind: Descriptor,
  samples: readonly Fields[],
  count: number,
  seed: string,
): Promise<Trial[]> {
  const random = new Random(`${seed} ${kind.apiVersion} ${kind.kind}`);
  const writes: Write[] = kind.statusSubresource ? ["create", "update", "status"] : ["create", "update"];
  const trials: Trial[] = [];
  while (trials.length < count) {
    const base = startingObject(kind, samples, `o${random.below(2 ** 31)}`, random);
    // Some stored objects are invalid, as after a CRD upgrade, so that ratcheting is tried too.
    const toStore = structuredClone(base);
    if (random.chance(0.35)) mutate(kind.schema, toStore, contentKeys(toStore), random);
    const old = await judge.store(kind, toStore);

    for (let made = 0; made < writesPerObject && trials.length < count; made++) {
      const write = old ? writes[made % writes.length]! : "create";
      const value = changed(kind, write, write === "create" ? base : old!, random);
      trials.push(await tryValue(judge, kind, write, value, write === "create" ? undefined : old));
    }
  }
  return trials;
}

const contentKeys = (object: object): string[] =>
  Object.keys(object).filter((key) => !/^(apiVersion|kind|metadata)$/.test(key));

function changed(kind: Descriptor, write: Write, from: Fields, random: Random): Fields {
  const value = structuredClone(from);
  if (write === "create") {
    if (kind.statusSubresource) delete value.status;
    value.metadata.name = random.chance(0.04) ? random.pick(oddStrings) : "new";
  }
  const isWritten = (key: string): boolean =>
    !kind.statusSubresource || (key === "status") === (write === "status");
  const keys = contentKeys({ ...kind.schema.properties, ...value }).filter(isWritten);
  for (let changes = random.pick([0, 1, 1, 1, 1, 2]); changes > 0; changes--)
    mutate(kind.schema, value, keys, random);
  if (write !== "status" && random.chance(0.06)) mutateMetadata(value, random);
  return value;
}

/** A sample or a generated object, mostly fixed until valid: one change then decides the verdict. */
function startingObject(kind: Descriptor, samples: readonly Fields[], name: string, random: Random): Fields {
  const fresh = (): Fields => {
    const parts = Object.entries(kind.schema.properties ?? {}).map(([key, field]) => [
      key,
      generate(field, random),
    ]);
    const sample = samples.length > 0 && random.chance(0.5) ? structuredClone(random.pick(samples)) : {};
    const metadata = kind.namespaced ? { name, namespace } : { name };
    return {
      ...Object.fromEntries(parts),
      ...sample,
      apiVersion: kind.apiVersion,
      kind: kind.kind,
      metadata,
    };
  };
  let object = fresh();
  // The fixing relies on our own verdict, so some objects are spared it.
  for (let attempts = random.chance(0.9) ? 60 : 0; attempts > 0; attempts--) {
    const problem = validateObject(kind, object).find(({ path }) => path[0] !== "metadata");
    if (!problem) break;
    if (!removeNear(object, problem, random)) object = fresh();
  }
  return object;
}

/** Removes the part that a problem is about, a field of it, or the nearest part around it that exists. */
function removeNear(object: Fields, { path }: Problem, random: Random): boolean {
  const target = valueAt(object, path);
  const fields = isRecord(target) ? Object.keys(target) : [];
  const steps = fields.length > 0 && random.chance(0.7) ? [...path, random.pick(fields)] : [...path];
  while (valueAt(object, steps) === undefined) steps.pop();
  if (steps.length < 2) return false;
  const last = steps.pop()!;
  const parent = valueAt(object, steps) as Fields;
  if (isList(parent)) (parent as unknown[]).splice(Number(last), 1);
  else delete parent[last];
  return true;
}
