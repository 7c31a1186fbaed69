import type { Overload } from "./functions.js";
import type { Call, Typed } from "./typed.js";

/** What the API server assumes of a value whose size it cannot work out. */
export const unknownSize = 2 ** 64;

export interface CallCost {
  readonly cost: number;
  /** Of the result. */
  readonly size?: number;
}

/** The sizes of a call's arguments, a method's target first. */
export interface Sizes {
  readonly of: readonly (number | undefined)[];
  /** Of the items of the first one. */
  item(): number;
}

const scan = (size: number, times = 1): number => Math.ceil(size * (0.1 * times));
const search = (size: number, pattern: number): number => scan(size + 1) * Math.ceil(pattern / 4);
const newList = (size: number, perItem = 1): CallCost => ({ cost: Math.ceil(size * perItem) + 11, size });
const isText = (type: string | undefined): boolean => type === "string" || type === "bytes";

const integerOf = (expr: Typed | undefined): number | undefined =>
  expr?.kind === "literal" && typeof expr.value === "bigint" ? Math.max(0, Number(expr.value)) : undefined;

function leastSize(expr: Typed): number {
  if (expr.kind === "literal") return [...String(expr.value)].length;
  return expr.kind === "call" && expr.name === "_+_"
    ? leastSize(expr.args[0]!) + leastSize(expr.args[1]!)
    : 0;
}

/** What the API server charges in the worst case for one overload of a call, without its arguments. */
export function callCost({ name, args }: Call, overload: Overload, sizes: Sizes): CallCost {
  const [a = unknownSize, b = unknownSize, c = unknownSize] = sizes.of;
  const [first, second] = overload.parameters.map((type) => type.name);
  switch (name) {
    case "_&&_":
    case "_||_":
      return { cost: 0 };
    case "_?_:_":
      return { cost: 0, size: Math.max(b, c) };
    case "_==_":
      return { cost: opaqueEquality(args, sizes.of[1]) ?? scan(Math.min(a, b)) };
    case "_!=_":
      return { cost: scan(Math.min(a, b)) };
    case "_<_":
    case "_<=_":
    case "_>_":
    case "_>=_":
      return { cost: isText(first) ? scan(Math.min(a, b)) : 1 };
    case "_+_":
      return isText(first)
        ? { cost: scan(a + b), size: a + b }
        : { cost: 1, ...(first === "list" && { size: a + b }) };
    case "@in":
      return { cost: second === "list" ? b : 1 };
    case "dyn":
      return { cost: 1, ...(sizes.of[0] !== undefined && { size: a }) };
    case "bytes":
      return first === "string" ? { cost: scan(a), size: 4 * a } : { cost: 1 };
    case "string":
      return first === "bytes" ? { cost: scan(a), size: a } : { cost: 1 };

    case "startsWith":
    case "endsWith":
      return { cost: scan(b) };
    case "contains":
      return { cost: scan(a) * scan(b) };
    case "matches":
      return { cost: overload.isMethod ? search(a, b) : 1 };
    case "find":
    case "findAll":
      return { cost: search(a, b), size: a };
    case "lowerAscii":
    case "upperAscii":
    case "substring":
    case "trim":
    case "url":
      return { cost: scan(a), size: a };
    case "strings.quote":
      return { cost: scan(a), size: 2 * a + 2 };
    case "replace":
      return { cost: scan(a, 2), size: sizeAfterReplacing(a, leastSize(args[1]!), c) };
    case "split":
      return { cost: scan(a, 2), size: integerOf(args[2]) ?? a };
    case "join": {
      const items = args[0]!.type.parameters.length > 0 ? a * sizes.item() : 0;
      const size = items + (args.length > 1 ? b * Math.max(0, a - 1) : 0);
      return { cost: scan(size), size };
    }

    case "isSorted":
    case "sum":
    case "min":
    case "max":
    case "indexOf":
    case "lastIndexOf":
    case "includes": {
      const [item] = args[0]!.type.parameters;
      if (!item && name !== "includes") return { cost: scan(a) };
      return { cost: a * (1 + (isText(item?.name) ? scan(sizes.item()) : 0)) };
    }
    case "sets.contains":
    case "sets.intersects":
      return { cost: a * b + 1 };
    case "sets.equivalent":
      return { cost: 2 * a * b + 1 };
    case "reverse":
      return newList(a);
    case "flatten":
      return newList(a, integerOf(args[1]) ?? 1);
    case "slice":
      return newList(Math.max(0, (integerOf(args[2]) ?? a) - (integerOf(args[1]) ?? 0)));
    case "lists.range":
      return newList(integerOf(args[0]) ?? unknownSize);
    case "distinct":
    case "sort":
    case "__sortBy":
      return newList(a * a, 2);

    case "ip":
      return { cost: overload.isMethod ? 1 : scan(a) };
    case "format":
    case "cidr":
    case "isIP":
    case "isCIDR":
    case "quantity":
    case "isQuantity":
    case "semver":
    case "isSemver":
      return { cost: scan(a) };
    case "ip.isCanonical":
      return { cost: scan(a, 2) };
    case "containsIP":
    case "containsCIDR":
      return { cost: (name === "containsIP" ? 4 : 7) + (second === "string" ? scan(b) : 0) };
    case "validate":
      return { cost: 32 * scan(b) };
    default:
      return { cost: 1 };
  }
}

function opaqueEquality([left, right]: readonly Typed[], rightSize = 1): number | undefined {
  const type = left!.type.name === right!.type.name ? left!.type.name : "";
  if (type === "url") return scan(rightSize);
  if (type === "format") return 7;
  return ["ip", "cidr", "quantity", "semver"].includes(type) ? 1 : undefined;
}

function sizeAfterReplacing(size: number, shortestMatch: number, replacement: number): number {
  if (shortestMatch === 0) return (size + 1) * replacement + size;
  return replacement <= shortestMatch ? size : Math.ceil(size / shortestMatch) * replacement;
}
