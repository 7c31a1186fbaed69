import type { Schema } from "../../schema/schema.js";
import { refuse, type Steps } from "../refusal.js";
import { withKeyword, withRules } from "./field.js";

const sides = {
  minimum: { flag: "exclusiveMinimum", sign: 1, operator: ">", words: ["at least", "greater than"] },
  maximum: { flag: "exclusiveMaximum", sign: -1, operator: "<", words: ["at most", "less than"] },
} as const;
type Side = keyof typeof sides;

export function withBound(
  schema: Schema,
  side: Side,
  value: unknown,
  inclusive: boolean,
  steps: Steps,
): Schema {
  const { flag, sign } = sides[side];
  if (value === -sign * Infinity) return schema;
  if (typeof value !== "number" || !(Math.abs(value) <= Number.MAX_SAFE_INTEGER)) {
    refuse(steps, `has a ${side} that JSON cannot hold exactly; keep it within Number.MAX_SAFE_INTEGER`);
  }
  const earlier = schema[side];
  if (earlier !== undefined && (sign * earlier > sign * value || (earlier === value && inclusive)))
    return schema;
  return { ...without(schema, side), [side]: value, ...(!inclusive && { [flag]: true }) };
}

function without(schema: Schema, side: Side): Schema {
  const { [side]: bound, [sides[side].flag]: flag, ...rest } = schema;
  return rest;
}

export function withNumberFormat(schema: Schema, format: string, steps: Steps): Schema {
  if (format === "float64") return schema;
  if (format === "float32") refuse(steps, "is a z.float32(), which JSON does not have; use z.number()");
  const integer: Schema = { ...schema, type: "integer" };
  if (format === "safeint") return integer;
  // The API server does not hold a value to the format int32.
  const [min, max] = format === "int32" ? [-(2 ** 31), 2 ** 31 - 1] : [0, 2 ** 32 - 1];
  const named = format === "int32" ? { ...integer, format } : integer;
  return withBound(withBound(named, "minimum", min, true, steps), "maximum", max, true, steps);
}

export function withFactor(schema: Schema, factor: unknown, steps: Steps): Schema {
  if (typeof factor === "number" && Number.isSafeInteger(factor) && factor > 0)
    return withKeyword(schema, "multipleOf", factor);
  return refuse(
    steps,
    "has a .multipleOf() that is no positive integer, which the API server gets wrong; count in a smaller unit",
  );
}

/**
 * The server cuts the fraction off a bound before it compares a whole number, so 0 passes a minimum of 0.5. An
 * integer's bound is therefore rounded, and another number's becomes a rule wherever the cut would matter.
 */
export function withExactBounds(schema: Schema): Schema {
  return (["minimum", "maximum"] as const).reduce((exact, side) => {
    const { flag, sign, operator, words } = sides[side];
    const bound = exact[side];
    if (bound === undefined || Number.isInteger(bound)) return exact;
    if (exact.type !== "number")
      return { ...without(exact, side), [side]: sign * Math.ceil(sign * bound) + 0 };
    const inclusive = !exact[flag];
    if (inclusive === sign * Math.trunc(bound) > sign * bound) return exact;
    const rule = `self ${operator}${inclusive ? "=" : ""} ${bound}`;
    return withRules(without(exact, side), [
      { rule, message: `must be ${words[inclusive ? 0 : 1]} ${bound}` },
    ]);
  }, schema);
}
