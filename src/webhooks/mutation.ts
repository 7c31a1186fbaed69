import { isRecord } from "../base/json.js";
import type { Descriptor } from "../schema/kind.js";
import { applyMergePatch } from "../schema/merge-patch.js";
import type { KubernetesObject } from "../schema/object.js";
import { formatPath, type Path, type Problem } from "../schema/problem.js";
import { validateObject } from "../schema/validate.js";
import { toWire } from "../schema/wire.js";
import { editsBetween, type Edit } from "./json-patch.js";

const identity = ["apiVersion", "kind", "metadata.namespace", "metadata.uid"];

/**
 * What an `onMutate` handler's result does to the object. A result with an apiVersion and a kind is the whole
 * object, and any other is merged. Throws if it would leave the object worse than it came.
 */
export function editsOf(
  descriptor: Descriptor,
  object: KubernetesObject,
  old: KubernetesObject | undefined,
  result: unknown,
): Edit[] {
  const wire = toWire(result);
  if (!isRecord(wire)) throw new TypeError("it must return the changed object, a part of it, or nothing");
  const isWhole = wire.apiVersion !== undefined && wire.kind !== undefined;
  const changed = isWhole ? wire : applyMergePatch(object, wire);
  const edits = editsBetween(object, changed);
  if (edits.length === 0) return edits;

  const fixed = edits
    .map(({ path }) => formatPath(path))
    .find((path) => [...identity, "metadata"].includes(path));
  if (fixed) throw new TypeError(`its result replaces ${fixed}, which a mutation cannot do`);

  const atEdits = (value: unknown): Problem[] =>
    validateObject(descriptor, value, { old }).filter(({ path }) =>
      edits.some((edit) => overlap(edit.path, path)),
    );
  const problems = atEdits(changed);
  // What the client got wrong is for the API server to say. So are fields that are newer than the class.
  const inherited = new Set(problems.length > 0 ? atEdits(object).map(fingerprint) : []);
  const caused = problems.filter((problem) => !inherited.has(fingerprint(problem)));
  if (caused.length === 0) return edits;
  const list = caused.map(({ path, message }) => `${formatPath(path) || descriptor.kind}: ${message}`);
  throw new TypeError(`its result breaks the schema: ${list.join("; ")}`);
}

/** Whether one path lies within the other. */
function overlap(a: Path, b: Path): boolean {
  return a.every((step, depth) => depth >= b.length || step === b[depth]);
}

/** Leaves out list positions, which shift when an item is inserted. */
function fingerprint({ path, rule, message }: Problem): string {
  return JSON.stringify([path.filter((step) => typeof step === "string"), rule, message]);
}
