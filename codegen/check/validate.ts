import { InputError, type Notify, type Place } from "../../src/base/input-error.js";
import { valueAt } from "../../src/base/json.js";
import { checkOptions } from "../../src/base/options.js";
import { isCrd, pathInOpenApi, readCrd, type Crd } from "../../src/crd/crd.js";
import type { Document } from "../../src/crd/documents.js";
import { crdProblems } from "../../src/crd/problems.js";
import { rulesLeftToServer } from "../../src/schema/cel/index.js";
import type { Descriptor } from "../../src/schema/kind.js";
import { formatPath, type Problem } from "../../src/schema/problem.js";
import { validateObject } from "../../src/schema/validate.js";
import { checkLists } from "../arguments.js";
import { readCrds } from "../read/crds.js";
import { readManifests } from "../read/manifests.js";
import { requireOnePipe } from "../read/sources.js";
import { counted } from "../words.js";
import { finding, formatSchemaPath, type Finding, type Report } from "./findings.js";
import { findSchema, type TypeName } from "./known-kinds.js";

/** The options of `validate`. */
export interface ValidateOptions {
  /** Files, folders, globs, URLs or `-` that hold CRDs. Default: only the CRDs among the manifests. */
  readonly crds?: readonly string[] | undefined;
  /** Gets remarks that are not findings, such as a skipped file. Default: they are dropped. */
  readonly onNotice?: Notify | undefined;
}

/**
 * `crdkit validate`: finds what the API server would refuse in some manifests, or silently drop from them.
 * Each object is checked as a create.
 */
export async function validate(files: readonly string[], options: ValidateOptions = {}): Promise<Report> {
  checkOptions("validate", options, { crds: true, onNotice: true });
  const { crds: sources = [], onNotice: notify } = options;
  checkLists("validate", { files, crds: sources });
  if (files.length === 0) throw new InputError({ file: "files" }, "is empty; name the manifests to validate");
  requireOnePipe([...files, ...sources]);
  const given = sources.length > 0 ? await readCrds(sources, notify) : [];
  const manifests = await readManifests(files, notify);

  const { bundled, findings } = bundledCrds(manifests, notify);
  let skipped = 0;
  for (const documents of byType(manifests.filter((document) => !isCrd(document)))) {
    const type = typeOf(documents[0]);
    const answer = await findSchema(type, [...given, ...bundled]);
    if ("schema" in answer) {
      findings.push(...documents.flatMap((one) => errors(one, validateObject(answer, one.value))));
      // A CRD among the manifests has these warnings itself.
      const isBundled = bundled.some(({ versions }) => versions.some((one) => one.definition === answer));
      if (!isBundled) findings.push(...uncheckedRules(answer, () => documents[0].placeOf()));
    } else if (answer.field) {
      const problem = { path: [answer.field], message: answer.message };
      findings.push(...documents.flatMap((one) => errors(one, [problem])));
    } else {
      skipped += documents.length;
      const message = `${counted(documents.length, "object")} not checked: ${answer.message}`;
      findings.push(finding("warning", documents[0].placeOf(), { kind: type.kind, message }));
    }
  }

  findings.sort((a, b) => a.file.localeCompare(b.file, "en") || a.line - b.line);
  const rest = skipped > 0 ? `, and skipped ${skipped} with no schema` : "";
  return { findings, summary: `Validated ${counted(manifests.length - skipped, "object")}${rest}` };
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
      findings.push(...errors(document, [...crdProblems(crd)]));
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

function errors(document: Document, problems: readonly Omit<Problem, "rule">[]): Finding[] {
  return problems.map(({ path, message }) =>
    finding("error", document.placeOf(path), { ...subjectOf(document), path: formatPath(path), message }),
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
