import { InputError, type Notify } from "../base/input-error.js";
import { isList, isRecord, valueAt } from "../base/json.js";
import { fromOpenApi } from "../schema/from-openapi.js";
import type { Descriptor } from "../schema/kind.js";
import { formatPath, type Path, type Problem } from "../schema/problem.js";
import { unknownField } from "../schema/structure/unknown-fields.js";
import type { Document } from "./documents.js";
import { checkSchema, type SchemaReport } from "./structural.js";

/** A CustomResourceDefinition that has been checked. */
export interface Crd {
  /** `<plural>.<group>` */
  readonly name: string;
  readonly group: string;
  readonly kind: string;
  readonly plural: string;
  /** The singular and the short names. */
  readonly aliases: readonly string[];
  readonly namespaced: boolean;
  readonly versions: readonly CrdVersion[];
  /** What the API server would drop from the CRD itself, such as a misspelt keyword. */
  readonly unknownFields: readonly Problem[];
  readonly document: Document;
}

export interface CrdVersion {
  readonly name: string;
  readonly served: boolean;
  /** New objects are stored in it. */
  readonly storage: boolean;
  /** It is the storage version, or `status.storedVersions` says that it has been. */
  readonly stored: boolean;
  readonly definition: KindDefinition;
  readonly document: Document;
  /** Where the version's entry is in `document`. */
  readonly path: Path;
  /** Where its `openAPIV3Schema` is. */
  readonly schemaPath: Path;
}

/** One version of one kind, as read from a CRD or from a cluster. Its schema still has descriptions. */
export interface KindDefinition extends Descriptor {
  /** Set if the version is deprecated: the CRD's warning, or "" if it gives none. */
  readonly deprecated?: string;
  /** Set if the CRD carries the mark that lets its tagged unions be typed as such. */
  readonly taggedUnions?: true;
}

export interface ReadOptions {
  readonly notify?: Notify | undefined;
  /**
   * The CRD goes to an API server, which has the last word on its versions. Generating needs more of them than
   * the server does, such as an explicit `served`, and no `properties` on a string.
   */
  readonly forServer?: boolean;
}

/**
 * A CRD with this annotation spells its tagged unions as `tagged-union.ts` does, and gets discriminated unions as
 * types. The value is the version of that spelling.
 */
export const taggedUnionsMark = { key: "crdkit/tagged-unions", value: "v1" } as const;

const current = "apiextensions.k8s.io/v1";
const crdKind = "CustomResourceDefinition";

/** The API server's rules for names. They also keep a name from being a path or code. */
const label = /^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/;
export const kindName = new RegExp(label, "i");
const domain = /^(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)+$/;

const knownFields = {
  spec: ["group", "names", "scope", "versions", "conversion", "preserveUnknownFields"],
  names: ["kind", "listKind", "plural", "singular", "shortNames", "categories"],
  version: [
    "name",
    "served",
    "storage",
    "deprecated",
    "deprecationWarning",
    "schema",
    "subresources",
    "additionalPrinterColumns",
    "selectableFields",
  ],
  subresources: ["status", "scale"],
};

/** One whose `kind` is wrong counts too, so that it is refused and not passed over. */
export function isCrd({ value }: Document): boolean {
  if (!isRecord(value)) return false;
  if (value.kind !== crdKind) return value.apiVersion === current && isRecord(value.spec);
  // Another group may have a kind of the same name.
  return typeof value.apiVersion !== "string" || !/^(?!apiextensions)[^/]+\//.test(value.apiVersion);
}

/** What a kustomize patch or a placeholder lacks of a whole CRD. */
export function missingPart({ value }: Document): string | undefined {
  const spec = valueAt(value, ["spec"]);
  if (!isRecord(spec)) return "spec";
  if (!spec.names) return "spec.names";
  if (valueAt(value, ["apiVersion"]) !== current) return undefined;
  if (!spec.versions) return "spec.versions";
  const hasSchema = (version: unknown): boolean =>
    Object.values(valueAt(version, ["schema"]) ?? {}).some(Boolean);
  return isList(spec.versions) && !spec.versions.some(hasSchema) ? "schema in spec.versions" : undefined;
}

/** Where a node such as `ports`, `[]`, `name` is written under `openAPIV3Schema`. */
export function pathInOpenApi(steps: readonly string[]): Path {
  return steps.flatMap((step) => {
    if (step === "[]") return ["items"];
    return step === "*" ? ["additionalProperties"] : ["properties", step];
  });
}

export function readCrd(document: Document, { notify, forServer = false }: ReadOptions = {}): Crd {
  const fields = new Fields(document, notify);
  const apiVersion = fields.at(["apiVersion"]);
  if (apiVersion === `${current}beta1`) {
    const fix = `use a release that has ${current}, or read the installed CRD with --from-cluster`;
    fields.fail(["apiVersion"], `is ${current}beta1, which Kubernetes 1.22 removed; ${fix}`);
  }
  if (apiVersion !== current) fields.fail(["apiVersion"], `must be ${current}`);
  if (fields.at(["kind"]) !== crdKind) fields.fail(["kind"], `must be ${crdKind}`);

  const group = fields.text(["spec", "group"], domain, "a lower-case domain such as example.com");
  const kind = fields.text(["spec", "names", "kind"], kindName, "a name such as Widget");
  const plural = fields.text(["spec", "names", "plural"], label, "a lower-case name such as widgets");
  const scope = fields.text(["spec", "scope"], /^(Namespaced|Cluster)$/, "Namespaced or Cluster");
  const identity = { group, kind, plural, namespaced: scope === "Namespaced" };
  fields.expectOnly(["spec"], knownFields.spec);
  fields.expectOnly(["spec", "names"], knownFields.names);

  const versions = fields
    .list(["spec", "versions"])
    .map((_, i) => readVersion(fields, identity, i, forServer));
  const repeated = versions.find(({ name }, i) => versions.findIndex((other) => other.name === name) < i);
  if (repeated) fields.fail([...repeated.path, "name"], `repeats ${repeated.name}; list each version once`);

  const singular = fields.at(["spec", "names", "singular"]) ?? kind.toLowerCase();
  const aliases = [singular, ...fields.list(["spec", "names", "shortNames"])].map(String);
  const { unknownFields } = fields;
  return { name: `${plural}.${group}`, ...identity, aliases, versions, unknownFields, document };
}

function readVersion(
  fields: Fields,
  { group, ...identity }: Pick<Crd, "group" | "kind" | "plural" | "namespaced">,
  index: number,
  forServer: boolean,
): CrdVersion {
  const path = ["spec", "versions", index];
  const name = fields.text([...path, "name"], label, "a lower-case name such as v1");
  const schemaPath = [...path, "schema", "openAPIV3Schema"];
  const schema = fields.at(schemaPath);
  if (!isRecord(schema)) fields.fail(schemaPath, "is missing; every version needs a schema");
  if (!forServer) checkSchema(schema, schemaPath, fields);

  // Tools write `served` after the schema, so this also catches most files that were cut short.
  const served = fields.at([...path, "served"]) ?? (forServer ? false : undefined);
  if (typeof served !== "boolean") fields.fail([...path, "served"], "must be true or false");
  fields.expectOnly(path, knownFields.version);
  fields.expectOnly([...path, "subresources"], knownFields.subresources);
  const statusPath = [...path, "subresources", "status"];
  if (fields.at(statusPath) === null)
    fields.warn(statusPath, "is empty, which leaves it off; write `status: {}`");
  const warning = fields.at([...path, "deprecationWarning"]);
  const deprecated = typeof warning === "string" ? warning : "";
  const replicaPaths = ["specReplicasPath", "statusReplicasPath"]
    .map((key) => fields.at([...path, "subresources", "scale", key]))
    .filter((text) => typeof text === "string");

  const definition: KindDefinition = {
    apiVersion: `${group}/${name}`,
    ...identity,
    statusSubresource: isRecord(fields.at(statusPath)),
    ...(replicaPaths.length > 0 && { replicaPaths }),
    ...(fields.at([...path, "deprecated"]) === true && { deprecated }),
    ...(fields.at(["metadata", "annotations", taggedUnionsMark.key]) === taggedUnionsMark.value && {
      taggedUnions: true,
    }),
    schema: fromOpenApi(schema),
  };
  const storage = fields.at([...path, "storage"]) === true;
  const stored = storage || fields.list(["status", "storedVersions"]).includes(name);
  return { name, served, storage, stored, definition, document: fields.document, path, schemaPath };
}

/** Reads the fields of a document, and blames the right line for a bad one. */
class Fields implements SchemaReport {
  readonly unknownFields: Problem[] = [];

  constructor(
    readonly document: Document,
    private readonly notify: Notify | undefined,
  ) {}

  at(path: Path): unknown {
    return valueAt(this.document.value, path);
  }

  text(path: Path, pattern: RegExp, expected: string): string {
    const value = this.at(path);
    if (typeof value === "string" && pattern.test(value)) return value;
    if (typeof value === "string" && value.includes("{{")) {
      this.fail(path, "is a Helm template; pipe `helm template CHART` into `--crd -`");
    }
    this.fail(path, value === undefined ? `is missing; add ${expected}` : `must be ${expected}`);
  }

  list(path: Path): readonly unknown[] {
    const value = this.at(path) ?? [];
    return isList(value) ? value : this.fail(path, "must be a list");
  }

  expectOnly(path: Path, known: readonly string[]): void {
    const value = this.at(path);
    for (const key of isRecord(value) ? Object.keys(value) : []) {
      if (!known.includes(key)) this.unknown([...path, key], known);
    }
  }

  unknown(path: Path, known: Iterable<string>): void {
    this.unknownFields.push(unknownField(path, known));
  }

  fail(path: Path, message: string): never {
    throw new InputError(this.document.placeOf(path), `${formatPath(path)} ${message}`);
  }

  unclear(path: Path, message: string): never {
    this.fail(path, message);
  }

  warn(path: Path, message: string): void {
    this.notify?.(this.document.placeOf(path), `${formatPath(path)} ${message}`);
  }
}
