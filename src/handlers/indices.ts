import { isRecord } from "../base/json.js";
import type { Kind } from "../schema/kind.js";
import type { KubernetesObject, Stored } from "../schema/object.js";
import { isOnDemand } from "./scope.js";

/** The options of `Kind.index`. */
export interface IndexOptions<Resource> {
  /** Names the index in logs and errors. */
  readonly id: string;
  /** The keys to file an object under; undefined leaves it out. It must depend on the object alone. */
  readonly key: (object: Resource) => string | readonly string[] | undefined;
}

/** Finds the cached objects of one kind by a key. List it in the operator's `indices`; read it with `lookup`. */
export interface Index<Resource = KubernetesObject> {
  readonly id: string;
  readonly kind: Kind;
  /** For crdkit's own use. */
  "~key"(object: Stored): string | readonly string[] | undefined;
  /** Carries the type; it has no value. */
  readonly "~resource"?: Resource;
}

export function isIndex(value: unknown): value is Index {
  return isRecord(value) && "~key" in value;
}

export function defineIndex(kind: Kind, { id, key }: IndexOptions<Stored>): Index {
  if (!id || typeof key !== "function") {
    throw new TypeError(`${kind.kind}.index needs an id and a key function.`);
  }
  if (isOnDemand(kind))
    throw new TypeError(`${kind.kind}.index needs whole objects, so it cannot follow \`onDemand\`.`);
  return { id, kind, "~key": key };
}
