import type { Descriptor } from "../../src/schema/kind.js";
import { formatPath } from "../../src/schema/problem.js";
import type { Schema } from "../../src/schema/schema.js";
import { validateObject } from "../../src/schema/validate.js";

export const text: Schema = { type: "string" };
export const integer: Schema = { type: "integer" };
export const object = (properties: Record<string, Schema>, more: Schema = {}): Schema => ({
  type: "object",
  properties,
  ...more,
});

export function kindOf(fields: Record<string, Schema>, more: Partial<Descriptor> = {}): Descriptor {
  return {
    apiVersion: "example.com/v1",
    kind: "Widget",
    plural: "widgets",
    namespaced: true,
    statusSubresource: true,
    schema: object(fields),
    ...more,
  };
}

export const widget = (fields: object = {}) => ({
  apiVersion: "example.com/v1",
  kind: "Widget",
  metadata: { name: "a" },
  ...fields,
});

/** Each problem as `path: message`. */
export function problemsOf(...args: Parameters<typeof validateObject>): string[] {
  return validateObject(...args).map(({ path, message }) => `${formatPath(path)}: ${message}`);
}

/** The problems of one value, as the spec of a new object or of an update from `old`. */
export function specProblems(schema: Schema, spec: unknown, old?: unknown): string[] {
  return problemsOf(
    kindOf({ spec: schema }),
    widget({ spec }),
    old === undefined ? {} : { old: widget({ spec: old }) },
  );
}
