import type { z } from "zod";
import type { Kind, KindTypes } from "../schema/kind.js";
import { fieldSchema } from "../schema/nodes.js";
import type { Schema } from "../schema/schema.js";
import { embeddable, installableSchema } from "./embeddable.js";
import { fromSchema } from "./mark.js";
import type { At } from "./paths.js";

/** A whole object of a generated or built-in kind, with its `apiVersion` and `kind`, for a field of your own. */
export function embed<T extends KindTypes>(
  kind: Kind<T>,
): z.ZodType<
  Omit<T["object"], "status">,
  Omit<T["input"], "status"> & Pick<T["object"], "apiVersion" | "kind">
>;
/** A part of a generated or built-in kind, such as `spec.template`. `[]` after a list means one of its items. */
export function embed<T extends KindTypes, const Path extends string>(
  kind: Kind<T>,
  path: [At<T["object"], Path>] extends [never] ? `${Path} is not in the schema` : Path,
): z.ZodType<At<T["object"], Path>, At<T["input"], Path>>;
export function embed({ "~descriptor": descriptor }: Kind, path?: string): z.ZodType {
  if (path === undefined) return fromSchema(() => embeddable(descriptor));
  const partOf = (root: Schema): Schema | undefined =>
    (path.match(/\[\]|[^.[\]]+/g) ?? [""]).reduce<Schema | undefined>(
      (schema, step) => schema && (step === "[]" ? schema.items : fieldSchema(schema, step)),
      root,
    );
  if (!partOf(descriptor.schema)) throw new TypeError(`embed: ${descriptor.kind} has no ${path}.`);
  return fromSchema(() => {
    // Whether it may be left out is for its new holder to say.
    const { default: unused, nullable, ...part } = partOf(installableSchema(descriptor)) ?? {};
    return part;
  });
}
