import { z } from "zod";
import { valueProblems } from "../crd/install/defaults.js";
import { withDefaults } from "../schema/defaults.js";
import type { Problem } from "../schema/problem.js";
import type { Schema } from "../schema/schema.js";
import { duplicateItems } from "../schema/structure/duplicates.js";
import { unknownFields } from "../schema/structure/unknown-fields.js";
import { convert } from "./zod/convert.js";
import type { Mark } from "./zod/field.js";

/** The zod schema with something that only a CRD can say. Its `parse` then checks that too, as the server would. */
export function mark<T extends z.ZodType>(zod: T, added: Omit<Mark, "check">): T {
  let schema: Schema | undefined;
  const check = (payload: z.core.ParsePayload): void => {
    const isUnset = payload.value === undefined || payload.value === null;
    if (payload.issues.length > 0 || (isUnset && !added.isWhole)) return;
    schema ??= convert(marked, []).schema;
    const value = (payload.value = withDefaults(schema, payload.value));
    const problems: Problem[] = isUnset
      ? [{ path: [], rule: "required", message: "is required: set it" }]
      : [
          ...(added.isWhole ? unknownFields(schema, value, []) : []),
          ...valueProblems(schema, value),
          ...duplicateItems(schema, value, []),
        ];
    for (const { path, rule, message } of problems) {
      payload.issues.push({ code: "custom", input: value, path: [...path], message, params: { rule } });
    }
  };
  const marked = zod.check({ _zod: { def: { check: "crdkit", ...added }, check, onattach: [] } });
  return marked;
}

/** A zod schema that stands for this schema of a CRD, which is made when it is first needed. */
export function fromSchema<Output, Input = Output>(make: () => Schema): z.ZodType<Output, Input> {
  return mark(z.unknown(), { apply: make, isWhole: true }) as z.ZodType<Output, Input>;
}
