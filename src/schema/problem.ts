export type Path = readonly (string | number)[];

/** One reason why the API server would refuse a value, or drop part of it. */
export interface Problem {
  /** From the object's root. For `required` and `unknown` it ends in the missing or pruned field. */
  readonly path: Path;
  /** The schema keyword that is broken, such as `type`, `format` or `required`; or `unknown`, `cel`, `metadata`. */
  readonly rule: string;
  /** What is wrong and how to fix it. It never quotes the value, which may be secret. */
  readonly message: string;
}

/** `status.conditions[0].type`, `metadata.labels["example.com/tier"]` */
export function formatPath(path: Path): string {
  const steps = path.map((step, position) => {
    if (typeof step === "number" || !/^[\w$-]+$/.test(step)) return `[${JSON.stringify(step)}]`;
    return position === 0 ? step : `.${step}`;
  });
  return steps.join("");
}

/** `spec.ports[].name` */
export function formatSchemaPath(path: readonly string[]): string {
  return path.map((step, index) => (index === 0 || step === "[]" ? step : `.${step}`)).join("");
}
