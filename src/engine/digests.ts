import { jsonEqual } from "../base/json.js";
import type { Definition } from "../handlers/definition.js";
import type { Stored } from "../schema/object.js";
import { digestFields, selectFields } from "./plan/fields.js";

type Fields = Definition["fields"];

/** The digests of one object's fields. Most new versions leave them alone, and comparing is cheaper than hashing. */
export class Digests {
  private known: readonly { readonly fields: Fields; readonly digest: string }[] = [];

  constructor(private object: Stored) {}

  of(fields: Fields, object: Stored): string {
    this.moveTo(object);
    let entry = this.known.find((other) => other.fields === fields);
    if (!entry) this.known = this.known.concat((entry = { fields, digest: digestFields(fields, object) }));
    return entry.digest;
  }

  /** Lets go of the earlier version, and of the digests that do not hold for this one. */
  moveTo(object: Stored): void {
    const before = this.object;
    if (object === before) return;
    this.object = object;
    const holds = ({ fields }: { fields: Fields }): boolean =>
      jsonEqual(selectFields(fields, before), selectFields(fields, object));
    if (!this.known.every(holds)) this.known = this.known.filter(holds);
  }
}
