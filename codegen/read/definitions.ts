import { jsonEqual } from "../../src/base/json.js";
import { formatPath } from "../../src/schema/problem.js";
import { formatPlace, InputError, type Notify } from "../input-error.js";
import type { KindDefinition } from "../model/definition.js";
import { isCrd, missingPart, readCrd, type Crd } from "./crd.js";
import { parseDocuments, type Document } from "./documents.js";
import { hasDataExtension, readSource, type SourceFile } from "./sources.js";

export interface LoadedSource {
  readonly source: string;
  readonly files: readonly SourceFile[];
}

/** The CRDs in some files, folders, globs, URLs or `-`, each once. It is an error if there are none. */
export async function readCrds(sources: readonly string[], notify?: Notify): Promise<Crd[]> {
  const loaded = [];
  for (const source of new Set(sources)) loaded.push({ source, files: await readSource(source) });
  return mergeCrds(crdsBySource(loaded, notify).flat());
}

export function servedDefinitions(crds: readonly Crd[]): KindDefinition[] {
  return crds.flatMap((crd) =>
    crd.versions.filter(({ served }) => served).map(({ definition }) => definition),
  );
}

/**
 * The CRDs of each source. A shell expands `crds/*` to a README and a kustomization as well, so a source
 * without CRDs is an error only if it is empty or no other has any.
 */
export function crdsBySource(sources: readonly LoadedSource[], notify?: Notify): Crd[][] {
  const contents = sources.map((source) => contentsOf(source, sources.length > 1, notify));
  const skipped = contents.flatMap(({ skipped }) => skipped);
  if (skipped[0] && contents.every(({ crds }) => crds.length === 0)) throw skipped[0];
  for (const error of skipped) notify?.(error, `skipped: ${error.reason}`);
  return contents.map(({ crds }) => crds);
}

function contentsOf(
  { source, files }: LoadedSource,
  amongOthers: boolean,
  notify?: Notify,
): { crds: Crd[]; skipped: InputError[] } {
  const [only] = files.filter(({ found }) => !found);
  if (only?.text.trim() === "") throw new InputError({ file: only.name }, "is empty");

  const mayBeAnything = (file: SourceFile): boolean =>
    file.found || (amongOthers && !hasDataExtension(file.name));
  const crds: Crd[] = [];
  const skipped: InputError[] = [];
  for (const file of files) {
    if (mayBeAnything(file) && !mentionsCrd.test(file.text)) continue;
    for (const document of parseDocuments(file, notify).filter(isCrd)) {
      const missing = missingPart(document);
      if (missing === undefined) crds.push(readAloud(document, notify));
      else skipped.push(new InputError(document.placeOf(), `this CRD has no ${missing}, ${stubAdvice}`));
    }
  }
  if (crds.length === 0 && skipped.length === 0) {
    const where = only ? "" : " in its .yaml, .yml and .json files";
    const hint =
      only && /^\s*<(!doctype|html)/i.test(only.text) ? "; it is a web page, not the raw file" : "";
    skipped.push(
      new InputError({ file: only?.name ?? source }, `has no CustomResourceDefinition${where}${hint}`),
    );
  }
  return { crds: mergeCrds(crds), skipped };
}

function readAloud(document: Document, notify?: Notify): Crd {
  const crd = readCrd(document, notify);
  for (const { path, message } of crd.unknownFields)
    notify?.(document.placeOf(path), `${formatPath(path)} ${message}`);
  return crd;
}

const mentionsCrd = /\bkind["']?\s*:\s*["']?CustomResourceDefinition|openAPIV3Schema["']?\s*:/;
const stubAdvice = "like a kustomize patch or a stub; use the whole CRD, or pipe in `kustomize build`";

/** Joins documents that describe the same kind. They may repeat a version only if they agree on it. */
function mergeCrds(crds: readonly Crd[]): Crd[] {
  const merged = new Map<string, Crd>();
  for (const crd of crds) {
    const key = `${crd.kind}.${crd.group}`;
    const earlier = merged.get(key);
    const versions = [...(earlier?.versions ?? [])];
    for (const version of crd.versions) {
      const twin = versions.find(({ name }) => name === version.name);
      if (!twin) versions.push(version);
      else if (twin.served !== version.served || !jsonEqual(twin.definition, version.definition)) {
        const other = formatPlace(twin.document.placeOf(twin.path));
        const reason = `${crd.name} ${version.name} differs from its definition at ${other}; keep one of them`;
        throw new InputError(version.document.placeOf(version.path), reason);
      }
    }
    merged.set(key, { ...(earlier ?? crd), versions });
  }
  return [...merged.values()];
}
