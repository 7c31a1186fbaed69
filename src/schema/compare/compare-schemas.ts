import { own } from "../../base/json.js";
import { valuesSchema } from "../nodes.js";
import type { Schema } from "../schema.js";
import { breaks, type NodeChange, mayBreak, type SchemaChange } from "./change.js";
import { limitChanges } from "./limits.js";
import { branchesOf, combinatorChanges, combinators, ruleChanges } from "./logic.js";
import { kindsOf, typeChanges } from "./types.js";
import { defaultChanges, enumChanges, mergeChanges, nullableChanges } from "./values.js";

interface Place {
  readonly path: string[];
  /** The nodes of the new schema above this one. Their constraints may look at it too. */
  readonly ancestors: readonly Schema[];
  readonly wasRequired?: boolean;
}

const anything: Schema = { preserveUnknown: true, nullable: true };
/** What `additionalProperties: true` holds: any value, but with the fields of objects pruned. */
const anythingPruned: Schema = { nullable: true };
/** Every resource has these, whether or not its schema says so. */
const resourceFields: Readonly<Record<string, Schema>> = {
  apiVersion: { type: "string" },
  kind: { type: "string" },
  metadata: { type: "object" },
};
/** A CRD lists these only to constrain them. They are never pruned. */
const nameFields: Readonly<Record<string, Schema>> = {
  name: { type: "string" },
  generateName: { type: "string" },
};

/**
 * How going from one schema of a whole object to another can break clients. Compatible changes give nothing.
 * If no change names `writers`, every value that was valid is still valid.
 */
export function compareSchemas(before: Schema, after: Schema): SchemaChange[] {
  return [...compareNodes(before, after, { path: [], ancestors: [] })];
}

function* at({ path }: Place, changes: Iterable<NodeChange>): Iterable<SchemaChange> {
  for (const change of changes) yield { path, ...change };
}

function below({ path, ancestors }: Place, parent: Schema, step: string): Place {
  return { path: [...path, step], ancestors: [...ancestors, parent] };
}

function* compareNodes(before: Schema, after: Schema, place: Place): Iterable<SchemaChange> {
  if (before === after) return;
  const sharedKinds = kindsOf(before).filter((kind) => kindsOf(after).includes(kind));
  yield* at(place, typeChanges(before, after));
  if (sharedKinds.length === 0) return;

  yield* at(place, [
    ...nullableChanges(before, after),
    ...keptNullChanges(before, after, place),
    ...defaultChanges(before, after, place.wasRequired ?? false),
    ...enumChanges(before, after),
    ...limitChanges(before, after),
    ...mergeChanges(before, after),
    ...combinatorChanges(before, after),
    ...ruleChanges(before, after),
  ]);
  if (!sharedKinds.includes("object") && !sharedKinds.includes("array")) return;

  yield* at(place, pruningChanges(before, after));
  if (sharedKinds.includes("object")) yield* compareFields(before, after, place);
  if (sharedKinds.includes("array") && (before.items || after.items))
    yield* compareNodes(itemsOf(before), itemsOf(after), below(place, after, "[]"));
}

function* pruningChanges(before: Schema, after: Schema): Iterable<NodeChange> {
  const keepsOtherKeys = after.preserveUnknown || after.additionalProperties;
  if (before.preserveUnknown && !after.preserveUnknown) {
    yield breaks(
      ["readers", "writers"],
      "preserveUnknown",
      "no longer preserves unknown fields: they will be pruned",
    );
  } else if (before.additionalProperties && !keepsOtherKeys) {
    yield breaks(
      ["readers", "writers"],
      "additionalProperties",
      "is no longer a map: its entries will be pruned",
    );
  }
  if (!before.embedded && after.embedded) {
    yield breaks(
      ["writers"],
      "embedded",
      "is now an embedded resource, which needs an apiVersion and a kind",
    );
  } else if (before.embedded && !after.embedded) {
    yield breaks(
      after.preserveUnknown ? ["readers"] : ["readers", "writers"],
      "embedded",
      "is no longer an embedded resource",
    );
  }
}

function itemsOf(schema: Schema): Schema {
  return schema.items ?? (schema.preserveUnknown ? anything : anythingPruned);
}

/** The schema of the keys that are not named in `properties`; undefined if they are pruned. */
function otherKeys(schema: Schema): Schema | undefined {
  if (schema.additionalProperties) return valuesSchema(schema) ?? anythingPruned;
  return schema.preserveUnknown && schema.additionalProperties !== false ? anything : undefined;
}

function* compareFields(before: Schema, after: Schema, place: Place): Iterable<SchemaChange> {
  const fieldsOf = (schema: Schema): Readonly<Record<string, Schema>> => ({
    ...(place.path.length === 0 || (before.embedded && after.embedded) ? resourceFields : {}),
    ...(place.path.join() === "metadata" ? nameFields : {}),
    ...schema.properties,
  });
  const [oldFields, fields] = [fieldsOf(before), fieldsOf(after)];
  const [oldOthers, others] = [otherKeys(before), otherKeys(after)];

  for (const name of new Set([
    ...Object.keys(oldFields),
    ...Object.keys(fields),
    ...(after.required ?? []),
  ])) {
    const [old, field] = [own(oldFields, name), own(fields, name)];
    const here = { ...below(place, after, name), wasRequired: before.required?.includes(name) ?? false };
    const isRequired = after.required?.includes(name) ?? false;
    const isAlwaysSet = own(resourceFields, name) && place.path.length === 0;
    if (isRequired && !here.wasRequired && field?.default === undefined && !isAlwaysSet) {
      yield* at(here, [breaks(["writers"], "required", old ? "is now required" : "is new and required")]);
    } else if (here.wasRequired && !isRequired && field && field.default === undefined && !isAlwaysSet) {
      yield* at(here, [breaks(["readers"], "required", "is no longer required, so it may be absent")]);
    }

    if (old && field) yield* compareNodes(old, field, here);
    else if (old && others) yield* compareNodes(old, others, here);
    else if (old)
      yield* at(here, [breaks(["readers", "writers"], "removed", "was removed: it will be pruned")]);
    else if (field) yield* addedField(oldOthers, field, here);
  }

  if (oldOthers && others) yield* compareNodes(oldOthers, others, below(place, after, "*"));
}

function* addedField(formerly: Schema | undefined, field: Schema, place: Place): Iterable<SchemaChange> {
  if (formerly === anything || (!formerly && place.ancestors.some(keepsUnknownInItems))) {
    yield* at(place, [
      mayBreak(["writers"], "added", "was free-form and now has a schema: check values that use the name"),
    ]);
  } else if (formerly) {
    yield* compareNodes(formerly, field, place);
  } else if (field.default !== undefined && isWatched(place)) {
    yield* at(place, [
      mayBreak(["writers"], "added", "is new and has a default, which a constraint around it may refuse"),
    ]);
  }
}

const keepsUnknownInItems = (schema: Schema): boolean =>
  schema.type === "array" && schema.preserveUnknown === true;

/** A null that used to be dropped now stays in the object, where other constraints can see it. */
function* keptNullChanges(before: Schema, after: Schema, place: Place): Iterable<NodeChange> {
  if (
    !before.nullable &&
    after.nullable &&
    (isWatched(place) || place.ancestors.some(({ rules }) => rules?.length))
  ) {
    yield mayBreak(
      ["writers"],
      "nullable",
      "keeps a null that was dropped before, which a constraint around it may refuse",
    );
  }
}

/** Whether a constraint further up could notice that this field is now present. */
function isWatched({ path, ancestors }: Place): boolean {
  const name = path.at(-1);
  const notices = (branch: string): boolean =>
    name === "*" ||
    name === "[]" ||
    branch.includes(JSON.stringify(name)) ||
    /"(m..Properties|enum)"/.test(branch);
  const looksInside = (schema: Schema): boolean =>
    Boolean(schema.enum?.length) || combinators.some((keyword) => branchesOf(schema, keyword).some(notices));
  return ancestors.at(-1)?.maxProperties !== undefined || ancestors.some(looksInside);
}
