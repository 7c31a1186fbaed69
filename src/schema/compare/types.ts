import type { Schema } from "../schema.js";
import { breaks, type NodeChange, type Side } from "./change.js";

export type ValueKind = "object" | "array" | "string" | "integer" | "fraction" | "boolean";

export function kindsOf({ type, intOrString }: Schema): readonly ValueKind[] {
  if (intOrString) return ["integer", "string"];
  if (type === "number") return ["integer", "fraction"];
  return type ? [type] : ["object", "array", "string", "integer", "fraction", "boolean"];
}

const typeName = (schema: Schema): string => (schema.intOrString ? "int-or-string" : (schema.type ?? "any"));

export function* typeChanges(before: Schema, after: Schema): Iterable<NodeChange> {
  const [old, now] = [kindsOf(before), kindsOf(after)];
  const sides: Side[] = [];
  if (now.some((kind) => !old.includes(kind))) sides.push("readers");
  if (old.some((kind) => !now.includes(kind))) sides.push("writers");
  if (sides.length > 0)
    yield breaks(sides, "type", `type changed from ${typeName(before)} to ${typeName(after)}`);
}
