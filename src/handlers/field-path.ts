import { own } from "../base/json.js";
import { formatPath } from "../schema/problem.js";
import type { Schema } from "../schema/schema.js";

/** One dotted path, such as `"spec.replicas"`, or several. */
export type Fields = string | readonly string[];

type Scalar = string | number | boolean;

/** The type at a dotted path, or never if there is no such path. */
export type ValueAt<Value, Path> = unknown extends Value
  ? unknown
  : NonNullable<Value> extends infer Node
    ? Node extends Scalar | readonly unknown[]
      ? never
      : Node extends Readonly<Record<string, Scalar>> & (string extends keyof Node ? unknown : never)
        ? Node[string] // The keys of labels and the like may have dots of their own.
        : Path extends keyof Node
          ? Path extends `${infer Head}.${infer Rest}`
            ? ValueAt<Node[Head & keyof Node], Rest>
            : Node[Path]
          : Path extends `${infer Head extends keyof Node & string}.${infer Rest}`
            ? ValueAt<Node[Head], Rest>
            : never
    : never;

type UnknownPaths<Resource, Path> = Path extends string
  ? [ValueAt<Resource, Path>] extends [never]
    ? Path
    : never
  : never;

type Each<F> = F extends readonly (infer Path)[] ? Path : F;

/** `F` if all its paths exist; otherwise a sentence. Only the given paths are walked, so size costs nothing. */
export type CheckedFields<Resource, F> = [UnknownPaths<Resource, Each<F>>] extends [never]
  ? F
  : `${UnknownPaths<Resource, Each<F>>} is not in the schema`;

const unwatchedMetadata = ["generation", "resourceVersion", "managedFields"];

/** Splits a dotted path where the schema says that it splits. */
export function parseField(root: Schema, field: string): string[] {
  const steps = field.split(".");
  if (steps[0] === "metadata") {
    if (unwatchedMetadata.includes(steps[1] ?? "")) {
      throw new TypeError(
        `field: changes are found by content, so ${field} never counts. Name what it stands for, such as "spec".`,
      );
    }
    const isMapKey = (steps[1] === "labels" || steps[1] === "annotations") && steps.length > 2;
    return isMapKey ? [...steps.slice(0, 2), steps.slice(2).join(".")] : steps;
  }
  let schema = root;
  for (const [depth, step] of steps.entries()) {
    const values = typeof schema.additionalProperties === "object" ? schema.additionalProperties : undefined;
    const next = own(schema.properties, step) ?? values;
    if (!next) {
      if (schema.preserveUnknown || schema.embedded || schema.additionalProperties) break;
      throw new TypeError(`field: ${formatPath(steps.slice(0, depth + 1))} is not in the schema.`);
    }
    if (values && values.type !== "object" && !values.preserveUnknown) {
      return [...steps.slice(0, depth), steps.slice(depth).join(".")];
    }
    schema = next;
  }
  return steps;
}
