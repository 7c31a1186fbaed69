import { childNodes } from "../nodes.js";
import type { Schema } from "../schema.js";
import { compile } from "./program.js";
import { hasRules } from "./rules.js";

export interface UncheckedRule {
  /** Property names, `[]` for a list's items and `*` for a map's values. */
  readonly path: readonly string[];
  readonly rule: string;
}

/** The CEL rules that validation cannot evaluate, and so passes. Loads the CEL library only if there are rules. */
export function rulesLeftToServer(schema: Schema, path: readonly string[] = []): UncheckedRule[] {
  if (!hasRules(schema)) return [];
  const here = (schema.rules ?? []).filter(({ rule }) => !compile(rule)).map(({ rule }) => ({ path, rule }));
  return [
    ...here,
    ...childNodes(schema).flatMap(([step, child]) => rulesLeftToServer(child, [...path, step])),
  ];
}
