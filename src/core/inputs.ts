import { isList } from "../base/json.js";
import { contentOfMetadata } from "../schema/content.js";
import type { Stored } from "../schema/object.js";
import { digest } from "./digest.js";

/** What an `external` handler last acted on. This is a stored format. */
export interface Inputs {
  /** The digest of `field`. */
  readonly field: string;
  /** The fingerprint of each answer, under the JSON of its question. */
  readonly reads: Readonly<Record<string, string>>;
}

/** Equal for two answers to one read unless something has changed. A Secret's data never goes into it. */
export function fingerprint(answer: Stored | readonly Stored[] | boolean | undefined): string {
  if (typeof answer !== "object") return String(answer ?? "missing");
  if (isList(answer)) return digest("", answer.map(fingerprint));
  const { apiVersion, kind, metadata } = answer;
  // Of metadata alone, only the version tells that the content has changed.
  const isMetadata = Object.keys(answer).length === 3;
  if (isMetadata || (apiVersion === "v1" && kind === "Secret"))
    return `${metadata.uid}@${metadata.resourceVersion}`;
  return digest(metadata.uid, { ...answer, metadata: contentOfMetadata(metadata) });
}
