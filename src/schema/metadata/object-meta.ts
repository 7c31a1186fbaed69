import { withDefaults } from "../defaults.js";
import type { ObjectMeta } from "../object.js";
import type { Path, Problem } from "../problem.js";
import type { Schema } from "../schema.js";
import { structureProblems, under } from "../structure/structure.js";
import { unknownFields } from "../structure/unknown-fields.js";
import { asPrefix, dnsLabel, labelValue, type NameRule, qualifiedName } from "./names.js";

const text: Schema = { type: "string" };
const integer: Schema = { type: "integer" };
const flag: Schema = { type: "boolean" };
const time: Schema = { type: "string", format: "go:date-time" };
/** Go reads a null as the empty string. */
const textOrEmpty: Schema = { type: "string", default: "" };
const textMap: Schema = { type: "object", additionalProperties: textOrEmpty };
const listOf = (properties: Record<string, Schema>): Schema => ({
  type: "array",
  items: { type: "object", default: {}, properties },
});

export const objectMeta: Schema = {
  type: "object",
  properties: {
    name: text,
    generateName: text,
    namespace: text,
    selfLink: text,
    uid: text,
    resourceVersion: text,
    generation: integer,
    creationTimestamp: time,
    deletionTimestamp: time,
    deletionGracePeriodSeconds: integer,
    labels: textMap,
    annotations: textMap,
    finalizers: { type: "array", items: textOrEmpty },
    ownerReferences: listOf({
      apiVersion: text,
      kind: text,
      name: text,
      uid: text,
      controller: flag,
      blockOwnerDeletion: flag,
    }),
    managedFields: listOf({
      manager: text,
      operation: text,
      apiVersion: text,
      time,
      fieldsType: text,
      fieldsV1: { preserveUnknown: true },
      subresource: text,
    }),
  },
};

const annotationBytes = 256 * 1024;

export interface MetadataRules {
  readonly name: NameRule;
  /** False for a cluster-scoped kind, whose namespace the server discards. */
  readonly namespaced: boolean;
}

export function metadataProblem(path: Path, message: string): Problem {
  return { path, rule: "metadata", message };
}

/** What is wrong with any object's metadata. Paths start inside it. */
export function objectMetaProblems(value: unknown, rules: MetadataRules): Problem[] {
  const metadata = withDefaults(objectMeta, value ?? {});
  const malformed = structureProblems(objectMeta, metadata);
  const rest = malformed.length > 0 ? malformed : contentProblems(metadata, rules);
  return [...unknownFields(objectMeta, metadata, []), ...rest];
}

function* contentProblems(metadata: ObjectMeta, rules: MetadataRules): Iterable<Problem> {
  const { name, generateName, namespace, labels = {}, annotations = {}, finalizers = [] } = metadata;
  if (name) yield* broken(rules.name, name, ["name"]);
  if (generateName) yield* broken(asPrefix(rules.name), generateName, ["generateName"]);
  if (namespace && rules.namespaced) yield* broken(dnsLabel, namespace, ["namespace"]);

  for (const [key, value] of Object.entries(labels)) {
    if (value === undefined) continue;
    yield* broken(qualifiedName, key, ["labels", key], "the key ");
    yield* broken(labelValue, value, ["labels", key]);
  }

  let bytes = 0;
  for (const [key, value] of Object.entries(annotations)) {
    if (value === undefined) continue;
    yield* broken(qualifiedName, key.toLowerCase(), ["annotations", key], "the key ");
    bytes += Buffer.byteLength(key) + Buffer.byteLength(value);
  }
  if (bytes > annotationBytes) {
    yield metadataProblem(
      ["annotations"],
      `must have at most ${annotationBytes} bytes in all keys and values together`,
    );
  }

  for (const [position, finalizer] of finalizers.entries())
    yield* broken(qualifiedName, finalizer, ["finalizers", position]);
  if (finalizers.includes("orphan") && finalizers.includes("foregroundDeletion")) {
    yield metadataProblem(["finalizers"], 'may have only one of "orphan" and "foregroundDeletion"');
  }
  yield* under(["ownerReferences"], [...ownerProblems(metadata)]);
}

function* broken(rule: NameRule, name: string, path: Path, subject = ""): Iterable<Problem> {
  if (!rule.test(name)) yield metadataProblem(path, `${subject}must be ${rule.expected}`);
}

function* ownerProblems({ ownerReferences: owners = [] }: ObjectMeta): Iterable<Problem> {
  for (const [position, owner] of owners.entries()) {
    for (const field of ["apiVersion", "kind", "name", "uid"] as const) {
      if (!owner[field]) yield metadataProblem([position, field], "is required: copy it from the owner");
    }
    if (owner.apiVersion && !/^([^/]*\/)?[^/]+$/.test(owner.apiVersion)) {
      yield metadataProblem([position, "apiVersion"], "must be a version, or group/version");
    }
    if (owner.apiVersion === "v1" && owner.kind === "Event")
      yield metadataProblem([position], "must not be an Event");
  }
  // The server drops exact repeats before it counts.
  const controllers = new Set(
    owners.filter((owner) => owner.controller).map((owner) => JSON.stringify(owner)),
  );
  if (controllers.size > 1) yield metadataProblem([], "may have only one owner with controller: true");
}
