import { z } from "zod";
import type { Json } from "../base/json.js";
import type { KubernetesObject } from "../schema/object.js";
import { format, listMap } from "./constraints.js";
import { quantityPattern } from "./embeddable.js";
import { fromSchema } from "./mark.js";

/** An item of `status.conditions`, as Kubernetes' conventions have it. */
export interface Condition<Type extends string = string> {
  type: Type;
  status: "True" | "False" | "Unknown";
  reason: string;
  message: string;
  lastTransitionTime: string;
  observedGeneration?: number | undefined;
}

/** An integer or a string, such as a port's number or its name. To limit either, write the `z.union()` yourself. */
export function intOrString(): z.ZodUnion<readonly [z.ZodInt, z.ZodString]> {
  return z.union([z.int(), z.string()]);
}

/** An amount such as `500m`, `2Gi` or `3`. */
export function quantity(): z.ZodUnion<readonly [z.ZodInt, z.ZodString]> {
  return z.union([z.int(), z.string().regex(quantityPattern)]);
}

/** A length of time such as `90s` or `1h30m`. Rules see it as a duration. */
export function duration(): z.ZodString {
  return format(z.string().regex(/^([0-9]+(\.[0-9]+)?(ns|us|ms|s|m|h))+$/), "duration");
}

/** A point in time, in RFC 3339. Rules see it as a timestamp, and the generated class takes a `Date` for it. */
export function timestamp(): z.ZodISODateTime {
  // The format alone also passes times that rules cannot read, such as one in lower case.
  return z.iso.datetime({ offset: true });
}

/** The standard list of conditions, already optional. Name their types to allow no others. */
export function conditions<const Type extends string = string>(
  ...types: Type[]
): z.ZodOptional<z.ZodArray<z.ZodType<Condition<Type>, Condition<Type>>>> {
  const anyType = z
    .string()
    .max(316)
    .regex(
      /^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*\/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$/,
    );
  const reason = z
    .string()
    .min(1)
    .max(1024)
    .regex(/^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$/);
  const condition: z.ZodType<Condition, Condition> = z.object({
    type: (types.length > 0 ? z.enum(types as string[]) : anyType).describe("What the condition is about."),
    status: z.enum(["True", "False", "Unknown"]).describe("Whether it holds."),
    reason: reason.describe("Why, as one word in CamelCase."),
    message: z.string().max(32768).describe("Why, for people."),
    lastTransitionTime: format(z.string(), "date-time").describe("When status last changed."),
    observedGeneration: format(z.int().min(0), "int64")
      .optional()
      .describe("The generation that it was worked out from."),
  });
  return listMap(z.array(condition), "type").optional() as ReturnType<typeof conditions<Type>>;
}

/** Any JSON but null, stored as it is. Rules cannot see it. */
export function anyJson(): z.ZodType<NonNullable<Json>, NonNullable<Json>> {
  return fromSchema(() => ({ preserveUnknown: true }));
}

/** An object that keeps all its fields. Those of `known` are checked as well. */
export function freeForm<Shape extends z.core.$ZodShape = Record<never, never>>(
  known?: z.ZodObject<Shape>,
): z.ZodObject<Shape, z.core.$loose> {
  const open = (known ?? z.object({})).catchall(anyJson().nullable());
  return (known?.description ? open.describe(known.description) : open) as z.ZodObject<Shape, z.core.$loose>;
}

type AnyResource = Omit<KubernetesObject, "metadata"> &
  Partial<KubernetesObject> &
  Readonly<Record<string, unknown>>;

/** A whole object of any kind. The API server checks its `apiVersion`, `kind` and `metadata`. */
export function anyResource(): z.ZodType<AnyResource, AnyResource> {
  return fromSchema(() => ({ type: "object", embedded: true, preserveUnknown: true }));
}
