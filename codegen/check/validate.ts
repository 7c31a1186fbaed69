import { InputError, type Notify, type Place } from "../../src/base/input-error.js";
import { valueAt } from "../../src/base/json.js";
import { checkOptions } from "../../src/base/options.js";
import { isCrd, pathInOpenApi, readCrd, type Crd } from "../../src/crd/crd.js";
import type { Document } from "../../src/crd/documents.js";
import { crdProblems } from "../../src/crd/problems.js";
import { byDefault, creationProblems } from "../../src/schema/built-in-rules/index.js";
import { rulesLeftToServer } from "../../src/schema/cel/index.js";
import type { Descriptor } from "../../src/schema/kind.js";
import { formatPath, formatSchemaPath, type Problem } from "../../src/schema/problem.js";
import { checkLists } from "../arguments.js";
import { readCrds } from "../read/crds.js";
import { readManifests } from "../read/manifests.js";
import { requireOnePipe } from "../read/sources.js";
import { counted } from "../words.js";
import { withBaseline, type BaselineOptions } from "./baseline.js";
import { finding, type Finding, type Report } from "./findings.js";
import { findSchema, type TypeName } from "./known-kinds.js";
import { isSkipped, sharedOptionNames, type InputOptions } from "./options.js";

/** The options of `validate`. */
export interface ValidateOptions extends BaselineOptions, InputOptions {
  /** Files, folders, globs, URLs or `-` that hold CRDs. Default: only the CRDs among the manifests. */
  readonly crds?: readonly string[] | undefined;
  /** Makes an error of a kind with no schema, and of a repeated key. Default: they are warnings. */
  readonly strict?: boolean | undefined;
  /** The cluster's version, such as `1.32`. An API that is removed by then is an error. Default: not known. */
  readonly kubernetesVersion?: string | undefined;
}

/**
 * `crdkit validate`: finds what the API server would refuse in some manifests, or silently drop from them.
 * Each object is checked as a create.
 */
export async function validate(files: readonly string[], options: ValidateOptions = {}): Promise<Report> {
  checkOptions("validate", options, {
    ...sharedOptionNames,
    crds: true,
    strict: true,
    kubernetesVersion: true,
  });
  const { crds = [], exclude, skip } = options;
  checkLists("validate", { files, crds, exclude, skip });
  if (files.length === 0) throw new InputError({ file: "files" }, "is empty; name the manifests to validate");
  requireOnePipe([...files, ...crds]);
  return withBaseline("validate", options, () => validateSources(files, options));
}

const crdType = { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition" };

async function validateSources(files: readonly string[], options: ValidateOptions): Promise<Report> {
  const { crds: sources = [], exclude, onNotice: notify } = options;
  const minor = options.kubernetesVersion === undefined ? undefined : minorOf(options.kubernetesVersion);
  const doubt = options.strict ? "error" : "warning";
  const groups: Finding[][] = [];

  const given = sources.length > 0 ? await readCrds(sources, notify) : [];
  const onRepeatedKey: Notify = (place, message) => void groups.push([finding(doubt, place, { message })]);
  const { documents, unreadable } = await readManifests(files, { exclude, notify, onRepeatedKey });
  groups.push(unreadable.map((error) => finding("error", error, { message: error.reason })));

  const { bundled, findings: inCrds } = bundledCrds(documents, notify);
  if (!isSkipped(crdType, options.skip)) groups.push(inCrds);
  const crds = [...given, ...bundled];
  const left = { "with no schema": 0, "as asked": 0 };
  for (const objects of byType(documents)) {
    const type = typeOf(objects[0]);
    if (isSkipped(type, options.skip)) {
      left["as asked"] += objects.length;
      continue;
    }
    if (isCrd(objects[0])) continue;
    const answer = await findSchema(type, crds, minor);
    if ("schema" in answer) {
      groups.push(objects.flatMap((one) => findingsOn(one, objectProblems(answer, one.value, minor))));
      // A CRD among the manifests has these warnings itself.
      const isBundled = bundled.some(({ versions }) => versions.some((one) => one.definition === answer));
      if (!isBundled) groups.push(uncheckedRules(answer, () => objects[0].placeOf()));
    } else if (answer.field) {
      const problem = { path: [answer.field], rule: "type", message: answer.message };
      groups.push(objects.flatMap((one) => findingsOn(one, [problem])));
    } else {
      left["with no schema"] += objects.length;
      const message = `${counted(objects.length, "object")} not checked: ${answer.message}`;
      groups.push([finding(doubt, objects[0].placeOf(), { kind: type.kind, message })]);
    }
  }

  const { compare } = new Intl.Collator("en");
  const findings = groups
    .flat()
    .sort((a, b) => (a.file === b.file ? a.line - b.line : compare(a.file, b.file)));
  const skipped = Object.entries(left).flatMap(([why, count]) => (count > 0 ? [`${count} ${why}`] : []));
  const validated = counted(documents.length - left["with no schema"] - left["as asked"], "object");
  const rest = skipped.length > 0 ? `, and skipped ${skipped.join(" and ")}` : "";
  return { findings, summary: `Validated ${validated}${rest}` };
}

/** Takes a version as kubectl or a cloud prints it. */
function minorOf(version: string): number {
  const minor = typeof version === "string" ? /^v?1\.(\d+)([.+-].*)?$/.exec(version)?.[1] : undefined;
  // YAML reads an unquoted 1.30 as 1.3.
  if (Number(minor) >= 10) return Number(minor);
  throw new InputError({ file: "--kubernetes-version" }, 'must be a version such as "1.30" or "v1.32.4"');
}

const mebibyte = 2 ** 20;

function objectProblems(kind: Descriptor, object: unknown, minor: number | undefined): Problem[] {
  const size = Buffer.byteLength(JSON.stringify(object));
  if (size > 3 * mebibyte)
    return [{ path: [], rule: "size", message: "is larger than the 3 MiB that the API server reads" }];
  const problems = creationProblems(kind, object, minor);
  // Built-in kinds are stored in a form that is more compact.
  if (kind.builtIn || size <= 1.5 * mebibyte) return problems;
  return [
    ...problems,
    { path: [], rule: byDefault, message: "is larger than the 1.5 MiB that etcd stores by default" },
  ];
}

/** A chart's output has CRDs beside their objects. They are checked, and then used. */
function bundledCrds(
  manifests: readonly Document[],
  notify?: Notify,
): { bundled: Crd[]; findings: Finding[] } {
  const bundled: Crd[] = [];
  const findings: Finding[] = [];
  for (const document of manifests.filter(isCrd)) {
    try {
      const crd = readCrd(document, { notify });
      bundled.push(crd);
      findings.push(...findingsOn(document, [...crdProblems(crd)]));
      for (const { definition, schemaPath } of crd.versions) {
        findings.push(
          ...uncheckedRules(definition, (path) => document.placeOf([...schemaPath, ...pathInOpenApi(path)])),
        );
      }
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      findings.push(finding("error", error, { ...subjectOf(document), message: error.reason }));
    }
  }
  return { bundled, findings };
}

function uncheckedRules(
  { kind, schema }: Descriptor,
  placeOf: (path: readonly string[]) => Place,
): Finding[] {
  return rulesLeftToServer(schema).map(({ path, rule }) => {
    const message = `only the API server can check this rule: ${rule}`;
    return finding("warning", placeOf(path), { kind, path: formatSchemaPath(path), message });
  });
}

function findingsOn(document: Document, problems: readonly Problem[]): Finding[] {
  return problems.map(({ path, rule, message }) =>
    finding(rule === byDefault ? "warning" : "error", document.placeOf(path), {
      ...subjectOf(document),
      path: formatPath(path),
      message,
    }),
  );
}

function byType(documents: readonly Document[]): Iterable<[Document, ...Document[]]> {
  const groups = new Map<string, [Document, ...Document[]]>();
  for (const document of documents) {
    const key = JSON.stringify(typeOf(document));
    const group = groups.get(key);
    if (group) group.push(document);
    else groups.set(key, [document]);
  }
  return groups.values();
}

function typeOf(document: Document): TypeName {
  return { apiVersion: textAt(document, "apiVersion"), kind: textAt(document, "kind") };
}

function subjectOf(document: Document): Pick<Finding, "kind" | "name"> {
  const name = textAt(document, "metadata", "name") || textAt(document, "metadata", "generateName");
  return { kind: textAt(document, "kind"), name };
}

function textAt({ value }: Document, ...path: string[]): string {
  const text = valueAt(value, path);
  return typeof text === "string" ? text : "";
}
