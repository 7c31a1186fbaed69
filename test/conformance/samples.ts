import { readSource } from "../../codegen/read/sources.js";
import { formatPlace, InputError } from "../../src/base/input-error.js";
import { isRecord } from "../../src/base/json.js";
import { parseDocuments } from "../../src/crd/documents.js";
import type { Descriptor } from "../../src/schema/kind.js";

export interface Sample {
  readonly kind: Descriptor;
  readonly value: Readonly<Record<string, unknown>>;
  readonly place: string;
}

/** The objects of the given kinds anywhere under a folder. Files that are not YAML, such as templates, are passed over. */
export async function findSamples(dir: string, kinds: readonly Descriptor[]): Promise<Sample[]> {
  const samples: Sample[] = [];
  for (const file of await readSource(dir)) {
    if (!kinds.some(({ apiVersion }) => file.text.includes(apiVersion))) continue;
    try {
      for (const document of parseDocuments(file)) {
        const { value } = document;
        if (!isRecord(value)) continue;
        const kind = kinds.find((kind) => kind.apiVersion === value.apiVersion && kind.kind === value.kind);
        if (kind) samples.push({ kind, value, place: formatPlace(document.placeOf()) });
      }
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      console.error(`passed over ${error.message}`);
    }
  }
  return samples;
}
