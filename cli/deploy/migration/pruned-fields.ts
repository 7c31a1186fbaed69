import { own } from "../../../src/base/json.js";
import type { OpenApiSchema } from "./crd.js";

/** The paths that an object of the schema `from` may have, and that the schema `to` prunes. */
export function prunedFields(
  from: OpenApiSchema,
  to: OpenApiSchema | boolean | undefined,
  path = "",
): string[] {
  if (!to) return [path];
  if (to === true) return [];
  const others = to.additionalProperties ?? to["x-kubernetes-preserve-unknown-fields"];
  const values = from.additionalProperties ?? from["x-kubernetes-preserve-unknown-fields"];
  const anything = { "x-kubernetes-preserve-unknown-fields": true };
  const standard = (name: string): boolean =>
    path === "" && ["apiVersion", "kind", "metadata"].includes(name);
  return [
    ...Object.entries(from.properties ?? {}).flatMap(([name, schema]) =>
      standard(name) ? [] : prunedFields(schema, own(to.properties, name) ?? others, `${path}.${name}`),
    ),
    ...(from.items ? prunedFields(from.items, to.items ?? others, `${path}[*]`) : []),
    ...(values ? prunedFields(values === true ? anything : values, others, `${path}.*`) : []),
  ];
}
