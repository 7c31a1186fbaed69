import { hasDataExtension, type SourceFile } from "../../src/base/files.js";
import { InputError, type Notify } from "../../src/base/input-error.js";
import { isRecord } from "../../src/base/json.js";
import { parseDocuments, type Document } from "../../src/crd/documents.js";
import { readSource } from "./sources.js";

/** The Kubernetes objects in some sources. It is an error if a source has none. */
export async function readManifests(sources: readonly string[], notify?: Notify): Promise<Document[]> {
  const manifests: Document[][] = [];
  for (const source of new Set(sources)) {
    if (isProse(source) && !sources.every(isProse)) {
      notify?.({ file: source }, "skipped: it is not a manifest");
      continue;
    }
    const files = await readSource(source);
    const objects = files.flatMap((file) => objectsIn(file, notify));
    const name = files.find(({ found }) => !found)?.name ?? source;
    if (objects.length === 0) throw new InputError({ file: name }, "holds no Kubernetes object");
    manifests.push(objects);
  }
  return manifests.flat();
}

/** A shell expands `deploy/*` to these as well. */
function isProse(source: string): boolean {
  return /(^|[\\/])(README|LICENSE|OWNERS)$|\.md$/i.test(source);
}

const notAnObject = "this is not a Kubernetes object, which is a mapping with apiVersion and kind";

/** In a folder, a file such as `values.yaml` is skipped. One that was named has to hold only objects. */
function objectsIn(file: SourceFile, notify: Notify | undefined): Document[] {
  if (file.found && !(hasDataExtension(file.name) && /\b(kind|metadata)["']?\s*:/.test(file.text))) {
    notify?.({ file: file.name }, "skipped: it holds no Kubernetes object");
    return [];
  }
  return parseDocuments(file, notify).filter((document) => {
    const { value } = document;
    if (isRecord(value) && ("kind" in value || "metadata" in value)) return true;
    if (!file.found) throw new InputError(document.placeOf(), notAnObject);
    notify?.(document.placeOf(), `skipped: ${notAnObject}`);
    return false;
  });
}
