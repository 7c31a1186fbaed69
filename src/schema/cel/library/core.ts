import type { CelFunc, CelMap, CelValue } from "@bufbuild/cel";
import { parseGoDuration } from "../../formats/time.js";
import { cel } from "../../libraries.js";
import { concatenate, equals } from "../equality.js";
import { fail } from "../errors.js";
import { Optional, optional, unbox } from "../opaque.js";
import { duration, nanosecondsOf, timestamp } from "../time.js";
import { func, method, methodsOf } from "./declare.js";

type Key = Parameters<CelMap["get"]>[0];

/** Undefined if there is nothing at that key or position. */
function lookUp(container: CelValue, key: CelValue): CelValue | undefined {
  const content = unbox(container);
  if (content instanceof Optional) return content.hasValue() ? lookUp(content.value(), key) : undefined;
  if (cel().isCelMap(container)) return container.get(key as Key);
  if (cel().isCelList(container))
    return typeof key === "bigint" && key < 0n ? undefined : container.get(Number(key));
  throw new Error("Only maps and lists have parts.");
}

/** Once a chain of selections is optional, the rest of it is too. */
function access(container: CelValue, key: CelValue, whenMissing: string): ReturnType<typeof optional> {
  const found = lookUp(container, key);
  if (unbox(container) instanceof Optional) return optional(found);
  return found === undefined ? fail(whenMissing) : found;
}

const has = (container: CelValue, key: CelValue): boolean => lookUp(container, key) !== undefined;

function merge(maps: Iterable<CelValue>): CelMap {
  const entries = [...maps].flatMap((map) => [...(map as CelMap).entries()]);
  const merged = new Map(entries);
  return merged.size === entries.length ? cel().celMap(merged) : fail("it makes a map with a repeated key");
}

function isZero(value: CelValue): boolean {
  const { isCelList, isCelMap, isCelUint } = cel();
  if (isCelList(value) || isCelMap(value)) return unbox(value) === value && value.size === 0;
  if (value instanceof Uint8Array) return value.length === 0;
  return !(isCelUint(value) ? value.value : (nanosecondsOf(value) ?? value));
}

function presentValues(optionals: Iterable<CelValue>): CelValue[] {
  return [...optionals]
    .map((item) => unbox(item) as Optional)
    .flatMap((item) => (item.hasValue() ? [item.value()] : []));
}

function parseInteger(text: string): bigint {
  const value = /^[+-]?\d+$/.test(text) ? BigInt(text) : undefined;
  return value !== undefined && BigInt.asIntN(64, value) === value
    ? value
    : fail("a string is not an integer");
}

function parseUnsigned(text: string): CelValue {
  return /^\d+$/.test(text) && BigInt(text) < 2n ** 64n
    ? cel().celUint(BigInt(text))
    : fail("a string is not an unsigned integer");
}

function parseDouble(text: string): number {
  if (/^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(text)) return Number(text);
  if (/^[+-]?(inf|nan|0x.*p)|\d_\d/i.test(text)) throw new Error("Go has more ways to write a number.");
  return fail("a string is not a number");
}

/** What `syntax.ts` turns rules into, optionals, and the standard functions where the library differs from Go. */
export function coreFunctions(): CelFunc[] {
  return [
    func("__select", ["any", "string"], (object, name) =>
      access(object, name, `it reads ${name}, which is not set`),
    ),
    func("__index", ["any", "any"], (container, key) =>
      access(container, key, "it reads a key or position that is not there"),
    ),
    func("__optionalIndex", ["any", "any"], (container, key) => optional(lookUp(container, key))),
    func("__has", ["any", "string"], has),
    func("__entries", ["list"], (list) => [...list].map((item, position) => [BigInt(position), item])),
    func("__entries", ["map"], (map) => [...map.entries()]),
    func("__merge", ["list"], merge),

    func("_==_", ["any", "any"], equals),
    func("_!=_", ["any", "any"], (a, b) => !equals(a, b)),
    func("_+_", ["list", "list"], concatenate),
    func("@in", ["any", "list"], (wanted, list) => [...list].some((item) => equals(item, wanted))),
    func("@in", ["string", "map"], (key, map) => has(map, key)),

    func("int", ["string"], parseInteger),
    func("uint", ["string"], parseUnsigned),
    func("double", ["string"], parseDouble),
    func("timestamp", ["string"], timestamp),
    func("timestamp", ["int"], timestamp),
    func("duration", ["string"], (text) =>
      duration(parseGoDuration(text) ?? fail("a string is not a duration")),
    ),

    func("optional.of", ["any"], optional),
    func("optional.none", [], () => optional(undefined)),
    func("optional.ofNonZeroValue", ["any"], (value) => optional(isZero(value) ? undefined : value)),
    func("optional.unwrap", ["list"], presentValues),
    method("unwrapOpt", ["list"], presentValues),
    ...methodsOf(Optional),
  ];
}
