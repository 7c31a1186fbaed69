import { hasDataExtension, type SourceFile } from "../../src/base/files.js";
import { InputError, type Notify } from "../../src/base/input-error.js";
import { crdsInFiles, mergeCrds, type Bundle } from "../../src/crd/bundle.js";
import type { Crd } from "../../src/crd/crd.js";
import { AbsentFromCommit } from "./git.js";
import { readSource } from "./sources.js";

export interface LoadedSource {
  readonly source: string;
  readonly files: readonly SourceFile[];
}

/** The CRDs in some files, folders, globs, URLs or `-`, each once. It is an error if there are none. */
export async function readCrds(
  sources: readonly string[],
  notify?: Notify,
  exclude?: readonly string[],
): Promise<Crd[]> {
  const loaded = [];
  for (const source of new Set(sources)) loaded.push({ source, files: await readSource(source, exclude) });
  return mergeCrds(crdsBySource(loaded, notify).flat());
}

class NoCrdInFolder extends InputError {}

/** The same for what a change starts from. Before the first CRD is added, a folder or a commit has none. */
export async function readEarlierCrds(
  source: string,
  notify?: Notify,
  exclude?: readonly string[],
): Promise<Crd[]> {
  try {
    return await readCrds([source], notify, exclude);
  } catch (error) {
    if (!(error instanceof NoCrdInFolder || error instanceof AbsentFromCommit)) throw error;
    notify?.(error, `${error.reason}, so every CRD is new`);
    return [];
  }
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

function contentsOf({ source, files }: LoadedSource, amongOthers: boolean, notify?: Notify): Bundle {
  const [only] = files.filter(({ found }) => !found);
  if (only?.text.trim() === "") throw new InputError({ file: only.name }, "is empty");

  const mayBeAnything = (file: SourceFile): boolean =>
    file.found || (amongOthers && !hasDataExtension(file.name));
  const { crds, skipped } = crdsInFiles(
    files.map((file) => ({ ...file, found: mayBeAnything(file) })),
    { notify },
  );
  if (crds.length === 0 && skipped.length === 0) {
    const where = only ? "" : " in its .yaml, .yml and .json files";
    const hint =
      only && /^\s*<(!doctype|html)/i.test(only.text) ? "; it is a web page, not the raw file" : "";
    skipped.push(
      new (only ? InputError : NoCrdInFolder)(
        { file: only?.name ?? source },
        `has no CustomResourceDefinition${where}${hint}`,
      ),
    );
  }
  return { crds: mergeCrds(crds), skipped };
}
