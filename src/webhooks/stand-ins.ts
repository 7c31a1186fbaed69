import { replaceLargeIntegers } from "../client/large-integers.js";

/** A review whose integers beyond 2^53 can pass through a handler as plain numbers. */
export interface StandIns {
  readonly json: string;
  /** Puts the digits back, wherever in this JSON text the handler has moved the numbers. */
  readonly restore: (json: string) => string;
}

/**
 * Gives each large integer a number of its own: the nearest, or the next above if a smaller integer has
 * that one. So no two become equal, and each can be told from its number alone.
 */
export function withStandIns(json: string): StandIns {
  const found = new Set<bigint>();
  replaceLargeIntegers(json, (digits) => {
    found.add(BigInt(digits.replace("-", "")));
    return digits;
  });
  if (found.size === 0) return { json, restore: (text) => text };

  const standIns = new Map<string, string>();
  const originals = new Map<string, string>();
  let last = 0;
  for (const integer of [...found].sort((a, b) => (a < b ? -1 : 1))) {
    last = Number(integer) > last ? Number(integer) : last * (1 + Number.EPSILON);
    for (const sign of ["", "-"]) {
      standIns.set(`${sign}${integer}`, `${sign}${last}`);
      originals.set(`${sign}${last}`, `${sign}${integer}`);
    }
  }
  const swap = (text: string, by: ReadonlyMap<string, string>): string =>
    replaceLargeIntegers(text, (digits) => by.get(digits) ?? digits);
  return { json: swap(json, standIns), restore: (text) => swap(text, originals) };
}
