import type { RE2JS } from "re2js";
import { re2 } from "./libraries.js";

/** CEL rules can take patterns from the data, so the cache needs a bound. */
const cacheLimit = 1000;
const compiled = new Map<string, RE2JS | undefined>();

/** Patterns are RE2, as in Go: JavaScript's differ in syntax, in meaning and in their worst case. Undefined if invalid. */
export function compilePattern(pattern: string): RE2JS | undefined {
  if (!compiled.has(pattern)) {
    if (compiled.size >= cacheLimit) compiled.clear();
    const { RE2JS } = re2();
    try {
      compiled.set(pattern, RE2JS.compile(pattern));
    } catch {
      compiled.set(pattern, undefined);
    }
  }
  return compiled.get(pattern);
}
