import { dirname, join, normalize } from "node:path";
import { hasDataExtension } from "../../src/base/files.js";
import { InputError, type Notify } from "../../src/base/input-error.js";
import { isList, isRecord, valueAt } from "../../src/base/json.js";
import { parseDocuments, type Document } from "../../src/crd/documents.js";
import type { Entry } from "./entries.js";
import { listSource, sourceName } from "./sources.js";

export interface ManifestOptions {
  readonly exclude?: readonly string[] | undefined;
  readonly notify?: Notify | undefined;
  /** Gets each key that a mapping has twice. Default: `notify` does. */
  readonly onRepeatedKey?: Notify | undefined;
}

export interface Manifests {
  readonly documents: Document[];
  /** The files, and the documents within files, that cannot be read. */
  readonly unreadable: InputError[];
}

/** The Kubernetes objects in some sources. It is an error if a source is missing, or if there is no object at all. */
export async function readManifests(
  sources: readonly string[],
  options: ManifestOptions = {},
): Promise<Manifests> {
  const entries = new Map<string, Entry>();
  for (const source of new Set(sources)) {
    for (const entry of await listSource(source, options.exclude)) {
      // A shell expands `deploy/*` into names, of which some are no manifests.
      const found = entry.found || (sources.length > 1 && entry.path !== undefined);
      entries.set(normalize(entry.name), { ...entry, found });
    }
  }

  const unreadable: InputError[] = [];
  const files = [...entries.values()].map((entry) => ({
    entry,
    objects: objectsIn(entry, options, unreadable),
  }));
  const patches = new Set(files.flatMap(({ entry, objects }) => patchesNamedIn(entry, objects)));
  const documents = files.flatMap(({ entry, objects }) => {
    const { name, path = "", found } = entry;
    const forKustomize = (one: Document): boolean =>
      isKustomization(entry, one) || (found && patches.has(normalize(path)));
    if (objects.some(forKustomize))
      options.notify?.(
        { file: name },
        "skipped: it is for kustomize; pipe in `kustomize build` to check the result",
      );
    return objects.filter((one) => !forKustomize(one));
  });
  if (documents.length > 0) return { documents, unreadable };
  throw unreadable[0] ?? new InputError({ file: sourceName(sources[0]!) }, noObject);
}

const noObject = "holds no Kubernetes object";
const notAnObject = "this is not a Kubernetes object, which is a mapping with apiVersion and kind";

/** In a folder, a file such as `values.yaml` is skipped. One that was named alone has to hold only objects. */
function objectsIn(
  entry: Entry,
  { notify, onRepeatedKey }: ManifestOptions,
  unreadable: InputError[],
): Document[] {
  const { name, found } = entry;
  const skip = (reason: string): [] => (notify?.({ file: name }, `skipped: ${reason}`), []);
  const mayBeAnything = found && !hasDataExtension(name);
  if (found && /\.md$/i.test(name)) return skip(`it ${noObject}`);

  let text;
  try {
    text = entry.read();
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    if (mayBeAnything) return skip(`it ${noObject}`);
    unreadable.push(error);
    return [];
  }
  if (found && !looksLikeManifest(name, text)) return skip(`it ${noObject}`);
  if (found && /(^|[\\/:])templates[\\/]/.test(name) && /\{\{-?\s*([.$]|[a-z]+ )/.test(text))
    return skip("it is a Helm template; pipe in `helm template` to check the result");

  const before = unreadable.length;
  const onError = (error: InputError): void => void unreadable.push(error);
  const objects = parseDocuments({ name, text }, notify, { onError, onRepeatedKey }).filter((document) => {
    const { value } = document;
    // A chart's values may well have a `kind`.
    const marks = isRecord(value) ? ["apiVersion", "kind", "metadata"].filter((field) => field in value) : [];
    if (marks.length > 1 || (!found && marks.length > 0) || isKustomization(entry, document)) return true;
    if (found) notify?.(document.placeOf(), `skipped: ${notAnObject}`);
    else onError(new InputError(document.placeOf(), notAnObject));
    return false;
  });
  // Nothing from a pipe most likely means that the command before it failed.
  if (!found && objects.length === 0 && unreadable.length === before)
    throw new InputError({ file: name }, noObject);
  return objects;
}

/** A script may have a manifest inside, so a file that is not named as data has to start like one. */
function looksLikeManifest(name: string, text: string): boolean {
  if (hasDataExtension(name)) return kustomizationFile.test(name) || /\b(kind|metadata)["']?\s*:/.test(text);
  return /^[{\s"]*(apiVersion|kind)"?:/.test(text.replace(/^(#.*|---)$/gm, ""));
}

const kustomizationFile = /(^|[\\/:])kustomization\.ya?ml$/;

/** In a file of that name it needs no apiVersion. Flux has a kind of the same name, in another group. */
function isKustomization({ name }: Entry, { value }: Document): boolean {
  const apiVersion = valueAt(value, ["apiVersion"]);
  return typeof apiVersion === "string"
    ? apiVersion.startsWith("kustomize.config.k8s.io/")
    : kustomizationFile.test(name);
}

/** A patch looks like a manifest, but is only a part of one. */
function patchesNamedIn(entry: Entry, objects: readonly Document[]): string[] {
  const { path } = entry;
  if (path === undefined) return [];
  return objects
    .filter((one) => isKustomization(entry, one))
    .flatMap(({ value }) => ["patches", "patchesStrategicMerge"].map((field) => valueAt(value, [field])))
    .flatMap((list) => (isList(list) ? list : []))
    .map((patch) => valueAt(patch, ["path"]) ?? patch)
    .flatMap((file) => (typeof file === "string" ? [join(dirname(path), file)] : []));
}
