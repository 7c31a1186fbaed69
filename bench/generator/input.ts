import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readCrds } from "../../codegen/read/crds.js";
import { readSource } from "../../codegen/read/sources.js";
import { isCrd } from "../../src/crd/crd.js";
import { parseDocuments } from "../../src/crd/documents.js";
import { workspace } from "../harness/workspace.js";

/** Where the generators run. The repository's prettier configuration applies there. */
export const project = join(workspace, "generator");

export interface Input {
  /** The absolute path of a file or folder. */
  readonly path: string;
  /** The kind of each CRD in it. */
  readonly kinds: readonly string[];
}

/** A source's CRDs in one file with no empty document, since not every peer takes a folder, or one of those. */
export async function bundle(source: string): Promise<Input> {
  const kinds = (await readCrds([source])).map(({ kind }) => kind);
  const documents = (await readSource(source))
    .flatMap((file) => file.text.split(/^---.*\n/m).map((text) => ({ ...file, text })))
    .filter((part) => part.text.includes("openAPIV3Schema") && parseDocuments(part).some(isCrd));
  const path = join(project, "crds.yaml");
  mkdirSync(project, { recursive: true });
  writeFileSync(path, documents.map(({ text }) => text).join("\n---\n"));
  return { path, kinds };
}
