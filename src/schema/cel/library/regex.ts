import type { CelFunc } from "@bufbuild/cel";
import type { RE2JS } from "re2js";
import { compilePattern } from "../../pattern.js";
import { fail } from "../errors.js";
import { func, method } from "./declare.js";

const regex = (pattern: string): RE2JS => compilePattern(pattern) ?? fail("a pattern is not valid RE2");
const matches = (text: string, pattern: string): boolean => regex(pattern).test(text);

/** A negative limit means all. As in Go, an empty match right after another match does not count. */
function findAll(text: string, pattern: string, limit = -1n): string[] {
  const matcher = regex(pattern).matcher(text);
  const found: string[] = [];
  let previousEnd = -1;
  while (found.length !== Number(limit) && matcher.find()) {
    if (matcher.end() !== previousEnd) found.push(matcher.group() ?? "");
    previousEnd = matcher.end();
  }
  return found;
}

export function regexFunctions(): CelFunc[] {
  return [
    func("matches", ["string", "string"], matches),
    method("matches", ["string", "string"], matches),
    method("find", ["string", "string"], (text, pattern) => findAll(text, pattern, 1n)[0] ?? ""),
    method("findAll", ["string", "string"], findAll),
    method("findAll", ["string", "string", "int"], findAll),
  ];
}
