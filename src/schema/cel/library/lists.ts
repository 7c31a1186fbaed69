import type { CelFunc, CelInput, CelList, CelValue } from "@bufbuild/cel";
import { cel } from "../../libraries.js";
import { equals, order } from "../equality.js";
import { fail } from "../errors.js";
import { optional } from "../opaque.js";
import { duration, nanosecondsOf } from "../time.js";
import { func, method } from "./declare.js";

const contains = (list: Iterable<CelValue>, wanted: CelValue): boolean =>
  [...list].some((item) => equals(item, wanted));
const containsAll = (list: CelList, wanted: CelList): boolean =>
  [...wanted].every((item) => contains(list, item));

function sum(list: CelList): CelInput {
  const items = [...list];
  if (items.every((item) => typeof item === "bigint")) {
    const total = items.reduce((a, b) => a + b, 0n);
    return BigInt.asIntN(64, total) === total ? total : fail("a number overflows");
  }
  if (items.every((item) => typeof item === "number")) return items.reduce((a, b) => a + b, 0);
  return duration(items.reduce<bigint>((total, item) => total + nanosecondsOf(item)!, 0n));
}

function extreme(list: CelList, sign: 1 | -1): CelValue {
  if (list.size === 0) fail("it takes the minimum or maximum of an empty list");
  return [...list].reduce((best, item) => (sign * order(item, best) > 0 ? item : best));
}

function slice(list: CelList, start: bigint, end: bigint): CelValue[] {
  if (start < 0n || start > end || end > list.size) fail("an index is out of range");
  return [...list].slice(Number(start), Number(end));
}

function flatten(list: CelList, depth: bigint): CelValue[] {
  if (depth < 0n) fail("it flattens to a negative depth");
  return [...list].flatMap((item) =>
    depth > 0n && cel().isCelList(item) ? flatten(item, depth - 1n) : [item],
  );
}

function range(length: bigint): bigint[] {
  if (length > 1_000_000n) throw new Error("The server's cost limit decides.");
  return Array.from({ length: Number(length) }, (_, position) => BigInt(position));
}

function sortByKey(pairs: CelList): CelValue[] {
  const sorted = ([...pairs] as CelList[]).sort((a, b) => order(a.get(0)!, b.get(0)!));
  return sorted.map((pair) => pair.get(1)!);
}

export function listFunctions(): CelFunc[] {
  return [
    method("isSorted", ["list"], (list) =>
      [...list].every((item, i) => i === 0 || order(list.get(i - 1)!, item) <= 0),
    ),
    method("sum", ["list"], sum),
    method("min", ["list"], (list) => extreme(list, -1)),
    method("max", ["list"], (list) => extreme(list, 1)),
    method("indexOf", ["list", "any"], (list, wanted) =>
      BigInt([...list].findIndex((item) => equals(item, wanted))),
    ),
    method("lastIndexOf", ["list", "any"], (list, wanted) =>
      BigInt([...list].findLastIndex((item) => equals(item, wanted))),
    ),
    method("first", ["list"], (list) => optional([...list].at(0))),
    method("last", ["list"], (list) => optional([...list].at(-1))),
    method("slice", ["list", "int", "int"], slice),
    method("flatten", ["list"], (list) => flatten(list, 1n)),
    method("flatten", ["list", "int"], flatten),
    method("distinct", ["list"], (list) =>
      [...list].filter((item, i, items) => !contains(items.slice(0, i), item)),
    ),
    method("reverse", ["list"], (list) => [...list].reverse()),
    method("sort", ["list"], (list) => [...list].sort(order)),
    func("__sortByKey", ["list"], sortByKey),
    func("lists.range", ["int"], range),
    func("sets.contains", ["list", "list"], containsAll),
    func("sets.equivalent", ["list", "list"], (a, b) => containsAll(a, b) && containsAll(b, a)),
    func("sets.intersects", ["list", "list"], (a, b) => [...a].some((item) => contains(b, item))),
  ];
}
