import { compilePattern } from "../pattern.js";
import type { Schema } from "../schema.js";
import { structureProblems } from "../structure/structure.js";

const characters = [..."a0A-._/: z9Z*@+=%#~é"];
const atom = /(\[(?:\[:\w+:\]|\\.|[^\]\\])+\]|\\[pP]\{\w+\}|\\.|[^()|^$])(?:([*?+])|\{(\d+)[,\d]*\})?/g;

/**
 * Text that `before` takes and `pattern` does not match, if a short search finds any. The candidates are rough
 * guesses, which is safe because each is tried.
 */
export function textThatStopsMatching(before: Schema, pattern: string): string | undefined {
  const [old, now] = [compilePattern(before.pattern ?? ""), compilePattern(pattern)];
  if (!old || !now || before.rules?.length) return undefined;
  const alphabet = [...new Set([...characters, ...(before.pattern ?? "").replace(/[^\w-]/g, "")])].slice(
    0,
    48,
  );
  const seeds = [...examplesOf(before.pattern ?? ""), ""].filter((seed) => seed.length <= 64).slice(0, 12);
  for (const seed of new Set(seeds)) {
    for (const text of variationsOf(seed, alphabet)) {
      if (old.test(text) && !now.test(text) && structureProblems(before, text).length === 0) return text;
    }
  }
  return undefined;
}

/** For each alternative of the first group that has some, text that takes each part as seldom as it may. */
function examplesOf(pattern: string): string[] {
  const required = pattern
    .replace(/\(\?[a-z]*(:|\))/g, (_, end) => (end === ":" ? "(" : ""))
    .replace(/\([^()]*\)[?*]/g, "");
  const [group = required, choices = required] = /\(([^()]*\|[^()]*)\)/.exec(required) ?? [];
  return choices.split("|").map((choice) => {
    const parts = required
      .replace(group, () => choice)
      .replace(/\)([+?*]|\{[\d,]+\})/g, "")
      .matchAll(atom);
    return Array.from(parts, ([, part = "", sign, least = "1"]) => {
      const sample =
        characters.find((one) => compilePattern(part)?.test(one)) ?? part.replace(/^[[\\]/, "")[0] ?? "";
      return sign === "*" || sign === "?" ? "" : sample.repeat(Math.min(Number(least), 64));
    }).join("");
  });
}

function* variationsOf(seed: string, alphabet: readonly string[]): Iterable<string> {
  yield seed;
  for (let at = 0; at <= seed.length; at++) {
    const [head, tail] = [seed.slice(0, at), seed.slice(at)];
    for (const one of alphabet) yield* [head + one + tail.slice(1), head + one + tail, head + one + seed];
    for (const length of [3, 10, 62, 252]) yield head + seed.charAt(at).repeat(length) + tail;
  }
}
