import type { Place } from "../../src/base/input-error.js";

/** One result of `check`, `diff` or `validate`. A text field that does not apply is empty. */
export interface Finding {
  /** Only errors make a command fail. */
  readonly severity: "error" | "warning";
  /** The file or URL, or `<stdin>`. */
  readonly file: string;
  /** Counts from 1. It is 1 for a finding about a whole file. */
  readonly line: number;
  /** The kind of the object, or the one that the CRD defines. */
  readonly kind: string;
  /** The name of the object or of the CRD. */
  readonly name: string;
  /** The field, such as `spec.ports[0].name`. In a schema, `[]` stands for any item and `*` for any key. */
  readonly path: string;
  /** What is wrong, and often how to fix it. */
  readonly message: string;
  /** For a change to a CRD: the version that it concerns, if it is only one. */
  readonly version?: string;
  /** For a change to a CRD: the rule that found it. `types` is a line of an operator that stops compiling. */
  readonly rule?: string;
  /** For a change to a CRD: the clients that it breaks. */
  readonly breaks?: readonly ("readers" | "writers")[];
}

/** What `check`, `diff` and `validate` return. */
export interface Report {
  /** The command fails if one of them is an error. */
  readonly findings: readonly Finding[];
  /** What was looked at, such as `Validated 3 objects`. */
  readonly summary: string;
  /** With a baseline: the findings that it accepts, which are not among `findings`. */
  readonly accepted?: readonly Finding[];
}

type Details = Pick<Finding, "message"> & Partial<Omit<Finding, "severity" | "file" | "line">>;

export function finding(severity: Finding["severity"], { file, line = 1 }: Place, details: Details): Finding {
  return { severity, file, line, kind: "", name: "", path: "", ...details };
}
