import { randomUUID } from "node:crypto";

// The server stores 64-bit integers, and a JavaScript number holds 53 bits. JSON.parse shows a number's
// source text only from Node 21 on, so the digits are taken from the text here.

const stringOrNumber = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** Whether this may be a 64-bit integer that has been rounded. The server itself rounds any that is larger. */
export function isLargeInteger(value: unknown): value is number {
  return typeof value === "number" && Math.abs(value) >= 2 ** 53 && Math.abs(value) < 2 ** 64;
}

/** Rewrites each large integer in JSON text. */
export function replaceLargeIntegers(json: string, replace: (digits: string) => string): string {
  // Most texts have none, and this is much cheaper than going through their strings.
  if (!/[:,[\s-]\d{16}/.test(json)) return json;
  return json.replace(stringOrNumber, (token) =>
    /^-?\d{16,20}$/.test(token) && isLargeInteger(Number(token)) ? replace(token) : token,
  );
}

/** `JSON.parse`, with large integers as bigints. */
export function parseExact(json: string): unknown {
  const mark = randomUUID();
  const marked = replaceLargeIntegers(json, (digits) => `"${mark}${digits}"`);
  return JSON.parse(marked, (_key, value: unknown) =>
    typeof value === "string" && value.startsWith(mark) ? BigInt(value.slice(mark.length)) : value,
  );
}

/** `JSON.stringify`, which also takes bigints. */
export function stringifyExact(value: unknown): string {
  const mark = randomUUID();
  const marked = JSON.stringify(value, (_key, member: unknown) =>
    typeof member === "bigint" ? `${mark}${member}` : member,
  );
  return marked.replace(new RegExp(`"${mark}(-?\\d+)"`, "g"), "$1");
}
