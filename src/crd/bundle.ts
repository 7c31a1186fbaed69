import type { SourceFile } from "../base/files.js";
import { formatPlace, InputError } from "../base/input-error.js";
import { isRecord, jsonEqual, valueAt } from "../base/json.js";
import { formatPath } from "../schema/problem.js";
import { isCrd, missingPart, readCrd, type Crd, type ReadOptions } from "./crd.js";
import { parseDocuments, unpack, type Document } from "./documents.js";

/** The CRDs among some objects of any kind. */
export interface Bundle {
  readonly crds: Crd[];
  /** What is only a part of a CRD. Whether that is an error depends on what else there is. */
  readonly skipped: InputError[];
}

const mentionsCrd = /\bkind["']?\s*:\s*["']?CustomResourceDefinition|openAPIV3Schema["']?\s*:/;
const stubAdvice = "like a kustomize patch or a stub; use the whole CRD, or pipe in `kustomize build`";

/** A file that was only found is not parsed unless it mentions a CRD, since it may be a template. */
export function crdsInFiles(files: readonly SourceFile[], options: ReadOptions): Bundle {
  const bundles = files
    .filter(({ found, text }) => !found || mentionsCrd.test(text))
    .map((file) => crdsAmong(parseDocuments(file, options.notify), options));
  return { crds: bundles.flatMap(({ crds }) => crds), skipped: bundles.flatMap(({ skipped }) => skipped) };
}

/** The same for an object or a list that is in no file. Messages call it `name`. */
export function crdsInObject(value: object, name: string, options: ReadOptions): Bundle {
  return crdsAmong(unpack({ value, placeOf: () => ({ file: name }) }), options);
}

function crdsAmong(documents: readonly Document[], options: ReadOptions): Bundle {
  const { crds, skipped }: Bundle = { crds: [], skipped: [] };
  for (const document of documents.filter(isCrd)) {
    const missing = missingPart(document);
    if (missing !== undefined) {
      skipped.push(new InputError(document.placeOf(), `this CRD has no ${missing}, ${stubAdvice}`));
      continue;
    }
    const crd = readCrd(document, options);
    for (const { path, message } of crd.unknownFields) {
      options.notify?.(document.placeOf(path), `${formatPath(path)} ${message}`);
    }
    crds.push(crd);
  }
  return { crds, skipped };
}

/** Joins documents that describe the same kind. They may repeat a version only if they agree on it. */
export function mergeCrds(crds: readonly Crd[]): Crd[] {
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

export interface CrdManifest {
  readonly apiVersion: unknown;
  readonly kind: unknown;
  readonly metadata: object;
  readonly spec: object;
}

/**
 * The CRD as one object to apply. It has the versions of all its documents, and stores in the first one's. What
 * ties an exported CRD to its cluster is left out: an owner that is not there would get it collected.
 */
export function manifestOf(crd: Crd): CrdManifest {
  const { apiVersion, kind, metadata, spec } = crd.document.value as Record<string, object>;
  const { name, labels, annotations } = isRecord(metadata) ? metadata : {};
  const versions = crd.versions.map(({ definition, document, path }) => {
    if (definition.plural !== crd.plural || definition.namespaced !== crd.namespaced) {
      const other = formatPlace(crd.document.placeOf());
      const reason = `${crd.kind} has another plural or scope at ${other}, and a cluster serves only one; keep one of them`;
      throw new InputError(document.placeOf(), reason);
    }
    const version = valueAt(document.value, path) as object;
    return document === crd.document ? version : { ...version, storage: false };
  });
  return {
    apiVersion,
    kind,
    metadata: JSON.parse(JSON.stringify({ name, labels, annotations })) as object,
    spec: { ...spec, versions },
  };
}
