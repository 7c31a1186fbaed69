import type { core, ZodType } from "zod";
import { withDefaults } from "./defaults.js";
import type { Descriptor } from "./kind.js";
import { zod } from "./libraries.js";
import { validateObject } from "./validate.js";
import { toWire } from "./wire.js";

const built = new WeakMap<Descriptor, ZodType>();

/**
 * A kind as a zod schema. It passes exactly what `validateObject` passes, and gives the object with its
 * defaults, as the type of a stored object promises. Each issue has the broken keyword in `params.rule`.
 */
export function zodSchema<T = unknown>(descriptor: Descriptor): ZodType<T> {
  let schema = built.get(descriptor);
  if (!schema) {
    schema = zod()
      .unknown()
      .superRefine((value, context) => {
        for (const { path, rule, message } of validateObject(descriptor, value)) {
          context.addIssue({ code: "custom", path: [...path], message, params: { rule } });
        }
      })
      .transform((value) => withDefaults(descriptor.builtIn ? {} : descriptor.schema, toWire(value)));
    Object.assign(schema._zod.def, { "~descriptor": descriptor });
    built.set(descriptor, schema);
  }
  return schema as ZodType<T>;
}

/** The kind that a zod schema stands for, so that `Kind.schema` can be a field of a CRD. */
export function descriptorOf(schema: core.$ZodType): Descriptor | undefined {
  return (schema._zod.def as { "~descriptor"?: Descriptor })["~descriptor"];
}
