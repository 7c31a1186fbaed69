import { parseTypes, type Type } from "./types.js";

export interface Overload {
  readonly isMethod: boolean;
  /** A method's target comes first. */
  readonly parameters: readonly Type[];
  readonly result: Type;
}

const numbers = ["int", "uint", "double"];
const ordered = [...numbers, "bool", "string", "bytes", "timestamp", "duration"];
const summable = [...numbers, "duration"];
const timeParts = "getHours getMinutes getSeconds getMilliseconds";
const dateParts = "getFullYear getMonth getDayOfYear getDayOfMonth getDate getDayOfWeek";
const formats =
  "dns1123Label dns1123Subdomain dns1035Label qualifiedName dns1123LabelPrefix dns1123SubdomainPrefix " +
  "dns1035LabelPrefix labelValue uri uuid byte date datetime";

const forEach = (types: readonly string[], signature: string): string[] =>
  types.map((type) => signature.replaceAll("T", type));

/**
 * The functions that the newest Kubernetes offers to the rules of a CRD. `(a, b): c` is a function, and
 * `a.(b): c` a method. Names that begin with `__` stand for what macros call.
 */
const signatures: readonly (readonly [names: string, ...overloads: string[]])[] = [
  ["_?_:_", "(bool, A, A): A"],
  ["_&&_ _||_", "(bool, bool): bool"],
  ["!_ @not_strictly_false __notFalse", "(bool): bool"],
  ["_==_ _!=_", "(A, A): bool"],
  [
    "_<_ _<=_ _>_ _>=_",
    ...forEach(ordered, "(T, T): bool"),
    ...numbers.flatMap((left) =>
      forEach(
        numbers.filter((right) => right !== left),
        `(${left}, T): bool`,
      ),
    ),
  ],
  ["_+_", ...forEach([...summable, "string", "bytes", "list<A>"], "(T, T): T")],
  ["_+_", "(duration, timestamp): timestamp"],
  ["_+_ _-_", "(timestamp, duration): timestamp"],
  ["_-_", ...forEach(summable, "(T, T): T"), "(timestamp, timestamp): duration"],
  ["_*_ _/_", ...forEach(numbers, "(T, T): T")],
  ["_%_", ...forEach(["int", "uint"], "(T, T): T")],
  ["-_", ...forEach(["int", "double"], "(T): T")],
  ["_[_]", "(list<A>, int): A", "(map<A, B>, A): B"],
  ["_[_] _[?_]", "(optional<list<A>>, int): optional<A>", "(optional<map<A, B>>, A): optional<B>"],
  ["_[?_]", "(list<A>, int): optional<A>", "(map<A, B>, A): optional<B>"],
  ["@in", "(A, list<A>): bool", "(A, map<A, B>): bool"],
  [
    "size",
    ...["(T): int", "T.(): int"].flatMap((form) =>
      forEach(["string", "bytes", "list<A>", "map<A, B>"], form),
    ),
  ],

  ["type", "(A): type"],
  ["dyn", "(A): dyn"],
  ["bool", ...forEach(["bool", "string"], "(T): bool")],
  ["bytes", ...forEach(["bytes", "string"], "(T): bytes")],
  ["int", ...forEach([...numbers, "string", "duration", "timestamp"], "(T): int")],
  ["uint", ...forEach([...numbers, "string"], "(T): uint")],
  ["double", ...forEach([...numbers, "string"], "(T): double")],
  ["string", ...forEach([...ordered, "ip", "cidr"], "(T): string")],
  ["duration", ...forEach(["duration", "string", "int"], "(T): duration")],
  ["timestamp", ...forEach(["timestamp", "string", "int"], "(T): timestamp")],
  [`${dateParts} ${timeParts}`, "timestamp.(): int", "timestamp.(string): int"],
  [timeParts, "duration.(): int"],

  ["contains startsWith endsWith matches", "string.(string): bool"],
  ["matches", "(string, string): bool"],
  ["charAt", "string.(int): string"],
  ["indexOf lastIndexOf", "string.(string): int", "string.(string, int): int", "list<A>.(A): int"],
  ["lowerAscii upperAscii trim", "string.(): string"],
  ["replace", "string.(string, string): string", "string.(string, string, int): string"],
  ["split findAll", "string.(string): list<string>", "string.(string, int): list<string>"],
  ["substring", "string.(int): string", "string.(int, int): string"],
  ["find", "string.(string): string"],
  ["format", "string.(list<dyn>): string"],
  ["strings.quote", "(string): string"],
  ["join", "list<string>.(): string", "list<string>.(string): string"],

  ["isSorted", ...forEach(ordered, "list<T>.(): bool")],
  ["min max", ...forEach(ordered, "list<T>.(): T")],
  ["sum", ...forEach(summable, "list<T>.(): T")],
  ["includes", "dyn.(dyn): bool"],
  ["sort", ...forEach(ordered, "list<T>.(): list<T>")],
  ["__sortBy", ...forEach(ordered, "list<A>.(list<T>): list<A>")],
  ["distinct reverse", "list<A>.(): list<A>"],
  ["slice", "list<A>.(int, int): list<A>"],
  ["flatten", "list<list<A>>.(): list<A>", "list<dyn>.(int): list<dyn>"],
  ["lists.range", "(int): list<int>"],
  ["sets.contains sets.equivalent sets.intersects", "(list<A>, list<A>): bool"],
  ["__insert", "(map<A, B>, A, B): map<A, B>", "(map<A, B>, map<A, B>): map<A, B>"],

  ["optional.of optional.ofNonZeroValue", "(A): optional<A>"],
  ["optional.none", "(): optional<A>"],
  ["optional.unwrap", "(list<optional<A>>): list<A>"],
  ["unwrapOpt", "list<optional<A>>.(): list<A>"],
  ["first last", "list<A>.(): optional<A>"],
  ["hasValue", "optional<A>.(): bool"],
  ["value", "optional<A>.(): A"],
  ["or", "optional<A>.(optional<A>): optional<A>"],
  ["orValue", "optional<A>.(A): A"],

  ["isURL isQuantity isIP isCIDR isSemver ip.isCanonical", "(string): bool"],
  ["url", "(string): url"],
  ["getScheme getHost getHostname getPort getEscapedPath", "url.(): string"],
  ["getQuery", "url.(): map<string, list<string>>"],
  ["quantity", "(string): quantity"],
  ["sign", "(quantity): int", "quantity.(): int"],
  ["isGreaterThan isLessThan", ...forEach(["quantity", "semver"], "T.(T): bool")],
  ["compareTo", ...forEach(["quantity", "semver"], "T.(T): int")],
  ["add sub", ...forEach(["quantity", "int"], "quantity.(T): quantity")],
  ["asApproximateFloat", "quantity.(): double"],
  ["asInteger", "quantity.(): int"],
  ["isInteger", "quantity.(): bool"],
  ["ip", "(string): ip", "cidr.(): ip"],
  ["family", "ip.(): int"],
  ["isUnspecified isLoopback isLinkLocalMulticast isLinkLocalUnicast isGlobalUnicast", "ip.(): bool"],
  ["cidr", "(string): cidr"],
  ["containsIP", ...forEach(["string", "ip"], "cidr.(T): bool")],
  ["containsCIDR", ...forEach(["string", "cidr"], "cidr.(T): bool")],
  ["prefixLength", "cidr.(): int"],
  ["masked", "cidr.(): cidr"],
  ["semver", "(string): semver", "(string, bool): semver"],
  ["isSemver", "(string, bool): bool"],
  ["major minor patch", "semver.(): int"],
  [formats.replace(/\w+/g, "format.$&"), "(): format"],
  ["format.named", "(string): optional<format>"],
  ["validate", "format.(string): optional<list<string>>"],
];

function parseOverload(signature: string): Overload {
  const types = parseTypes(signature);
  return { isMethod: !signature.startsWith("("), parameters: types.slice(0, -1), result: types.at(-1)! };
}

let functions: Map<string, Overload[]> | undefined;

/** The overloads of each function, by its name. */
export function celFunctions(): ReadonlyMap<string, readonly Overload[]> {
  if (functions) return functions;
  functions = new Map();
  for (const [names, ...overloads] of signatures) {
    for (const name of names.split(" ")) {
      functions.set(name, [...(functions.get(name) ?? []), ...overloads.map(parseOverload)]);
    }
  }
  return functions;
}
