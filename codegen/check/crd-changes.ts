import type { Place } from "../../src/base/input-error.js";
import { isList, jsonEqual, valueAt } from "../../src/base/json.js";
import { pathInOpenApi, type Crd, type CrdVersion } from "../../src/crd/crd.js";
import { compareSchemas } from "../../src/schema/compare/index.js";
import { formatSchemaPath, type Path } from "../../src/schema/problem.js";
import { finding, type Finding } from "./findings.js";

type Breaks = NonNullable<Finding["breaks"]>;

/** A difference between two CRDs that breaks some clients, or may. */
export interface CrdChange {
  /** The CRD as it was. */
  readonly crd: Crd;
  readonly version?: string;
  readonly place: Place;
  /** Into the schema. Absent if the change is outside it. */
  readonly path?: readonly string[];
  readonly rule: string;
  readonly breaks: Breaks;
  readonly certain: boolean;
  readonly message: string;
}

const everyone: Breaks = ["readers", "writers"];

export function compareCrds(before: readonly Crd[], after: readonly Crd[]): CrdChange[] {
  return before.flatMap((crd) => {
    const next = successorOf(crd, after);
    if (next)
      return [
        ...definitionChanges(crd, next),
        ...crd.versions.flatMap((version) => versionChanges(crd, version, next)),
        ...storageChanges(crd, next),
      ];
    const message = "the CRD was removed, and deleting it deletes all its objects";
    return [{ crd, place: crd.document.placeOf(), rule: "crd", breaks: everyone, certain: true, message }];
  });
}

export function successorOf(crd: Crd, after: readonly Crd[]): Crd | undefined {
  const sameGroup = after.filter(({ group }) => group === crd.group);
  return (
    sameGroup.find(({ plural }) => plural === crd.plural) ?? sameGroup.find(({ kind }) => kind === crd.kind)
  );
}

export function changeFinding(change: CrdChange, isError = change.certain): Finding {
  const { crd, version, place, path = [], rule, breaks, message } = change;
  const details = { kind: crd.kind, name: crd.name, path: formatSchemaPath(path), message, rule, breaks };
  return finding(
    isError ? "error" : "warning",
    place,
    version === undefined ? details : { ...details, version },
  );
}

function* definitionChanges(crd: Crd, next: Crd): Iterable<CrdChange> {
  const change = (rule: string, at: Path, message: string, certain = true): CrdChange => {
    return { crd, place: next.document.placeOf(["spec", ...at]), rule, breaks: everyone, certain, message };
  };
  if (crd.namespaced !== next.namespaced) {
    yield change("scope", ["scope"], `the scope changed to ${next.namespaced ? "Namespaced" : "Cluster"}`);
  }
  for (const name of ["kind", "plural"] as const) {
    if (crd[name] === next[name]) continue;
    yield change("names", ["names", name], `the ${name} changed from ${crd[name]} to ${next[name]}`);
  }
  const listKind = ({ document, kind }: Crd): unknown =>
    valueAt(document.value, ["spec", "names", "listKind"]) ?? `${kind}List`;
  if (crd.kind === next.kind && listKind(crd) !== listKind(next)) {
    yield { ...change("names", ["names", "listKind"], "the listKind changed"), breaks: ["readers"] };
  }
  const shorthands = ({ aliases, document }: Crd): unknown[] => [
    ...aliases,
    ...listAt(document.value, ["spec", "names", "categories"]),
  ];
  const lost = shorthands(crd).filter((name) => !shorthands(next).includes(name));
  if (lost.length > 0 && crd.kind === next.kind) {
    yield change("names", ["names"], `kubectl will no longer know it as ${lost.join(" or ")}`, false);
  }
  if (conversionOf(crd) !== conversionOf(next)) {
    const message = `conversion changed from ${conversionOf(crd)} to ${conversionOf(next)}, which cannot be judged here`;
    yield change("conversion", ["conversion"], message, false);
  }
  const keepsUnknown = ({ document }: Crd): boolean =>
    valueAt(document.value, ["spec", "preserveUnknownFields"]) === true;
  if (keepsUnknown(crd) && !keepsUnknown(next)) {
    yield change(
      "preserveUnknown",
      ["preserveUnknownFields"],
      "fields that are not in the schema are now dropped",
    );
  }
}

function versionChanges(crd: Crd, before: CrdVersion, next: Crd): CrdChange[] {
  const after = next.versions.find(({ name }) => name === before.name);
  const changes: CrdChange[] = [];
  const add = (rule: string, at: Path, breaks: Breaks, message: string, certain = true): void => {
    const place = after
      ? after.document.placeOf([...after.path, ...at])
      : next.document.placeOf(["spec", "versions"]);
    changes.push({ crd, version: before.name, place, rule, breaks, certain, message });
  };

  if (!after && before.stored) {
    add(
      "storedVersion",
      [],
      everyone,
      "the version was removed, but objects are stored in it; migrate them first",
    );
  }
  if (!before.served) return changes;
  if (!after?.served) {
    add("servedVersion", ["served"], everyone, "the version is no longer served");
    return changes;
  }

  const entry = ({ document, path }: CrdVersion, ...rest: string[]): unknown =>
    valueAt(document.value, [...path, ...rest]);
  if (before.definition.statusSubresource !== after.definition.statusSubresource) {
    const message = after.definition.statusSubresource
      ? "the status subresource was added, so a status sent with the object is ignored"
      : "the status subresource was removed, so writes to /status fail";
    add("statusSubresource", ["subresources"], ["writers"], message);
  }
  const [scale, nextScale] = [before, after].map((version) => entry(version, "subresources", "scale"));
  if (scale && !jsonEqual(scale, nextScale)) {
    const message = `the scale subresource ${nextScale ? "uses other fields" : "was removed"}`;
    add("scaleSubresource", ["subresources", "scale"], everyone, message, !nextScale);
  }
  for (const field of listAt(entry(before), ["selectableFields"])) {
    if (listAt(entry(after), ["selectableFields"]).some((other) => jsonEqual(field, other))) continue;
    add(
      "selectableFields",
      ["selectableFields"],
      ["readers"],
      `${String(valueAt(field, ["jsonPath"]))} no longer works in field selectors`,
    );
  }
  return [...changes, ...schemaChanges(crd, before, after)];
}

/** With no webhook to convert them, objects of every version are pruned by the storage version's schema. */
function storageChanges(crd: Crd, next: Crd): CrdChange[] {
  const [before, after] = [crd, next].map(({ versions }) => versions.find(({ storage }) => storage));
  if (!before || !after || before.name === after.name || conversionOf(next) !== "None") return [];
  return schemaChanges(crd, before, after).map((change) => ({
    ...change,
    certain: change.certain && change.rule === "removed",
    message: `storage moves to ${after.name} with no conversion webhook, and there: ${change.message}`,
  }));
}

function schemaChanges(crd: Crd, before: CrdVersion, after: CrdVersion): CrdChange[] {
  return compareSchemas(before.definition.schema, after.definition.schema).map((change) => {
    const place = after.document.placeOf([...after.schemaPath, ...pathInOpenApi(change.path), change.rule]);
    return { ...change, crd, version: before.name, place };
  });
}

function conversionOf({ document }: Crd): "Webhook" | "None" {
  return valueAt(document.value, ["spec", "conversion", "strategy"]) === "Webhook" ? "Webhook" : "None";
}

function listAt(root: unknown, path: Path): readonly unknown[] {
  const value = valueAt(root, path);
  return isList(value) ? value : [];
}
