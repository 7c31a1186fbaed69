import type { Stored } from "../schema/object.js";
import type { Reader, Subscriptions } from "./reader.js";

/** A store's objects, filed under keys: an index, or children by their controller. */
export class View {
  private readonly members = new Map<string, Map<string, Stored>>();
  private readonly keysByObject = new Map<string, readonly string[]>();
  private readonly subscriptions: Subscriptions = new Map();

  constructor(private readonly keysOf: (object: Stored) => readonly string[]) {}

  /** Sorted, so that a result built from it does not depend on the order of events. */
  read(key: string, reader?: Reader): Stored[] {
    if (reader) this.track(key, reader);
    const entries = [...(this.members.get(key) ?? [])];
    return entries.sort(([a], [b]) => (a < b ? -1 : 1)).map(([, object]) => object);
  }

  track(key: string, reader: Reader): void {
    reader.track(this.subscriptions, key);
  }

  /** Files an object anew, and adds the readers of its old and new keys to `affected`. */
  update(objectKey: string, object: Stored | undefined, affected: Reader[]): void {
    const before = this.keysByObject.get(objectKey) ?? [];
    const after = object ? this.keysOf(object) : [];
    for (const key of before) {
      const members = this.members.get(key);
      members?.delete(objectKey);
      if (members?.size === 0) this.members.delete(key);
    }
    if (object && after.length > 0) {
      this.keysByObject.set(objectKey, after);
      for (const key of after) {
        this.members.set(key, (this.members.get(key) ?? new Map<string, Stored>()).set(objectKey, object));
      }
    } else {
      this.keysByObject.delete(objectKey);
    }
    for (const key of new Set([...before, ...after])) {
      for (const reader of this.subscriptions.get(key) ?? []) affected.push(reader);
    }
  }
}
