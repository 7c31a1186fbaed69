import { isRecord } from "../base/json.js";
import { withDefaults } from "../schema/defaults.js";
import { parseRequestUri } from "../schema/formats/url.js";
import { fromOpenApi } from "../schema/from-openapi.js";
import { dnsSubdomain, letterFirstDnsLabel } from "../schema/metadata/names.js";
import { objectMetaProblems } from "../schema/metadata/object-meta.js";
import type { Path, Problem } from "../schema/problem.js";
import type { Schema } from "../schema/schema.js";
import { under } from "../schema/structure/structure.js";
import { requestBytes } from "./cel/declared.js";
import { conversionProblems } from "./install/conversion.js";
import { defaultProblems } from "./install/defaults.js";
import { envelope, type Envelope, type Names, type Version } from "./install/envelope.js";
import { schemaAtFieldPath } from "./install/field-path.js";
import { isPlainMetadata, keywordProblems } from "./install/plain.js";
import { celProblems } from "./install/rules.js";
import { structuralProblems } from "./install/schema.js";

const approval = "api-approved.kubernetes.io";
const scalePaths = {
  specReplicasPath: ["spec"],
  statusReplicasPath: ["status"],
  labelSelectorPath: ["spec", "status"],
};

const problem = (path: Path, message: string): Problem => ({ path, rule: "crd", message });

/**
 * Why an API server would refuse to create a CRD; empty if it would not. Paths are within the CRD. Where versions
 * of Kubernetes differ, it follows the newest. Fields that the server would only drop are not reported.
 */
export function installProblems(crd: unknown): Problem[] {
  // This drops the nulls, as the server does.
  const decoded = withDefaults(envelope, crd);
  const malformed = [
    ...keywordProblems(envelope, decoded),
    ...under(["metadata"], metadataProblems(isRecord(crd) ? crd.metadata : undefined)),
  ];
  return malformed.length > 0 ? malformed : [...contentProblems(decoded as Envelope)];
}

function metadataProblems(metadata: unknown): Problem[] {
  if (isPlainMetadata(metadata)) return [];
  return objectMetaProblems(metadata, { name: dnsSubdomain, namespaced: false }).filter(
    ({ rule, path }) => rule !== "unknown" && !(rule === "metadata" && path[0] === "name"),
  );
}

function* contentProblems(crd: Envelope): Iterable<Problem> {
  const { versions, conversion, preserveUnknownFields } = crd.spec;
  yield* identityProblems(crd);
  yield* under(["spec", "names"], [...nameProblems(crd.spec.names)]);
  if (Buffer.byteLength(JSON.stringify(crd)) > requestBytes) {
    yield problem(
      ["spec", "versions"],
      "is larger than the 3 MiB that a request may have; drop descriptions or old versions",
    );
  }
  if (preserveUnknownFields) {
    yield problem(
      ["spec", "preserveUnknownFields"],
      "must be false; set x-kubernetes-preserve-unknown-fields in the schema",
    );
  }
  if (conversion) yield* under(["spec", "conversion"], [...conversionProblems(conversion)]);
  if (versions.filter(({ storage }) => storage).length !== 1) {
    yield problem(["spec", "versions"], "must have exactly one with storage: true");
  }
  for (const [index, version] of versions.entries()) {
    const path = ["spec", "versions", index];
    if (versions.findIndex(({ name }) => name === version.name) < index) {
      yield problem([...path, "name"], `repeats ${version.name}; list each version once`);
    }
    yield* under(path, [...versionProblems(version), ...schemaProblems(version)]);
  }
}

function* identityProblems({ metadata, spec: { group, names } }: Envelope): Iterable<Problem> {
  const name = `${names.plural}.${group}`;
  if (!dnsSubdomain.test(group) || !group.includes(".")) {
    yield problem(["spec", "group"], "must be a lower-case domain such as example.com");
  } else if (name.length > 253) {
    yield problem(["spec", "group"], "must have at most 253 characters together with the plural; shorten it");
  }
  if (metadata?.name !== name)
    yield problem(["metadata", "name"], `must be ${name}, the plural and the group`);

  const note = metadata?.annotations?.[approval] ?? "";
  if (
    /(^|\.)(k8s|kubernetes)\.io$/.test(group) &&
    !note.startsWith("unapproved") &&
    !parseRequestUri(note)?.host
  ) {
    const fix = 'use a domain of your own, or set it to the URL of the approval or to "unapproved"';
    yield problem(
      ["metadata", "annotations", approval],
      `is needed in a group of the Kubernetes project; ${fix}`,
    );
  }
}

function* nameProblems({
  kind,
  plural,
  singular,
  listKind,
  shortNames = [],
  categories = [],
}: Names): Iterable<Problem> {
  const lowerCase: (readonly [Path, string])[] = [
    [["plural"], plural],
    ...(singular ? [[["singular"], singular] as const] : []),
    ...shortNames.map((name, i) => [["shortNames", i], name] as const),
    ...categories.map((name, i) => [["categories", i], name] as const),
  ];
  for (const [path, name] of lowerCase) {
    if (!letterFirstDnsLabel.test(name)) yield problem(path, `must be ${letterFirstDnsLabel.expected}`);
  }
  const isKind = (name: string): boolean => letterFirstDnsLabel.test(name.toLowerCase());
  if (!isKind(kind) || (!listKind && !isKind(`${kind}List`))) {
    yield problem(["kind"], "must be a name such as Widget, of at most 59 letters and digits");
  }
  if (listKind && (!isKind(listKind) || listKind === kind)) {
    yield problem(["listKind"], "must be a name such as WidgetList, and differ from the kind");
  }
}

function* versionProblems(version: Version): Iterable<Problem> {
  const { name, deprecated, deprecationWarning: warning, additionalPrinterColumns = [] } = version;
  if (!letterFirstDnsLabel.test(name)) yield problem(["name"], "must be a lower-case name such as v1");
  if (warning !== undefined && !deprecated)
    yield problem(["deprecationWarning"], "needs deprecated: true; set that, or remove it");
  if (warning && (Buffer.byteLength(warning) > 256 || /(?! )[\p{C}\p{Z}]/u.test(warning))) {
    yield problem(["deprecationWarning"], "must be one line of at most 256 bytes");
  }
  for (const [index, { jsonPath }] of additionalPrinterColumns.entries()) {
    if (!jsonPath.startsWith("."))
      yield problem(
        ["additionalPrinterColumns", index, "jsonPath"],
        "must start with a dot, as in .spec.size",
      );
  }
  const scale = version.subresources?.scale;
  for (const [field, parents] of scale ? Object.entries(scalePaths) : []) {
    const path = scale?.[field];
    if (field === "labelSelectorPath" && !path) continue;
    if (!parents.some((parent) => path?.startsWith(`.${parent}.`))) {
      yield problem(
        ["subresources", "scale", field],
        `must be a path that starts with .${parents.join(". or .")}.`,
      );
    }
  }
}

/** Each stage relies on those before it. */
function* schemaProblems({
  schema: { openAPIV3Schema },
  subresources,
  selectableFields = [],
}: Version): Iterable<Problem> {
  const path = ["schema", "openAPIV3Schema"];
  const structural = structuralProblems(openAPIV3Schema, subresources?.status !== undefined);
  if (structural.length > 0) {
    yield* under(path, structural);
    return;
  }
  const schema = fromOpenApi(openAPIV3Schema);
  yield* selectableProblems(
    selectableFields.map(({ jsonPath }) => jsonPath),
    schema,
  );
  const rules = [...celProblems(schema)];
  yield* under(path, rules.length > 0 ? rules : [...defaultProblems(schema)]);
}

function* selectableProblems(paths: readonly string[], schema: Schema): Iterable<Problem> {
  if (paths.length > 8) yield problem(["selectableFields"], "may have at most 8 fields");
  for (const [index, path] of paths.entries()) {
    const at = ["selectableFields", index, "jsonPath"];
    const type = /^\.metadata(\.|$)|\[/.test(path) ? undefined : schemaAtFieldPath(schema, path)?.type;
    if (paths.indexOf(path) < index) yield problem(at, "is repeated; name each field once");
    else if (type !== "string" && type !== "integer" && type !== "boolean") {
      yield problem(
        at,
        "must lead to a string, an integer or a boolean outside metadata and lists, as in .spec.size",
      );
    }
  }
}
