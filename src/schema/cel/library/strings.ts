import type { CelFunc } from "@bufbuild/cel";
import { celExtensions } from "../../libraries.js";
import { fail } from "../errors.js";
import { method } from "./declare.js";

function substring(text: string, start: bigint, end?: bigint): string {
  const characters = [...text];
  end ??= BigInt(characters.length);
  if (start < 0n || start > end || end > characters.length) fail("an index is out of range");
  return characters.slice(Number(start), Number(end)).join("");
}

const length = (text: string): bigint => BigInt([...text].length);
const charAt = (text: string, index: bigint): string =>
  substring(text, index, index === length(text) ? index : index + 1n);

function search(direction: "indexOf" | "lastIndexOf", text: string, part: string, from?: bigint): bigint {
  if (from !== undefined && from >= length(text)) return part === "" ? length(text) : -1n;
  const offset = text[direction](part, from === undefined ? undefined : substring(text, 0n, from).length);
  return offset < 0 ? -1n : length(text.slice(0, offset));
}

/** At most `limit` parts, of which the last holds the rest. A negative limit means all. */
function limited(parts: string[], separator: string, limit: number): string[] {
  if (limit < 0 || limit >= parts.length) return parts;
  return limit === 0 ? [] : [...parts.slice(0, limit - 1), parts.slice(limit - 1).join(separator)];
}

function split(text: string, separator: string, limit = -1n): string[] {
  return limited(separator === "" ? [...text] : text.split(separator), separator, Number(limit));
}

function replace(text: string, part: string, replacement: string, limit = -1n): string {
  const between = part === "" ? ["", ...text, ""] : text.split(part);
  return limited(between, part, limit < 0n ? -1 : Number(limit) + 1).join(replacement);
}

/** The library's string functions, but for those that count UTF-16 units where Go counts code points, or drop the rest of a split. */
export function stringFunctions(): CelFunc[] {
  return [
    ...celExtensions().strings,
    method("charAt", ["string", "int"], charAt),
    method("substring", ["string", "int"], substring),
    method("substring", ["string", "int", "int"], substring),
    method("split", ["string", "string"], split),
    method("split", ["string", "string", "int"], split),
    method("replace", ["string", "string", "string"], replace),
    method("replace", ["string", "string", "string", "int"], replace),
    ...(["indexOf", "lastIndexOf"] as const).flatMap((name) => [
      method(name, ["string", "string"], (text, part) => search(name, text, part)),
      method(name, ["string", "string", "int"], (text, part, from) => search(name, text, part, from)),
    ]),
  ];
}
