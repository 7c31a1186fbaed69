import { own } from "../base/json.js";
import { withDefaults } from "../schema/defaults.js";
import type { Descriptor } from "../schema/kind.js";
import type { Stored } from "../schema/object.js";

/** Whether the kind has a `spec` and the object does not. */
export function lacksSpec({ schema }: Descriptor, object: Stored): boolean {
  return (object as { spec?: unknown }).spec === undefined && own(schema.properties, "spec") !== undefined;
}

/** An absent `spec` that requires nothing reads as the server would store `spec: {}`. */
export function withSpec(descriptor: Descriptor, object: Stored): Stored {
  if (!lacksSpec(descriptor, object)) return object;
  const schema = descriptor.schema.properties!.spec!;
  const spec = withDefaults(schema, {});
  return schema.required?.some((name) => !Object.hasOwn(spec, name))
    ? object
    : ({ ...object, spec } as Stored);
}
