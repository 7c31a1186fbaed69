import { isList, isRecord, valueAt } from "../../base/json.js";
import { builtInNameRule } from "../built-in.js";
import type { Descriptor } from "../kind.js";
import type { Problem } from "../problem.js";
import { under } from "../structure/structure.js";
import { dnsSubdomain, pathSegment } from "./names.js";
import { metadataProblem, objectMetaProblems } from "./object-meta.js";

type Fields = Readonly<Record<string, unknown>>;

/** Problems with the `apiVersion`, `kind` and `metadata` of the object itself. */
export function identityProblems(descriptor: Descriptor, object: Fields, old: Fields | undefined): Problem[] {
  const wrongType = (["apiVersion", "kind"] as const)
    .filter((field) => object[field] !== descriptor[field])
    .map((field) => metadataProblem([field], `must be ${JSON.stringify(descriptor[field])}`));
  const nameOnCreate = descriptor.builtIn ? builtInNameRule(descriptor) : dnsSubdomain;
  const rules = { name: old ? pathSegment : nameOnCreate, namespaced: descriptor.namespaced };
  const metadata = isRecord(object.metadata) ? object.metadata : {};
  const problems = [
    ...objectMetaProblems(object.metadata, rules),
    ...(old ? updateProblems(metadata, old) : createProblems(descriptor, metadata)),
  ];
  return [...wrongType, ...under(["metadata"], problems)];
}

function createProblems({ builtIn, kind }: Descriptor, metadata: Fields): Problem[] {
  // A TokenReview and its like are questions, which are never stored. The server names a LimitRange itself.
  const needsNone = builtIn && (kind.endsWith("Review") || kind === "LimitRange");
  return metadata.name || metadata.generateName || needsNone
    ? []
    : [metadataProblem(["name"], "is required: set it, or generateName")];
}

function* updateProblems(metadata: Fields, old: Fields): Iterable<Problem> {
  const before = isRecord(old.metadata) ? old.metadata : {};
  for (const field of ["name", "namespace", "uid"]) {
    const changed = metadata[field] ? metadata[field] !== before[field] : field === "name";
    if (before[field] && changed)
      yield metadataProblem([field], "cannot be changed: create a new object instead");
  }
  if (before.deletionTimestamp && isList(metadata.finalizers)) {
    const held = isList(before.finalizers) ? before.finalizers : [];
    if (metadata.finalizers.some((finalizer) => !held.includes(finalizer))) {
      yield metadataProblem(["finalizers"], "cannot gain entries once the object is being deleted");
    }
  }
}

/** The server names the object before it validates, so rules about the name see one of this form. */
export function withGeneratedName(object: Fields): Fields {
  const prefix = valueAt(object, ["metadata", "generateName"]);
  if (typeof prefix !== "string" || valueAt(object, ["metadata", "name"])) return object;
  return { ...object, metadata: { ...(object.metadata as Fields), name: `${prefix.slice(0, 58)}bcdfg` } };
}
