import { isList, isRecord } from "../base/json.js";
import type { Store } from "./store.js";

/** What a store holds. */
export interface Usage {
  readonly objects: number;
  /** About the size of the objects as JSON. */
  readonly bytes: number;
  /** Of the objects that some handler's latest run has read. */
  readonly bytesRead: number;
}

/** It goes through every object, so that keeping the cache costs nothing extra. */
export function usageOf(store: Store): Usage {
  let [bytes, bytesRead] = [0, 0];
  for (const [key, object] of store.objects) {
    const size = sizeOf(object);
    bytes += size;
    if (store.isRead(key)) bytesRead += size;
  }
  for (const object of store.loaded?.all() ?? []) bytes += sizeOf(object);
  return { objects: store.objects.size, bytes, bytesRead };
}

function sizeOf(value: unknown): number {
  if (typeof value === "string") return value.length + 2;
  let size = 2;
  if (isList(value)) for (const item of value) size += sizeOf(item) + 1;
  else if (isRecord(value)) for (const key in value) size += key.length + 4 + sizeOf(value[key]);
  return size;
}
