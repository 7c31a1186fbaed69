import { jsonEqual, valueAt } from "../base/json.js";
import { withDefaults } from "./defaults.js";
import { embeddedProblems } from "./metadata/embedded.js";
import { fieldSchema } from "./nodes.js";
import type { Problem } from "./problem.js";
import { type Change, isUntouched } from "./ratchet.js";
import type { Schema } from "./schema.js";
import type { StructureProblem } from "./structure/alternatives.js";
import { duplicateItems } from "./structure/duplicates.js";
import { structureProblems, under } from "./structure/structure.js";
import { unknownFields } from "./structure/unknown-fields.js";

type Fields = Readonly<Record<string, unknown>>;

/** What the schema, short of its CEL rules, has against a write to the object's own URL. Both objects are defaulted. */
export function mainWriteProblems(schema: Schema, value: Fields, old: Fields | undefined): Problem[] {
  return [
    ...unknownFields(schema, value, [], true),
    ...withoutExcused(structureProblems(schema, value), old && { schema, value, old }),
    // The root's own metadata is checked elsewhere, by stricter rules.
    ...embeddedProblems(schema, value, []).filter(({ path }) => !schema.embedded || path[0] !== "metadata"),
    ...newDuplicates(duplicateItems(schema, value, []), schema, old),
  ];
}

/** The same for a write of a defaulted status to `/status`. */
export function statusWriteProblems(schema: Schema, status: unknown, old: Fields | undefined): Problem[] {
  // A stored field that we do not know means that the cluster's CRD is newer than ours.
  const unknown = unknownFields(schema, { status }, []).filter(
    ({ path }) => !jsonEqual(valueAt({ status }, path), valueAt(old, path)),
  );
  const statusSchema = fieldSchema(schema, "status");
  if (!statusSchema || status === undefined) return unknown;

  const path = ["status"];
  const broken = structureProblems(statusSchema, status);
  const oldStatus = broken.length > 0 ? withDefaults(statusSchema, old?.status) : undefined;
  return [
    ...unknown,
    ...under(path, withoutExcused(broken, { schema: statusSchema, value: status, old: oldStatus })),
    // Here the server only decodes embedded resources; it does not validate them.
    ...embeddedProblems(statusSchema, status, path).filter(({ rule }) => rule !== "metadata"),
    ...newDuplicates(duplicateItems(statusSchema, status, path), schema, old),
  ];
}

/** Ratcheting: an update is not blamed for what was already wrong and stays as it was. */
function withoutExcused(problems: readonly StructureProblem[], change: Change | undefined): Problem[] {
  const isExcused = ({ path, stepsInAllOf = 0 }: StructureProblem): boolean =>
    change !== undefined && isUntouched(change, path.slice(0, path.length - stepsInAllOf));
  return problems
    .filter((problem) => !isExcused(problem))
    .map(({ path, rule, message }) => ({ path, rule, message }));
}

/** One duplicate anywhere in the stored object excuses all duplicates. */
function newDuplicates(duplicates: Problem[], schema: Schema, old: Fields | undefined): Problem[] {
  return duplicates.length > 0 && duplicateItems(schema, old, []).length > 0 ? [] : duplicates;
}
